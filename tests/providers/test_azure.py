"""The azure provider, with Microsoft's library for credentials, against a stand-in."""

import re
import subprocess
import sys
import time
from urllib.parse import urlsplit

import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

from devtools.certificates import self_signed
from devtools.proxy import json_reply
from tazuna_pulumi.contract import Failure, Run
from tazuna_pulumi.providers.azure.client import parse_challenge
from tazuna_pulumi.providers.azure.sign_in import Challenge, token_for
from tests.support import CANARY, assert_no_canary, items


@pytest.fixture
def ask(repo, azure):
    def ask(*uris, **settings):
        repo.provider("source", "azure", **azure.settings | settings)
        entries = [{"uri": uri, "items": items(value=f"k{n}")} for n, uri in enumerate(uris)]
        repo.manifest("app", provider="source", secrets=entries)

    ask("azure://db")
    return ask


def test_versions_and_letter_case(repo, azure, ask):
    first = azure.add("db", "first")
    azure.add("db", "second")
    ask("azure://db", f"azure://db?version={first}", "azure://DB", vaultUrl=f"{azure.api.address}/")
    assert repo.data() == {"k0": b"second", "k1": b"first", "k2": b"second"}
    assert sum("authorization" in seen.headers for seen in azure.api.seen) == 2
    assert sum(seen.path.endswith("/token") for seen in azure.sign_in.seen) == 1


def test_a_disabled_secret_is_an_error(repo, azure, ask):
    azure.add("db", "first")
    azure.add("db", CANARY, enabled=False)
    assert 'error: the Key Vault secret "db" is disabled' in repo.errors("build")


@pytest.mark.parametrize(
    ("attribute", "days", "warning"),
    [("exp", -1, "has expired"), ("nbf", 1, "is not active yet"), ("exp", 1, ""), ("nbf", -1, "")],
)
def test_a_secret_outside_its_dates_gives_a_warning(repo, azure, ask, attribute, days, warning):
    azure.add("db", CANARY, **{attribute: int(time.time()) + days * 86400})
    assert repo.data() == {"k0": CANARY.encode()}
    shown = re.findall('warning: the Key Vault secret "db" (.*)', repo.warnings("build"))
    assert "".join(shown) == warning


def test_signed_out(repo, azure, ask, monkeypatch):
    monkeypatch.delenv("AZURE_CLIENT_SECRET")
    errors = repo.errors("build")
    assert "there are no Azure credentials" in errors
    assert "az login" in errors


def test_what_the_sign_in_says_is_not_printed(repo, azure, ask, monkeypatch):
    monkeypatch.setenv("AZURE_CLIENT_SECRET", CANARY)
    # In a process of its own, as pytest would catch the library's log.
    done = subprocess.run(["tazuna-pulumi", "build"], capture_output=True, text=True, check=False)
    assert "Microsoft Entra ID refused the credentials (AADSTS7000215)" in done.stderr
    assert_no_canary(done.stdout + done.stderr)


def test_a_sign_in_that_stalls_ends_at_the_time_limit(repo, azure, ask, monkeypatch):
    monkeypatch.setenv("TAZUNA_PULUMI_TIMEOUT", "1")
    azure.sign_in.intercept = lambda _: time.sleep(5) or (400, b"")
    assert "did not answer within 1 s" in repo.errors("build")


def test_a_firewall(repo, azure, ask):
    body = {"error": {"innererror": {"code": "ForbiddenByFirewall"}}}
    azure.api.intercept = lambda _: json_reply(403, body)
    assert "denies access from this network" in repo.errors("build")


def test_a_certificate_that_is_not_trusted(repo, azure, ask, monkeypatch):
    monkeypatch.delenv("REQUESTS_CA_BUNDLE")
    assert "REQUESTS_CA_BUNDLE names a file of CAs" in repo.errors("build")
    assert azure.api.seen == []


def challenge(resource):
    return f'Bearer authorization="https://sign-in.example/tenant-1", resource="https://{resource}"'


@pytest.mark.parametrize("cloud", ["vault.azure.net", "vault.azure.cn", "vault.usgovcloudapi.net"])
def test_the_token_is_for_the_vaults_cloud_and_tenant(cloud):
    assert parse_challenge(challenge(cloud), f"https://Shop.{cloud}/") == (cloud, "tenant-1")


@pytest.mark.parametrize("host", ["shop.example", "shopvault.azure.net", "vault.azure.net.example"])
def test_a_server_outside_the_domain_gets_no_token(host):
    with pytest.raises(Failure, match="is not in the domain whose token it asks for"):
        parse_challenge(challenge("vault.azure.net"), f"https://{host}")


def test_without_the_extra(repo, ask, monkeypatch):
    monkeypatch.setitem(sys.modules, "azure.identity", None)
    assert "install tazuna-pulumi[azure]" in repo.errors("build")


@pytest.mark.parametrize("uri", ["", "azure://vault/db", "azure://DB_URL", "azure://db?version="])
def test_check_refuses_a_bad_uri(repo, ask, uri):
    ask(uri)
    assert "write azure://<secret>" in repo.errors()


