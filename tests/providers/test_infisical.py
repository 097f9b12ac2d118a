"""The infisical provider, against a stand-in."""

import time

import pytest

from devtools.proxy import json_reply
from devtools.standins.infisical import AUDIENCE, IDENTITY, PROJECT_SLUG
from tests.support import CANARY, items


@pytest.fixture
def ask(repo, infisical):
    def ask(*entries, **settings):
        repo.provider("source", "infisical", **infisical.settings | settings)
        whole = [{"uri": "infisical://prod/app"} | each for each in entries or [{"all": True}]]
        repo.manifest("app", provider="source", secrets=whole)

    ask()
    return ask


def calls(infisical):
    return [seen.path.partition("?")[0].removeprefix("/api/") for seen in infisical.api.seen]


@pytest.mark.parametrize(
    ("settings", "read"), [({}, "v4/secrets"), ({"project": PROJECT_SLUG}, "v3/secrets/raw")]
)
def test_200_secrets_cost_one_login_and_one_read(repo, infisical, ask, settings, read):
    values = {f"K{number}": f"{number}" for number in range(199)}
    infisical.add("prod/app", values | {"LAST": "${K1}${prod.app.K2}"})
    ask(*({"items": items(key)} for key in [*values, "LAST"]), **settings)
    assert repo.data() == {key: text.encode() for key, text in values.items()} | {"LAST": b"12"}
    assert calls(infisical) == ["v1/auth/universal-auth/login", read, "v1/auth/token/revoke"]
    assert infisical.tokens == {}


def test_the_root_of_an_environment_and_an_address_that_ends_in_api(repo, infisical, ask):
    infisical.add("prod", {"A": "1"})
    ask({"uri": "infisical://prod/", "all": True}, address=f"{infisical.api.address}/api/")
    assert repo.data() == {"A": b"1"}


def test_the_address_from_a_variable(repo, infisical, ask, monkeypatch):
    infisical.add("prod/app", {"A": "1"})
    ask(address="")
    monkeypatch.setenv("INFISICAL_API_URL", f"{infisical.api.address}/api")
    assert repo.data() == {"A": b"1"}
    monkeypatch.setenv("INFISICAL_API_URL", "http://infisical.example")
    assert "INFISICAL_API_URL must start with https://" in repo.one_error()


def test_an_own_secret_wins_and_then_the_last_import(repo, infisical, ask):
    infisical.add("prod/first", {"A": "first", "B": "first", "C": "first", "NEAR": "${A}"})
    infisical.add("dev/last", {"A": "last", "B": "last"})
    infisical.add("prod/app", {"A": "own", "IMPORTED": "${C}"})
    infisical.add("prod/app", {"A": "mine", "P": "mine"}, type="personal")
    infisical.imports["prod/app"] = ["prod/first", "dev/last"]
    expected = {"A": "own", "B": "last", "C": "first", "NEAR": "first", "IMPORTED": "first"}
    assert repo.data() == {key: text.encode() for key, text in expected.items()}


