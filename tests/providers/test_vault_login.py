"""Vault's three logins on the real server, with the real API server and a stand-in for GitHub."""

import base64
import json
import os
import signal
import subprocess
import time
import uuid
from functools import partial
from pathlib import Path

import pytest

from devtools.servers import free_port, listens, server
from devtools.standins.github import DEFAULT_AUDIENCE, REPOSITORY, audience_of
from tests.support import CANARY, items, wait_until

PATHS = [f"logins/p{number}" for number in range(20)]
EXPECTED = {f"k{number}": CANARY.encode() for number in range(len(PATHS))}
PASTED = f"eyJhbGciOiJSUzI1NiJ9.{CANARY}.{'s' * 43}"


class Logins:
    """A new auth mount on the shared Vault, and files that read 20 secrets through it."""

    def __init__(self, repo, vault, proxy):
        self.repo, self.vault, self.proxy = repo, vault, proxy
        self.mount = f"ci/{uuid.uuid4().hex[:8]}"

    def enable(self, method, config=None, **role):
        self.vault.sys.enable_auth_method(method, path=self.mount)
        if config:
            self.vault.write_data(f"auth/{self.mount}/config", data=config)
        self.role(**{"token_policies": "logins"} | role)

    def role(self, **settings):
        self.vault.write_data(f"auth/{self.mount}/role/ci", data=settings)

    def use(self, method, **settings):
        self.repo.provider("source", "vault", auth={method: {"mount": self.mount} | settings})

    def requests(self, end):
        return [seen for seen in self.proxy.seen if seen.path.endswith(end)]

    def tokens_used(self):
        return {seen.headers.get("x-vault-token") for seen in self.proxy.seen} - {None}

    def is_alive(self, token):
        path, body = "/v1/auth/token/lookup", {"token": token}
        return isinstance(self.vault.adapter.post(path, json=body, raise_exception=False), dict)

    def one_error(self):
        return self.repo.one_error()


@pytest.fixture
def logins(repo, vault, vault_proxy, monkeypatch, tmp_path):
    policy = 'path "secret/data/logins/*" { capabilities = ["read"] }'
    vault.sys.create_or_update_policy("logins", policy)
    for path in PATHS:
        vault.write_data(f"secret/data/{path}", data={"data": {"A": CANARY}})
    entries = [
        {"uri": f"vault://secret/{path}", "items": items(A=f"k{number}")}
        for number, path in enumerate(PATHS)
    ]
    repo.manifest("app", provider="source", secrets=entries)
    monkeypatch.delenv("VAULT_TOKEN")
    monkeypatch.setenv("HOME", str(tmp_path))
    return Logins(repo, vault, vault_proxy)


@pytest.fixture
def approle(logins, monkeypatch):
    logins.enable("approle")
    role = f"auth/{logins.mount}/role/ci"
    monkeypatch.setenv("VAULT_ROLE_ID", logins.vault.read(f"{role}/role-id")["data"]["role_id"])
    secret_id = logins.vault.write_data(f"{role}/secret-id")["data"]["secret_id"]
    monkeypatch.setenv("VAULT_SECRET_ID", f"{secret_id}\n")
    logins.use("approle")
    return logins


@pytest.fixture
def jwt(logins, github):
    logins.enable(
        "jwt",
        {"oidc_discovery_url": github.api.address, "bound_issuer": github.api.address},
        role_type="jwt",
        user_claim="sub",
        bound_audiences=[DEFAULT_AUDIENCE, "https://vault.example/?a=b&c"],
        bound_claims={"repository": REPOSITORY},
    )
    logins.use("jwt", role="ci")
    return logins


def off_github(monkeypatch):
    monkeypatch.delenv("ACTIONS_ID_TOKEN_REQUEST_URL")


def test_a_run_logs_in_once_and_revokes_its_token(repo, approle):
    assert repo.data() == EXPECTED
    (token,) = approle.tokens_used()
    assert not approle.is_alive(token)
    assert approle.proxy.seen[0] in approle.requests("/login")
    assert approle.proxy.seen[-1] in approle.requests("/revoke-self")
    assert len(approle.proxy.seen) == 1 + 1 + len(PATHS) + 1
    assert repo.warnings("build", "--show-secrets") == ""


def test_providers_with_the_same_login_share_it(repo, approle):
    auth = {"approle": {"mount": approle.mount}}
    repo.provider("other", "vault", auth=auth, dialect="external-secrets")
    repo.manifest("b", provider="other", secrets=[{"uri": "vault://secret/logins/p0", "all": True}])
    assert len(repo.secrets()) == 2
    assert [len(approle.requests(end)) for end in ("/login", "/revoke-self")] == [1, 1]