@pytest.mark.parametrize(
    "address",
    ["", "shop", "http://shop.vault.azure.net", "https://shop.vault.azure.net/secrets/db"],
)
def test_check_refuses_a_bad_address(repo, ask, address):
    ask("azure://db", vaultUrl=address)
    assert 'error: "vaultUrl" must ' in repo.errors()


@pytest.fixture
def arm(azure, ask, monkeypatch):
    """Leaves only the ids, as Pulumi's providers name them."""
    azure.add("db", "1")
    monkeypatch.delenv("AZURE_CLIENT_SECRET")
    for name in ("TENANT_ID", "CLIENT_ID"):
        monkeypatch.setenv(f"ARM_{name}", azure.variables[f"AZURE_{name}"])
        monkeypatch.delenv(f"AZURE_{name}")
    return lambda **named: [monkeypatch.setenv(f"ARM_{n}", str(text)) for n, text in named.items()]


def test_pulumis_client_secret(repo, azure, arm, monkeypatch):
    arm(CLIENT_SECRET=azure.client_secret)
    assert repo.data() == {"k0": b"1"}
    arm(CLIENT_SECRET=CANARY, USE_OIDC="true")
    errors = repo.errors("build")
    assert "refused the credentials (AADSTS7000215)" in errors
    assert "check the ARM_ variables" in errors
    monkeypatch.delenv("ARM_CLIENT_ID")
    assert "set ARM_TENANT_ID and ARM_CLIENT_ID" in repo.errors("build")


def test_azures_own_variables_win(repo, azure, ask, monkeypatch):
    azure.add("db", "1")
    monkeypatch.setenv("ARM_CLIENT_SECRET", CANARY)
    assert repo.data() == {"k0": b"1"}


def test_pulumis_certificate(repo, azure, arm):
    azure.certificate, key = self_signed(key=rsa.generate_private_key(65537, 2048))
    arm(CLIENT_CERTIFICATE_PATH=repo.write("client.pem", azure.certificate + key))
    assert repo.data() == {"k0": b"1"}
    arm(CLIENT_CERTIFICATE_PATH=repo.write("client.pem", CANARY))
    assert "a setting for Azure's sign-in is not valid" in repo.errors("build")


def test_pulumis_oidc(repo, azure, arm, github, monkeypatch):
    arm(USE_OIDC="true")
    assert repo.data() == {"k0": b"1"}
    (token,) = github.issued
    monkeypatch.delenv("ACTIONS_ID_TOKEN_REQUEST_URL")
    assert "there is no job's token for Azure" in repo.errors("build")
    arm(OIDC_TOKEN_FILE_PATH=repo.write("token", token))
    assert repo.data() == {"k0": b"1"}
    arm(OIDC_TOKEN=github.token("another audience"))
    assert "refused the credentials (AADSTS700212)" in repo.errors("build")


def test_pulumis_managed_identity(repo, azure, arm, monkeypatch):
    monkeypatch.setenv("IDENTITY_ENDPOINT", f"{azure.sign_in.address}/identity")
    monkeypatch.setenv("IDENTITY_HEADER", "made-up")
    arm(USE_MSI="true")
    assert repo.data() == {"k0": b"1"}
    assert "client_id=stand-in" in azure.sign_in.seen[0].path


@pytest.mark.parametrize(("tenant", "works"), [("shop.example.com", True), ("tenant-2", False)])
def test_the_tenant_can_be_named_by_its_domain(
    repo, azure, ask, github, monkeypatch, tenant, works
):
    azure.add("db", "1")
    azure.tenant = "tenant-1"
    token = repo.write("token", github.token("api://AzureADTokenExchange"))
    monkeypatch.delenv("AZURE_CLIENT_SECRET")
    monkeypatch.setenv("AZURE_FEDERATED_TOKEN_FILE", str(token))
    monkeypatch.setenv("AZURE_TOKEN_CREDENTIALS", "WorkloadIdentityCredential")
    monkeypatch.setenv("AZURE_TENANT_ID", tenant)
    assert (repo.run("build").code == 0) == works
    assert [seen.path for seen in azure.sign_in.seen] == ["/tenant-1/oauth2/v2.0/token"] * works


@pytest.mark.parametrize(
    ("cloud", "host"),
    [
        ("vault.azure.net", "login.microsoftonline.com"),
        ("vault.azure.cn", "login.chinacloudapi.cn"),
        ("vault.usgovcloudapi.net", "login.microsoftonline.us"),
    ],
)
@pytest.mark.parametrize("prefix", ["AZURE", "ARM"])
def test_a_sovereign_cloud_has_its_own_sign_in(monkeypatch, cloud, host, prefix):
    asked = []

    def record(_session, _method, url, **_):
        asked.append(urlsplit(url).hostname)
        raise OSError

    # No request leaves this process.
    monkeypatch.setattr("requests.Session.request", record)
    for name in ("TENANT_ID", "CLIENT_ID", "CLIENT_SECRET"):
        monkeypatch.setenv(f"{prefix}_{name}", "made-up")
    with pytest.raises(Failure):
        token_for(Challenge(cloud, "made-up"), Run("tazuna.yaml"))
    assert set(asked) == {host}