def test_references_across_folders_keep_their_bytes(repo, infisical, ask):
    infisical.add("prod/db/main", {"HOST": "db", "URL": "//${HOST}/${prod.NAME}", "EMPTY": ""})
    infisical.add("prod", {"NAME": '$& \\1 "a"\nb'})
    infisical.add(
        "prod/app", {"HOST": "app", "A": "${HOST} ${prod.db.main.URL}${prod.db.main.EMPTY}"}
    )
    infisical.add("prod/app", {"TEXT": "$HOST ${ HOST } ${HOST:-x} ${}"})
    ask({"items": items("A", "TEXT")})
    assert repo.data() == {
        "A": b'app //db/$& \\1 "a"\nb',
        "TEXT": b"$HOST ${ HOST } ${HOST:-x} ${}",
    }
    assert calls(infisical).count("v4/secrets") == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"${{{CANARY}}}", "has a reference to a secret that is not there"),
        (f"${{prod.{CANARY}.B}}", "has a reference to a secret that is not there"),
        ("${prod.closed.B}", "has a reference that may not be read"),
        ("${@other.prod.B}", "refers to a secret of another project"),
        ("${HIDDEN}", "refers to a secret whose value is hidden"),
        ("x${A}", "has references that form a circle"),
        ("${STEP10}", "or a chain of more than 10"),
        ("${WIDE9}", "is larger than 1 MiB"),
        ("<hidden-by-infisical>", "is hidden"),
    ],
)
def test_what_is_not_the_value_is_never_deployed(repo, infisical, ask, text, message):
    infisical.add("prod/app", {"A": text, "FINE": "${STEP9}", "STEP0": "end", "WIDE0": "x"})
    infisical.add("prod/app", {f"STEP{n + 1}": f"${{STEP{n}}}" for n in range(10)})
    infisical.add("prod/app", {f"WIDE{n + 1}": f"${{WIDE{n}}}" * 100 for n in range(9)})
    infisical.add("prod/app", {"HIDDEN": ""}, secretValueHidden=True)
    infisical.denied.add("prod/closed")
    ask({"items": items("FINE")})
    assert repo.data() == {"FINE": b"end"}
    for entry in (
        {"items": {"A": {"mapTo": "A", "optional": True}}},
        {"items": {"A.inner": {"mapTo": "A", "optional": True}}},
        {"all": {"match": "^(A|FINE)$"}},
        {"uri": "infisical://prod/app?secret=A", "whole": "A"},
    ):
        ask(entry | {"verbatim": True})
        assert message in repo.one_error()


def test_references_can_stay_as_text(repo, infisical, ask):
    infisical.add("prod/app", {"SCRIPT": "cd ${HOME}"})
    assert '"expandReferences: false"' in repo.one_error()
    ask(expandReferences=False)
    assert repo.data() == {"SCRIPT": b"cd ${HOME}"}


def test_a_secret_that_holds_json(repo, infisical, ask):
    infisical.add("prod/app", {"DB": '{"user": "${NAME}", "port": 1}', "NAME": "shop"})
    ask(
        {"uri": "infisical://prod/app?secret=DB", "all": True}, {"items": items(**{"DB.user": "u"})}
    )
    assert repo.data() == {"user": b"shop", "port": b"1", "u": b"shop"}
    ask({"uri": "infisical://prod/app?secret=GONE", "all": True})
    assert 'the secret "GONE" in the Infisical folder "prod/app" does not exist' in repo.one_error()


def test_a_folder_that_seems_empty_is_an_error_even_for_optional_keys(repo, infisical, ask):
    infisical.add("prod/app", {})
    ask({"items": {"A": {"mapTo": "A", "optional": True}}})
    assert "has no secret that can be seen" in repo.one_error()


def test_each_refusal_names_its_cause(repo, infisical, ask):
    infisical.denied.add("prod/app")
    assert 'access to the Infisical folder "prod/app" is denied' in repo.one_error()
    ask({"all": True}, {"uri": "infisical://dev", "all": True}, project="other")
    assert 'the Infisical project "other" does not exist' in repo.one_error()
    ask(address=f"{infisical.api.address}/elsewhere")
    assert "Infisical gave no usable answer for the login" in repo.one_error()
    ask()
    outsider = json_reply(403, {"error": "ProjectMembershipNotFound", "message": CANARY})
    infisical.api.intercept = lambda seen: outsider if seen.method == "GET" else None
    assert "the identity is no member of" in repo.one_error()


def test_a_refused_login_is_one_error_and_one_attempt(repo, infisical, ask, monkeypatch):
    monkeypatch.setenv("INFISICAL_UNIVERSAL_AUTH_CLIENT_SECRET", CANARY)
    ask(*({"uri": f"infisical://prod/f{number}", "all": True} for number in range(9)))
    for attempt in range(1, 5):
        errors = repo.one_error()
        assert "Infisical refused the universal login" in errors
        assert ("is locked for now" in errors) == (attempt == 4)
        assert len(infisical.api.seen) == attempt


