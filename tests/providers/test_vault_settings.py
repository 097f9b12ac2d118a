"""What lets the real `vault kv get` read from a real server lets the provider read too."""

import json
import os
import re
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

import hvac
import pytest

from devtools.certificates import self_signed
from devtools.proxy import proxy_for
from devtools.servers import free_port, listens, server, vault_server
from tests.support import CANARY


def write_json(path, **settings):
    path.write_text(json.dumps(settings))
    return f"-config={path}"


@pytest.fixture(scope="module")
def real(servers):
    """A server that also listens with TLS, with TLS for known clients only, and on a socket."""
    with tempfile.TemporaryDirectory() as name:  # A socket's path must be short.
        folder = Path(name)
        ca, key = folder / "ca" / "below" / "any name.pem", folder / "key.pem"
        ca.parent.mkdir(parents=True)
        for path, text in zip((ca, key), self_signed(), strict=True):
            path.write_text(text)
        tls, mutual = (f"127.0.0.1:{free_port()}" for _ in range(2))
        files = {"tls_cert_file": str(ca), "tls_key_file": str(key)}
        clients = {"tls_require_and_verify_client_cert": True, "tls_client_ca_file": str(ca)}
        listeners = [
            {"tcp": {"address": tls, **files}},
            {"tcp": {"address": mutual, **files, **clients}},
            {"unix": {"address": str(folder / "socket")}},
        ]
        flag = write_json(folder / "server.json", listener=listeners)
        with vault_server(os.environ, folder, flag) as variables:
            plain = variables["VAULT_ADDR"]
            hvac.Client(plain, "root").write_data("secret/data/app", data={"data": {"A": CANARY}})
            named = tls.replace("127.0.0.1", "localhost")
            yield SimpleNamespace(
                folder=folder, ca=ca, key=key, plain=plain, tls=tls, named=named, mutual=mutual
            )


@pytest.fixture
def use(repo, real, monkeypatch):
    """Sets variables, in which `{r}` is the server. None removes one."""
    repo.provider("source", "vault")
    repo.manifest("app", provider="source", secrets=[{"uri": "vault://secret/app", "all": True}])

    def set_variables(prefix="VAULT", **variables):
        for name, text in variables.items():
            if text is None:
                monkeypatch.delenv(f"{prefix}_{name}", raising=False)
            else:
                pem = real.ca.read_text()
                monkeypatch.setenv(f"{prefix}_{name}", text.format(r=real, pem=pem))

    monkeypatch.setenv("HOME", str(repo.folder))
    set_variables(ADDR=real.plain, TOKEN="root", MAX_RETRIES="0")
    return set_variables


def vault_reads():
    command = ["vault", "kv", "get", "-field=A", "secret/app"]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout == CANARY


def both_read(repo):
    return vault_reads() and (repo.data(), repo.run("build", "--show-secrets").err) == (
        {"A": CANARY.encode()},
        "",
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("given", "needed"),
    [
        ({"ADDR": "https://{r.tls}"}, {"CACERT": "{r.ca}"}),
        ({"ADDR": "https://{r.tls}/"}, {"CACERT_BYTES": "{pem}"}),
        ({"ADDR": "https://{r.tls}"}, {"CAPATH": "{r.folder}/ca"}),
        ({"ADDR": "https://{r.tls}", "SKIP_VERIFY": "false"}, {"SKIP_VERIFY": "1"}),
        ({"ADDR": "https://{r.named}", "CACERT": "{r.ca}"}, {"TLS_SERVER_NAME": "api.example"}),
        (
            {"ADDR": "https://{r.mutual}", "CACERT": "{r.ca}"},
            {"CLIENT_CERT": "{r.ca}", "CLIENT_KEY": "{r.key}"},
        ),
        ({"ADDR": "https://{r.tls}"}, {"ADDR": "unix://{r.folder}/socket"}),
    ],
    ids=lambda each: "+".join(each),
)
def test_a_connection_fails_without_its_setting_and_works_with_it(repo, use, given, needed):
    use(**given)
    assert not vault_reads()
    assert re.search('Vault at "[^"]+" cannot be reached', repo.errors("build"))
    use(**needed)
    assert both_read(repo)


def test_the_bundle_of_pythons_requests_is_trusted(repo, use):
    use(ADDR="https://{r.tls}")
    use("REQUESTS", CA_BUNDLE="{r.ca}")
    assert repo.data() == {"A": CANARY.encode()}


def test_an_agent_signs_in_by_itself(repo, real, use):
    port = free_port()
    method = {"type": "token_file", "config": {"token_file_path": str(repo.write("token", "root"))}}
    listener = {"address": f"127.0.0.1:{port}", "tls_disable": True, "require_request_header": True}
    flag = write_json(
        repo.folder / "agent.json",
        auto_auth={"method": [method]},
        api_proxy={"use_auto_auth_token": True},
        listener=[{"tcp": listener}],
    )
    use(TOKEN=None)
    env = dict(os.environ)
    use(ADDR="https://{r.tls}", AGENT_ADDR=f"http://127.0.0.1:{port}")
    log = repo.folder / "agent.log"
    with server(["vault", "agent", flag], env, log, lambda: listens(port) and vault_reads()):
        assert both_read(repo)


