"""The gcp provider, with Google's library for credentials, against a stand-in."""

import base64
import os
import sys
from pathlib import Path

import pytest

from devtools.proxy import json_reply
from tests.support import CANARY, items


@pytest.fixture
def ask(repo, gcp):
    def ask(*uris, **settings):
        repo.provider("source", "gcp", **gcp.settings | settings)
        entries = [{"uri": uri, "items": items(value=f"k{n}")} for n, uri in enumerate(uris)]
        repo.manifest("app", provider="source", secrets=entries)

    gcp.add("db", CANARY.encode())
    ask("gcp://db")
    return ask


def test_versions(repo, gcp, ask):
    gcp.add("db", b"second\n")
    ask("gcp://db", "gcp://db?version=1", "gcp://db?version=latest")
    assert repo.data() == {"k0": b"second\n", "k1": CANARY.encode(), "k2": b"second\n"}
    assert (len(gcp.api.seen), len(gcp.sign_in.seen)) == (2, 1)
    ask("gcp://db?version=3")
    assert '"db" (version 3) of the project "shop" does not exist' in repo.errors("build")


def test_a_disabled_newest_version_does_not_give_way_to_an_older_one(repo, gcp, ask):
    gcp.add("db", b"second", enabled=False)
    assert '"db" of the project "shop" is disabled or destroyed' in repo.errors("build")


def test_a_regional_secret(repo, gcp, ask):
    gcp.add("db", b"regional", location="europe-west1")
    ask("gcp://db", location="europe-west1", endpoint=f"{gcp.api.address}/v1/")
    assert repo.data() == {"k0": b"regional"}


@pytest.mark.parametrize(
    ("location", "host"),
    [("", "googleapis.com"), ("global", "googleapis.com"), ("asia1", "asia1.rep.googleapis.com")],
)
def test_the_address_without_an_endpoint(repo, gcp, ask, monkeypatch, location, host):
    from tazuna_pulumi.providers.gcp import client

    def to_the_stand_in(name, address, real=client.Api, **options):
        addresses.append(address)
        return real(name, gcp.api.address, **options)

    addresses = []
    monkeypatch.setattr(client, "Api", to_the_stand_in)
    ask("gcp://db", endpoint="", location=location)
    repo.run("build")
    assert addresses == [f"https://secretmanager.{host}"]


# CRC-32C's published check value, that of zlib's CRC-32, and zero.
@pytest.mark.parametrize(
    ("checksum", "valid"), [(0xE3069283, True), (0xCBF43926, False), (0, False)]
)
def test_the_checksum(repo, gcp, ask, checksum, valid):
    payload = {"data": base64.b64encode(b"123456789").decode(), "dataCrc32c": str(checksum)}
    gcp.api.intercept = lambda _: json_reply(200, {"payload": payload})
    if valid:
        assert repo.data() == {"k0": b"123456789"}
    else:
        assert "its CRC32C checksum does not match" in repo.errors("build")


def test_signed_out(repo, gcp, ask, monkeypatch):
    gcp.sign_in.intercept = lambda _: json_reply(400, {"error": CANARY})
    assert "Google gave no token for the credentials" in repo.errors("build")
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(repo.write("key.json", CANARY)))
    assert "is not the path of a valid credentials file" in repo.errors("build")
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", f'{{"private_key": "{CANARY}"}}')
    assert "is not the path of a valid credentials file" in repo.errors("build")
    monkeypatch.delenv("GOOGLE_APPLICATION_CREDENTIALS")
    errors = repo.errors("build")
    assert "there are no Google Cloud credentials" in errors
    assert "gcloud auth application-default login" in errors
    assert gcp.api.seen == []


def test_a_sign_in_that_stalls_ends_at_the_time_limit(repo, gcp, ask, monkeypatch):
    monkeypatch.setenv("TAZUNA_PULUMI_TIMEOUT", "0.2")
    gcp.sign_in.delay = 3
    assert "Google's sign-in did not answer within 0.2 s" in repo.errors("build")


def test_a_ready_token_comes_first(repo, gcp, ask, monkeypatch):
    monkeypatch.setenv("GOOGLE_OAUTH_ACCESS_TOKEN", f"{gcp.token}\n")
    assert repo.data() == {"k0": CANARY.encode()}
    assert gcp.sign_in.seen == []
    monkeypatch.setenv("GOOGLE_OAUTH_ACCESS_TOKEN", f"{CANARY}\n{CANARY}")
    assert "has a line break" in repo.errors("build")