def test_the_token_is_revoked_after_a_failure_too(repo, approle):
    repo.manifest("b", provider="source", secrets=[{"uri": "vault://secret/other", "all": True}])
    assert 'access to the Vault secret "secret/other" is denied' in approle.one_error()
    assert not any(map(approle.is_alive, approle.tokens_used()))


def test_check_and_list_do_not_log_in(repo, approle):
    assert [repo.run(command).code for command in ("check", "list")] == [0, 0]
    assert approle.proxy.seen == []


def test_a_refused_login_is_one_error_and_one_attempt(repo, approle, monkeypatch):
    monkeypatch.setenv("VAULT_SECRET_ID", CANARY)
    errors = approle.one_error()
    assert "Vault refused the approle login" in errors
    assert "the role id or the secret id is not valid" in errors
    assert len(approle.proxy.seen) == 1


@pytest.mark.parametrize("reply", [(500, f'invalid secret_id "{CANARY}"'.encode()), None])
def test_a_login_that_may_have_counted_is_not_repeated(approle, reply):
    def intercept(_):
        if reply is None:
            raise ConnectionResetError
        return reply

    approle.proxy.intercept = intercept
    approle.one_error()
    assert len(approle.proxy.seen) == 1


def test_a_wrong_mount_is_named(repo, approle):
    repo.provider("source", "vault", auth={"approle": {}})
    errors = approle.one_error()
    assert 'refused the approle login at "auth/approle/login"' in errors
    assert 'a wrong "mount"' in errors


def test_the_role_id_can_stand_in_the_file(repo, approle, monkeypatch):
    role_id = approle.vault.read(f"auth/{approle.mount}/role/ci/role-id")["data"]["role_id"]
    monkeypatch.delenv("VAULT_ROLE_ID")
    assert "there is no role id" in approle.one_error()
    approle.use("approle", roleId=role_id)
    assert repo.data() == EXPECTED


def test_one_secret_id_is_never_tried_on_two_roles(repo, approle, monkeypatch):
    approle.vault.write_data(role := f"auth/{approle.mount}/role/b", data={"policies": "logins"})
    other = {"mount": approle.mount, **approle.vault.read(f"{role}/role-id")["data"]}
    other["roleId"] = other.pop("role_id")
    approle.use("approle", roleId=os.environ["VAULT_ROLE_ID"])
    repo.provider("other", "vault", auth={"approle": other})
    repo.manifest("b", provider="other", secrets=[{"uri": "vault://secret/logins/p0", "all": True}])
    assert "as different identities with VAULT_SECRET_ID" in approle.one_error()
    assert '"secretIdVariable"' in repo.errors("check")
    assert approle.proxy.seen == []

    repo.provider("other", "vault", auth={"approle": other | {"secretIdVariable": "OTHER"}})
    assert "OTHER is not set" in approle.one_error()
    monkeypatch.setenv("OTHER", approle.vault.write_data(f"{role}/secret-id")["data"]["secret_id"])
    assert len(repo.secrets()) == 2


def test_a_role_id_from_the_variable_counts_as_another_role(repo, approle, monkeypatch):
    def other(role_id):
        repo.provider(
            "other", "vault", auth={"approle": {"mount": approle.mount, "roleId": role_id}}
        )

    other("another")
    repo.manifest("b", provider="other", secrets=[{"uri": "vault://secret/logins/p0", "all": True}])
    assert "as different identities with VAULT_SECRET_ID" in approle.one_error()
    assert approle.proxy.seen == []
    assert repo.warnings("check") == ""
    with monkeypatch.context() as patched:
        patched.setenv("VAULT_TOKEN", "root")
        assert len(repo.secrets()) == 2
    other(os.environ["VAULT_ROLE_ID"].strip())
    assert len(repo.secrets()) == 2


def test_a_denial_behind_an_agent_is_not_called_a_missing_token(repo, logins, monkeypatch):
    token = logins.vault.auth.token.create(policies=["logins"])["auth"]["client_token"]
    method = {"type": "token_file", "config": {"token_file_path": str(repo.write("token", token))}}
    port = free_port()
    settings = {
        "auto_auth": {"method": [method]},
        "api_proxy": {"use_auto_auth_token": True},
        "listener": [{"tcp": {"address": f"127.0.0.1:{port}", "tls_disable": True}}],
    }
    agent = ["vault", "agent", f"-config={repo.write('agent.json', json.dumps(settings))}"]
    environment = os.environ | {"VAULT_ADDR": logins.vault.url}
    monkeypatch.setenv("VAULT_AGENT_ADDR", f"http://127.0.0.1:{port}")
    repo.provider("source", "vault")

    def reads():
        return listens(port) and repo.run("build").code == 0

    def error_for(path):
        repo.manifest("b", provider="source", secrets=[{"uri": f"vault://{path}", "all": True}])
        return repo.one_error()

    with server(agent, environment, repo.folder / "agent.log", reads):
        assert 'access to the Vault secret "secret/other" is denied' in error_for("secret/other")
        repo.remove("app")
        assert "or else an agent adds a token whose policy denies" in error_for("closed/other")


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_a_cancelled_command_revokes_its_token(approle, ending):
    approle.proxy.intercept = lambda seen: time.sleep(30) if "/data/" in seen.path else None
    # A shell's background job inherits an ignored SIGINT.
    heed_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(["tazuna-pulumi", "build"], preexec_fn=heed_ctrl_c) as process:
        wait_until(lambda: approle.requests("/p0"))
        process.send_signal(ending)
    assert process.returncode == 128 + ending
    assert len(approle.requests("/login")) == 1
    assert not any(map(approle.is_alive, approle.tokens_used()))