def test_one_client_secret_is_never_tried_on_two_identities(repo, infisical, ask, monkeypatch):
    infisical.add("prod/app", {"A": "1"})
    own = {"clientId": "stand-in"}
    repo.provider("b", "infisical", **infisical.settings, auth={"universal": {"clientId": "b"}})
    ask({"all": True}, {"provider": "b", "all": True}, auth={"universal": own})
    assert '"clientSecretVariable"' in repo.one_error()
    assert infisical.api.seen == []
    monkeypatch.setenv("OWN", infisical.client_secret)
    monkeypatch.setenv("INFISICAL_UNIVERSAL_AUTH_CLIENT_SECRET", CANARY)
    ask(auth={"universal": own | {"clientSecretVariable": "OWN"}})
    assert repo.data() == {"A": b"1"}


@pytest.mark.parametrize("auth", [None, {"oidc": {"identityId": "has no token here"}}])
def test_a_client_id_from_the_variable_counts_as_another(repo, infisical, ask, monkeypatch, auth):
    infisical.add("prod/app", {"A": "1"})
    repo.provider("b", "infisical", **infisical.settings, auth={"universal": {"clientId": "b"}})
    ask({"all": True}, {"provider": "b", "all": True}, auth=auth)
    assert '"clientSecretVariable"' in repo.errors("build")
    # OIDC may still give a token, so the other provider has tried its own login by then.
    assert len(infisical.api.seen) == (1 if auth else 0)
    assert repo.warnings("check") == ""
    monkeypatch.setenv("INFISICAL_TOKEN", infisical.new_token())
    assert repo.data() == {"A": b"1"}


def test_no_token_is_told_from_a_refused_one(repo, infisical, ask, monkeypatch):
    infisical.add("prod/app", {"A": "1"})
    monkeypatch.delenv("INFISICAL_UNIVERSAL_AUTH_CLIENT_SECRET")
    assert "there is no token for Infisical" in repo.one_error()
    assert infisical.api.seen == []
    monkeypatch.setenv("INFISICAL_TOKEN", CANARY)
    assert "Infisical refused the token in INFISICAL_TOKEN" in repo.one_error()
    monkeypatch.setenv("INFISICAL_TOKEN", own := infisical.new_token())
    assert repo.data() == {"A": b"1"}
    assert list(infisical.tokens) == [own]


def test_a_job_logs_in_with_its_token(repo, infisical, ask, github, monkeypatch):
    infisical.add("prod/app", {"A": "1"})
    ask(auth={"oidc": {"identityId": IDENTITY, "audience": AUDIENCE}})
    assert repo.data() == {"A": b"1"}
    assert calls(infisical)[0] == "v1/auth/oidc-auth/login"
    ask(auth={"oidc": {"identityId": IDENTITY}, "universal": {"clientId": "stand-in"}})
    assert "Infisical refused the oidc login" in repo.one_error()
    monkeypatch.delenv("ACTIONS_ID_TOKEN_REQUEST_URL")
    monkeypatch.delenv("INFISICAL_UNIVERSAL_AUTH_CLIENT_ID")
    assert repo.data() == {"A": b"1"}


def test_a_token_that_expires_on_the_way_is_replaced(repo, infisical, ask):
    infisical.add("prod/app", {"A": "1"})
    infisical.token_seconds = 1

    def outlast_the_first_token(_):
        if len(infisical.api.seen) == 2:
            infisical.token_seconds = 600
            time.sleep(1.1)

    infisical.api.intercept = outlast_the_first_token
    assert repo.data() == {"A": b"1"}
    assert calls(infisical).count("v1/auth/universal-auth/login") == 2


@pytest.mark.parametrize("body", [[], {}, {"secrets": [{"secretKey": "A", "secretValue": None}]}])
def test_a_reply_of_another_shape(repo, infisical, ask, body):
    infisical.api.intercept = lambda seen: json_reply(200, body) if seen.method == "GET" else None
    assert "Infisical gave no usable answer" in repo.one_error()


@pytest.mark.parametrize("uri", ["", "infisical://", "infisical://prod/../a", "infisical://a?b=c"])
def test_check_refuses_a_bad_uri(repo, ask, uri):
    ask({"uri": uri, "all": True})
    assert "write infisical://<environment>/<folder>" in repo.errors()