@pytest.mark.parametrize("name", ["PROXY_ADDR", "HTTP_PROXY"])
def test_a_proxy_and_headers(repo, real, use, name):
    with proxy_for(real.plain) as proxy:
        use(ADDR=f"http://127.0.0.1:{free_port()}", HEADERS='{{"X-Gate": "open"}}')
        use(**{name: proxy.address})
        assert both_read(repo)
        assert {seen.headers["x-gate"] for seen in proxy.seen} == {"open"}


def helper(repo, script):
    path = repo.write("my $(helper)", f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return json.dumps(str(path))


@pytest.mark.parametrize(
    "config",
    [
        "token_helper = {}\n",
        '# token_helper = "/old"\n// token_helper = "/old"\n/*\ntoken_helper = "/old"\n*/\n'
        "token_helper={} # note\n",
        '{{"token_helper": {}}}',
    ],
)
def test_the_token_comes_from_the_variable_the_helper_or_the_file(repo, use, config):
    use(TOKEN=None)
    repo.write(".vault-token", "root\n")
    assert both_read(repo)
    repo.write(".vault-token", "stale")
    repo.write(".vault", config.format(helper(repo, '[ "$*" = get ] && printf root')))
    assert both_read(repo)
    os.rename(".vault", "moved")
    use(CONFIG_PATH=str(repo.folder / "moved"))
    assert both_read(repo)

    helper(repo, f"echo {CANARY}; echo {CANARY} >&2; exit 3")
    assert "ended with status 3" in repo.errors("build")
    use(TOKEN="root")
    assert both_read(repo)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("ADDR", CANARY, "VAULT_ADDR must start with https://"),
        ("SKIP_VERIFY", CANARY, "VAULT_SKIP_VERIFY must be true or false"),
        ("MAX_RETRIES", CANARY, "VAULT_MAX_RETRIES must be a whole number"),
        ("HEADERS", CANARY, "VAULT_HEADERS must be a JSON object of strings"),
        ("CACERT", CANARY, "VAULT_CACERT gives no certificate"),
        ("CACERT_BYTES", CANARY, "VAULT_CACERT_BYTES gives no certificate"),
        ("CAPATH", ".", "VAULT_CAPATH gives no certificate"),
        ("CLIENT_CERT", "{r.ca}", "VAULT_CLIENT_CERT and VAULT_CLIENT_KEY must name"),
        ("TOKEN", f"{CANARY}\n{CANARY}", "X-Vault-Token has a line break"),
        ("PROXY_ADDR", f"socks5://user:{CANARY}@127.0.0.1:1", "SOCKS is not supported"),
    ],
)
def test_a_bad_setting_is_named_and_not_shown(repo, use, name, text, message):
    use(**{"ADDR": "https://{r.tls}", name: text})
    assert message in repo.errors("build")


@pytest.fixture
def two(repo, real, use):
    """Two addresses, and the tokens that each has got in a run."""
    with proxy_for(real.plain) as vault, proxy_for(real.plain) as bao:

        def tokens():
            repo.run("build")
            found = [{s.headers.get("x-vault-token") for s in each.seen} for each in (vault, bao)]
            vault.seen.clear()
            bao.seen.clear()
            return found

        use(ADDR=vault.address, TOKEN="vaults")
        use("BAO", ADDR=bao.address, TOKEN="baos")
        yield SimpleNamespace(vault=vault, bao=bao, tokens=tokens)


def test_each_server_gets_its_own_token(repo, use, two):
    assert two.tokens() == [{"vaults"}, set()]
    repo.provider("source", "vault", address=f"{two.bao.address}/")
    assert two.tokens() == [set(), {"baos"}]
    repo.provider("source", "vault")
    use(ADDR=None)
    assert two.tokens() == [set(), {"baos"}]
    use("BAO", TOKEN=None, TOKEN_PATH=str(repo.write("token", "from a file\n")))
    assert two.tokens() == [set(), {"from a file"}]


def test_vault_gets_nothing_that_is_set_for_another_server(repo, use, two):
    use(TOKEN=None)
    use("BAO", NAMESPACE="baos")
    repo.run("build")
    assert not {"x-vault-token", "x-vault-namespace"} & set(two.vault.seen.pop().headers)
    use("BAO", ADDR=None, NAMESPACE=None)
    assert two.tokens() == [{"baos"}, set()]


def test_openbao_falls_back_on_vaults_token_only_without_its_own(repo, use, two):
    repo.provider("source", "vault", address=two.bao.address)
    use("BAO", TOKEN=None)
    assert two.tokens() == [set(), {"vaults"}]
    use("BAO", TOKEN="")
    assert two.tokens() == [set(), {None}]
    use("BAO", TOKEN=None)
    repo.write(".bao", "token_helper = " + helper(repo, 'echo "for $VAULT_ADDR"'))
    assert two.tokens() == [set(), {f"for {two.bao.address}"}]