def test_a_role_without_secret_ids(repo, approle, monkeypatch):
    monkeypatch.delenv("VAULT_SECRET_ID")
    assert "the role needs a secret id, and none is set" in approle.one_error()
    approle.role(bind_secret_id=False, secret_id_bound_cidrs="127.0.0.1/32")
    assert repo.data() == EXPECTED


def test_an_empty_secret_id_costs_no_attempt(approle, monkeypatch):
    monkeypatch.setenv("VAULT_SECRET_ID", "")
    errors = approle.one_error()
    assert "there is no token for Vault, and no credential for its approle login" in errors
    assert "VAULT_SECRET_ID is not set" in errors
    assert approle.requests("/login") == []


@pytest.mark.parametrize("kind", ["service", "batch"])
def test_a_token_that_expires_on_the_way_is_replaced(repo, approle, kind):
    approle.role(token_ttl="2s", token_type=kind)

    def outlast_the_first_token(seen):
        if "/data/" in seen.path and len(approle.requests("/login")) == 1:
            time.sleep(2.5)

    approle.proxy.intercept = outlast_the_first_token
    assert repo.data() == EXPECTED
    assert len(approle.requests("/login")) >= 2


def test_a_token_that_is_used_up_is_one_error(approle):
    approle.role(token_num_uses=3)
    assert "token_num_uses=0" in approle.one_error()
    assert len(approle.requests("/login")) == 1


def test_a_batch_token_needs_no_revoking(repo, approle):
    approle.role(token_type="batch")
    assert repo.warnings("build", "--show-secrets") == ""
    assert approle.requests("/revoke-self") == []


def test_a_token_that_cannot_revoke_itself_is_a_warning(repo, approle):
    approle.role(token_no_default_policy=True)
    warnings = repo.warnings("build", "--show-secrets")
    assert "warning: this run's token for Vault is not revoked" in warnings
    assert "auth/token/revoke-self" in warnings
    assert not any(token in warnings for token in approle.tokens_used())


def test_a_token_that_is_set_wins_and_is_never_revoked(repo, approle, monkeypatch):
    monkeypatch.setenv("VAULT_TOKEN", "root")
    assert repo.data() == EXPECTED
    assert [seen for seen in approle.proxy.seen if "/auth/" in seen.path] == []


def test_a_refused_token_is_told_from_none(repo, logins, monkeypatch):
    repo.provider("source", "vault")
    assert "there is no token for Vault" in logins.one_error()
    Path.home().joinpath(".vault-token").write_text(CANARY)
    assert "Vault refused the token of your own login" in logins.one_error()
    monkeypatch.setenv("VAULT_TOKEN", CANARY)
    assert "Vault refused the token in VAULT_TOKEN" in logins.one_error()


def test_a_github_job_logs_in_by_itself(repo, jwt, github):
    assert repo.data() == EXPECTED
    assert list(map(audience_of, github.issued)) == [DEFAULT_AUDIENCE]
    assert not any(map(jwt.is_alive, jwt.tokens_used()))


def test_the_audience_reaches_github_as_it_is(repo, jwt, github):
    jwt.use("jwt", role="ci", audience="https://vault.example/?a=b&c")
    assert repo.data() == EXPECTED
    assert list(map(audience_of, github.issued)) == ["https://vault.example/?a=b&c"]


@pytest.mark.parametrize(
    ("settings", "claims", "reason"),
    [
        ({"role": "other"}, {}, "the role does not exist"),
        ({"role": "ci", "audience": "x"}, {}, "audience does not fit"),
        ({"role": "ci"}, {"repository": "example/other"}, "claims do not fit"),
    ],
)
def test_a_refused_job_token(jwt, github, settings, claims, reason):
    jwt.use("jwt", **settings)
    github.claims |= claims
    errors = jwt.one_error()
    assert reason in errors
    assert github.issued[0].split(".")[1] not in errors


