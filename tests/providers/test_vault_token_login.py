"""Logging in to real Vault with a pod's token, or a job's from a stand-in for GitHub."""

import base64
import json
from pathlib import Path

import pytest

from devtools.standins.github import DEFAULT_AUDIENCE, REPOSITORY, audience_of
from tests.providers.vault_logins import EXPECTED
from tests.support import CANARY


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
    assert f'for the role "{settings["role"]}"' in errors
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