def test_the_quota_project_is_sent(repo, gcp, ask, monkeypatch):
    monkeypatch.setenv("GOOGLE_CLOUD_QUOTA_PROJECT", "billing")
    repo.data()
    assert gcp.api.seen[0].headers["x-goog-user-project"] == "billing"


def test_an_api_that_is_turned_off(repo, gcp, ask):
    body = {"error": {"details": [{"reason": "SERVICE_DISABLED"}]}}
    gcp.api.intercept = lambda _: json_reply(403, body)
    assert "gcloud services enable" in repo.errors("build")


def test_without_the_extra(repo, ask, monkeypatch):
    monkeypatch.setitem(sys.modules, "google.auth", None)
    assert "install tazuna-pulumi[gcp]" in repo.errors("build")


@pytest.mark.parametrize(
    "uri", ["", "db", "gcp://", "gcp://projects/p/secrets/db", "gcp://db?version=0", "gcp://a:b"]
)
def test_check_refuses_a_bad_uri(repo, ask, uri):
    ask(uri)
    assert "write gcp://<secret>" in repo.errors()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"project": "My Project"}, "must be a project's id or number"),
        ({"project": "a/../b"}, "must be a project's id or number"),
        ({"location": "example.com/"}, "must be a region"),
        ({"endpoint": "http://example.com"}, "must start with https://"),
        ({"endpoint": "secretmanager.googleapis.com:443"}, "must start with https://"),
    ],
)
def test_check_refuses_a_bad_setting(repo, ask, settings, message):
    ask("gcp://db", **settings)
    assert message in repo.errors()


ACCOUNT = "reader@shop.iam.gserviceaccount.com"


@pytest.fixture
def ask_for_two(repo, gcp):
    def ask(**settings):
        repo.provider("source", "gcp", **gcp.settings | settings)
        entries = [{"uri": f"gcp://{name}", "items": items(value=name)} for name in "ab"]
        repo.manifest("app", provider="source", secrets=entries)

    gcp.add("a", b"1")
    gcp.add("b", b"2")
    ask()
    return ask


@pytest.mark.parametrize("variable", ["GOOGLE_CREDENTIALS", "GCLOUD_KEYFILE_JSON"])
@pytest.mark.filterwarnings("error")
def test_pulumis_variable_holds_a_path_or_the_json(repo, gcp, ask_for_two, monkeypatch, variable):
    file = Path(gcp.variables["GOOGLE_APPLICATION_CREDENTIALS"])
    monkeypatch.setenv(variable, f'{{"private_key": "{CANARY}"')
    assert repo.data() == {"a": b"1", "b": b"2"}
    monkeypatch.delenv("GOOGLE_APPLICATION_CREDENTIALS")
    for wrong in (os.environ[variable], CANARY * 99, '{"type": "other"}', repo.write("list", "[]")):
        monkeypatch.setenv(variable, str(wrong))
        assert f"{variable} holds neither valid credentials nor" in repo.errors("build")
    for right in (str(file), f"\n{file.read_text()}\n"):
        monkeypatch.setenv(variable, right)
        assert repo.data() == {"a": b"1", "b": b"2"}


def test_impersonation(repo, gcp, ask_for_two, monkeypatch):
    gcp.reader = ACCOUNT
    assert "is denied" in repo.errors("build")
    ask_for_two(impersonate=ACCOUNT)
    assert repo.data() == {"a": b"1", "b": b"2"}
    assert sum("generateAccessToken" in seen.path for seen in gcp.sign_in.seen) == 1
    ask_for_two()
    monkeypatch.setenv("GOOGLE_IMPERSONATE_SERVICE_ACCOUNT", ACCOUNT)
    assert repo.data() == {"a": b"1", "b": b"2"}


def test_a_refused_impersonation_is_one_error_and_reads_nothing(repo, gcp, ask_for_two):
    ask_for_two(impersonate=ACCOUNT)
    errors = repo.one_error()
    assert "roles/iam.serviceAccountTokenCreator" in errors
    assert gcp.api.seen == []


def test_an_account_does_not_impersonate_itself(repo, ask_for_two):
    ask_for_two(impersonate="stand-in@example.com")
    assert repo.data() == {"a": b"1", "b": b"2"}
    ask_for_two(impersonate="reader")
    assert '"impersonate" must be the address of a service account' in repo.errors()