def test_a_job_token_that_has_expired(jwt, github, monkeypatch):
    monkeypatch.setenv("ID_TOKEN", github.token(seconds=-3600))
    jwt.use("jwt", role="ci", tokenVariable="ID_TOKEN")
    assert "the token has expired" in jwt.one_error()


def test_a_job_token_in_a_variable_or_a_file(repo, jwt, github, monkeypatch):
    off_github(monkeypatch)
    jwt.use("jwt", role="ci", tokenVariable="ID_TOKEN", tokenFile="run/token")
    errors = jwt.one_error()
    assert all(each in errors for each in ("id-token: write", '"ID_TOKEN"', '"run/token"'))
    repo.write("run/token", f"\ufeff{github.token()}\r\n")
    assert repo.data() == EXPECTED
    repo.write("run/token", "left over")
    monkeypatch.setenv("ID_TOKEN", github.token())
    assert repo.data() == EXPECTED


def test_what_is_no_jwt_is_not_sent(jwt, monkeypatch):
    monkeypatch.setenv("PASSWORD", CANARY)
    jwt.use("jwt", role="ci", tokenVariable="PASSWORD")
    assert 'the variable "PASSWORD" does not hold a JWT' in jwt.one_error()
    assert jwt.proxy.seen == []


def test_github_refuses_to_give_a_token(jwt, monkeypatch):
    monkeypatch.setenv("ACTIONS_ID_TOKEN_REQUEST_TOKEN", CANARY)
    assert "GitHub Actions gave the job no token (HTTP status 401)" in jwt.one_error()


def test_the_users_own_login_serves_only_where_the_method_has_no_credential(repo, jwt, monkeypatch):
    Path.home().joinpath(".vault-token").write_text("root")
    assert repo.data() == EXPECTED
    assert "root" not in jwt.tokens_used()
    off_github(monkeypatch)
    jwt.proxy.seen.clear()
    assert repo.data() == EXPECTED
    assert (jwt.tokens_used(), jwt.requests("/revoke-self")) == ({"root"}, [])


def test_a_service_account_logs_in_through_the_api_server(repo, logins, live, cluster):
    def token_of(account):
        accounts = f"/api/v1/namespaces/{live.name}/serviceaccounts"
        live.api.request("POST", accounts, {"metadata": {"name": account}})
        _, reply = live.api.request("POST", f"{accounts}/{account}/token", {"spec": {}})
        return reply["status"]["token"]

    config = cluster.config()
    authority = base64.b64decode(config["clusters"][0]["cluster"]["certificate-authority-data"])
    reviewer = {
        "kubernetes_host": cluster.server,
        "kubernetes_ca_cert": authority.decode(),
        "token_reviewer_jwt": config["users"][0]["user"]["token"],
        "disable_local_ca_jwt": True,
    }
    bound = {"bound_service_account_names": "deploy", "bound_service_account_namespaces": live.name}
    logins.enable("kubernetes", reviewer, **bound)
    logins.use("kubernetes", role="ci", tokenFile="token")
    assert '"token" does not exist: run in a pod' in logins.one_error()

    repo.write("token", token_of("deploy"))
    assert repo.data() == EXPECTED
    assert json.loads(logins.requests("/login")[0].body).keys() == {"role", "jwt"}
    assert not any(map(logins.is_alive, logins.tokens_used()))

    repo.write("token", token_of("another"))
    assert "the role is not bound to this service account" in logins.one_error()


@pytest.mark.parametrize(
    ("auth", "message"),
    [
        ({}, '"auth" needs exactly one of'),
        ({"approle": None}, 'is written "approle: {}"'),
        ({"approle": {}, "jwt": {"role": "ci"}}, '"auth" needs exactly one of'),
        ({"jwt": {}}, '"role" is required'),
        ({"kubernetes": {"role": "ci", "mount": "../sys"}}, '"mount" must be a path'),
        ({"approle": {"secretId": CANARY}}, "remove it, and set VAULT_SECRET_ID"),
        ({"jwt": {"role": "ci", "path": "gitlab"}}, 'is called "mount"'),
        ({"jwt": {"role": "ci", "tokenVariable": "$ID_TOKEN"}}, 'without "$"'),
        ({"jwt": {"role": "ci", "tokenVariable": PASTED}}, "and not its value"),
        ({"kubernetes": {"role": "ci", "tokenFile": PASTED}}, "and not the token itself"),
    ],
)
def test_check_refuses_a_bad_block(repo, auth, message):
    repo.provider("source", "vault", auth=auth)
    repo.manifest("app", provider="source", secrets=[{"uri": "vault://secret/a", "all": True}])
    assert message in repo.errors()
