import json
import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from contextlib import ExitStack
from functools import partial
from unittest import mock

import pytest
import yaml
from hypothesis import HealthCheck, settings

from devtools.cluster import Cluster
from devtools.proxy import json_reply, proxy_for
from devtools.sandbox import isolated_env, plugin_note
from devtools.servers import moto_server, vault_server
from devtools.standins.azure import key_vault
from devtools.standins.connect import connect_server
from devtools.standins.gcp import secret_manager
from devtools.standins.github import github_issuer
from devtools.standins.infisical import infisical_server
from tazuna_pulumi.cli import main
from tests.e2e.harness import Namespace
from tests.support import Files, Result, StandInOp, assert_no_canary, decoded, wait_until

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=200,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--no-servers", action="store_true", help="skip tests that start a server")


def pytest_report_header():
    sources = "op, 1Password Connect, AWS (moto), Google Cloud, Azure, Infisical"
    return [plugin_note(), f"Stand-ins: {sources}, GitHub and GitLab"]


@pytest.fixture(scope="session", autouse=True)
def isolation(tmp_path_factory):
    """No test can reach the user's kubeconfig, Pulumi login, 1Password or cloud credentials."""
    env = isolated_env(tmp_path_factory.mktemp("sandbox"))
    with mock.patch.dict(os.environ, env, clear=True):
        yield


@pytest.fixture(scope="session")
def servers(isolation, pytestconfig):
    """Every fixture that starts a server, or another program from .tools, asks for this one."""
    if pytestconfig.getoption("no_servers"):
        pytest.skip("needs a server")


class Repo(Files):
    """Files with the command line run on them, in this process."""

    def __init__(self, folder, capsys):
        super().__init__(folder)
        self._capsys = capsys

    def run(self, *arguments):
        code = main(arguments)
        result = Result(code, *self._capsys.readouterr())
        assert_no_canary(result.err)
        if "--show-secrets" not in arguments:
            assert_no_canary(result.out)
        return result

    def secrets(self, *arguments):
        result = self.run("build", "--format=json", "--show-secrets", *arguments)
        assert result.code == 0, result.err
        found = json.loads(result.out)["items"]
        return {"{namespace}/{name}".format(**each["metadata"]): each for each in found}

    def data(self, *arguments):
        """The data of the only Secret."""
        (secret,) = self.secrets(*arguments).values()
        return decoded(secret)

    def errors(self, command="check", *arguments):
        result = self.run(command, *arguments)
        assert (result.code, result.out) == (1, "")
        return result.err

    def one_error(self):
        """What `build` says, which must be a single error."""
        errors = self.errors("build")
        assert errors.count("error:") == 1
        return errors

    def doubted(self, name="app"):
        """The errors of `build`, and the data that it gives once every entry says `verbatim`."""
        errors, path = self.errors("build"), self.folder / f"{name}.yaml"
        assert 'set "verbatim: true"' in errors
        written = path.read_bytes()
        document = yaml.safe_load(written)
        for entry in document["spec"]["secrets"]:
            entry["verbatim"] = True
        self.write(f"{name}.yaml", document)
        assert self.warnings("build", "--show-secrets") == ""
        data = self.data()
        path.write_bytes(written)
        return errors, data

    def warnings(self, command="check", *arguments):
        result = self.run(command, *arguments)
        assert result.code == 0, result.err
        return result.err


@pytest.fixture
def repo(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    return Repo(tmp_path, capsys)


@pytest.fixture
def op(tmp_path_factory, monkeypatch):
    stand_in = StandInOp(tmp_path_factory.mktemp("op") / "data.json")
    monkeypatch.setenv("STANDIN_OP_DATA", str(stand_in.path))
    monkeypatch.setattr("tazuna_pulumi.providers.onepassword.client.RETRY_PAUSES", (0, 0))
    return stand_in


@pytest.fixture(scope="session")
def cluster(servers, tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("a") / "cluster", os.environ, "a").running() as running:
        yield running


@pytest.fixture
def live(cluster):
    return Namespace(cluster, f"test-{uuid.uuid4().hex[:8]}")


@pytest.fixture
def stand_in(servers, monkeypatch):
    """Starts one, and points the environment at it. Its library may reach no other host."""
    resolve, refused = socket.getaddrinfo, []

    def loopback_only(host, *arguments, **options):
        if host != "127.0.0.1":
            refused.append(host)
            raise socket.gaierror("tests stay on loopback")
        return resolve(host, *arguments, **options)

    def start(starting):
        server = stack.enter_context(starting)
        for name, value in server.variables.items():
            monkeypatch.setenv(name, value)
        return server

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)
    monkeypatch.setattr("tazuna_pulumi.net.retries.BACKOFF_SECONDS", 0.001)
    with ExitStack() as stack:
        yield start
    assert refused == []


@pytest.fixture
def gcp(stand_in, tmp_path_factory):
    return stand_in(secret_manager(tmp_path_factory.mktemp("gcp")))


@pytest.fixture
def azure(stand_in, tmp_path_factory):
    return stand_in(key_vault(tmp_path_factory.mktemp("azure")))


@pytest.fixture
def connect(stand_in):
    return stand_in(connect_server())


@pytest.fixture
def infisical(stand_in):
    return stand_in(infisical_server())


@pytest.fixture
def github(stand_in):
    """Makes this process a job of GitHub Actions that may ask for its token."""
    return stand_in(github_issuer())


@pytest.fixture
def password_store(servers, monkeypatch):
    """Stores an entry with the real `pass` and a new gpg key, and allows the command."""
    if not shutil.which("pass"):
        pytest.skip("needs `pass`, which the set-up fetches only where there is apt")
    # gpg's sockets need a shorter path than pytest's folders have.
    with tempfile.TemporaryDirectory(prefix="gpg-") as folder:
        monkeypatch.setenv("GNUPGHOME", folder)
        monkeypatch.setenv("PASSWORD_STORE_DIR", f"{folder}/store")
        monkeypatch.setenv("TAZUNA_PULUMI_COMMANDS", "pass")
        run = partial(subprocess.run, check=True, capture_output=True)
        key = ["--quick-generate-key", "test@example.com", "future-default"]
        try:
            run(["gpg", "--batch", "--passphrase=", *key])
            run(["pass", "init", "test@example.com"])
            yield lambda name, data: run(["pass", "insert", "-mf", name], input=data)
        finally:
            run(["gpgconf", "--kill", "all"])


@pytest.fixture(scope="session")
def vault_variables(servers, tmp_path_factory):
    with vault_server(os.environ, tmp_path_factory.mktemp("vault")) as variables:
        yield variables


@pytest.fixture
def vault(vault_variables, monkeypatch):
    """A client of a real Vault server, which the environment points at too."""
    import hvac

    for name, value in vault_variables.items():
        monkeypatch.setenv(name, value)
    return hvac.Client()


@pytest.fixture(scope="session")
def moto_address(servers, tmp_path_factory):
    with moto_server(os.environ, tmp_path_factory.mktemp("moto")) as address:
        yield address


@pytest.fixture
def aws(moto_address, monkeypatch):
    """Makes clients of moto, the stand-in for AWS, which starts empty."""
    import boto3
    import requests

    requests.post(f"{moto_address}/moto-api/reset", timeout=30)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "made-up")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "made-up")
    monkeypatch.setenv("AWS_DEFAULT_REGION", "us-east-1")
    monkeypatch.setenv("AWS_ENDPOINT_URL", moto_address)
    return partial(boto3.Session().client, endpoint_url=moto_address)


@pytest.fixture
def sops(servers, tmp_path_factory, monkeypatch):
    """Encrypts a file in place with the real sops and a new age key."""
    key = tmp_path_factory.mktemp("age") / "key.txt"
    subprocess.run(["age-keygen", "-o", key], check=True, capture_output=True)
    recipient = key.read_text().split("public key: ")[1].split()[0]
    monkeypatch.setenv("SOPS_AGE_KEY_FILE", str(key))
    return lambda path: subprocess.run(
        ["sops", "--encrypt", "--in-place", "--age", recipient, path], check=True
    )


@pytest.fixture
def vault_proxy(vault, monkeypatch):
    """Stands between the product and Vault. The `vault` client bypasses it."""
    with proxy_for(vault.url) as proxy:
        monkeypatch.setenv("VAULT_ADDR", proxy.address)
        monkeypatch.setattr("tazuna_pulumi.net.retries.BACKOFF_SECONDS", 0.001)
        yield proxy


@pytest.fixture
def kv(vault):
    """Mounts a new KV engine of a version, and gives its path."""

    def mount(version, path=None):
        # Digits only: `--uses=db` would match a mount that has those letters by chance.
        path = path or f"kv{version}-{uuid.uuid4().int % 10**10}"
        vault.sys.enable_secrets_engine("kv", path=path, options={"version": str(version)})
        wait_until(lambda: version == 1 or is_ready(path))
        return path

    def is_ready(path):
        return isinstance(vault.adapter.get(f"/v1/{path}/config", raise_exception=False), dict)

    return mount


@pytest.fixture
def aws_proxy(aws, moto_address, monkeypatch):
    """Stands between the product and moto. Clients from `aws` bypass it."""
    with proxy_for(moto_address) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.address)
        monkeypatch.setattr("botocore.endpoint.time", mock.Mock())  # No pauses between retries.
        yield proxy


@pytest.fixture
def kube_proxy(cluster, tmp_path_factory, monkeypatch):
    """Stands between the product and the API server, as `kubectl proxy` does."""
    api, config = cluster.api(), cluster.config()
    with proxy_for(lambda seen: json_reply(*api.request("GET", seen.path))) as proxy:
        config["clusters"][0]["cluster"] = {"server": proxy.address}
        path = Files(tmp_path_factory.mktemp("kube")).write("config", config)
        monkeypatch.setenv("KUBECONFIG", str(path))
        monkeypatch.setattr("tazuna_pulumi.net.retries.BACKOFF_SECONDS", 0.001)
        yield proxy


@pytest.fixture
def sops_calls(tmp_path_factory, monkeypatch):
    """Counts the decryptions, through a wrapper around the real sops."""
    folder = tmp_path_factory.mktemp("wrapper")
    log, wrapper = folder / "log", folder / "sops"
    log.touch()
    wrapper.write_text(f'#!/bin/sh\necho "$1" >>"{log}"\nexec "{shutil.which("sops")}" "$@"\n')
    wrapper.chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    return lambda: log.read_text().count("--decrypt")
