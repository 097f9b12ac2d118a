"""The aws provider's role and `aws login` profiles, on moto, a stand-in for AWS."""

import hashlib
import json
import re
from urllib.parse import parse_qsl

import pytest
import requests
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from devtools.servers import free_port
from devtools.standins.github import audience_of
from tests.support import CANARY, items

ROLE = "arn:aws:iam::111122223333:role/team/secrets"


@pytest.fixture
def ask(repo, aws, aws_proxy):
    """The role's account and the caller's each have a secret of one name, with another value."""
    given = aws("sts").assume_role(RoleArn=ROLE, RoleSessionName="set-up")["Credentials"]
    keys = {
        "aws_access_key_id": given["AccessKeyId"],
        "aws_secret_access_key": given["SecretAccessKey"],
        "aws_session_token": given["SessionToken"],
    }
    aws("secretsmanager", **keys).create_secret(Name="db", SecretString="the role's")
    aws("ssm", **keys).put_parameter(Name="p", Value="the role's too", Type="String")
    aws("secretsmanager").create_secret(Name="db", SecretString="the caller's")

    def ask(**settings):
        repo.provider("source", "aws", **{"role": ROLE} | settings)
        entries = [{"uri": "secretsmanager://db", "items": items(value="db")}]
        repo.manifest("app", provider="source", secrets=entries)

    ask()
    ask.keys = keys
    return ask


def sts_calls(proxy):
    return [dict(parse_qsl(seen.body.decode())) for seen in proxy.seen if not seen.action]


def refusing(action, code):
    body = f"<ErrorResponse><Error><Code>{code}</Code><Message>{CANARY}</Message></Error>"
    refusal = 403, f"{body}</ErrorResponse>".encode()
    return lambda seen: refusal if f"Action={action}&".encode() in seen.body else None


def sign_out(monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")


def test_the_role_is_assumed_once_for_both_services_and_two_providers(repo, ask, aws_proxy):
    ask(externalId="shop:1", sessionName="deploy@ci")
    repo.provider("b", "aws", **repo.providers[-1]["aws"], dialect="external-secrets")
    entries = [
        {"uri": "secretsmanager://db", "items": items(value="db")},
        {"uri": "ssm://", "items": items("p")},
        {"provider": "b", "uri": "secretsmanager://db", "whole": "b"},
    ]
    repo.manifest("app", provider="source", secrets=entries)
    assert repo.data() == {"db": b"the role's", "p": b"the role's too", "b": b"the role's"}
    (call,) = sts_calls(aws_proxy)
    expected = {"Action": "AssumeRole", "ExternalId": "shop:1", "RoleSessionName": "deploy@ci"}
    assert call.items() >= expected.items()


def test_an_empty_role_is_none(repo, ask):
    ask(role="", sessionName="deploy")
    assert repo.data() == {"db": b"the caller's"}


def test_a_job_without_credentials_uses_its_token(repo, ask, aws_proxy, github, monkeypatch):
    assert (repo.data(), github.issued) == ({"db": b"the role's"}, [])
    sign_out(monkeypatch)
    assert repo.data() == {"db": b"the role's"}
    call = sts_calls(aws_proxy)[-1]
    assert call["Action"] == "AssumeRoleWithWebIdentity"
    assert audience_of(call["WebIdentityToken"]) == "sts.amazonaws.com"


def test_a_named_token_wins_over_credentials(repo, ask, aws_proxy, github, monkeypatch):
    monkeypatch.setenv("ID_TOKEN", token := github.token("gitlab"))
    ask(tokenVariable="ID_TOKEN")
    assert repo.data() == {"db": b"the role's"}
    assert [call["WebIdentityToken"] for call in sts_calls(aws_proxy)] == [token]


def test_a_refusal_never_falls_back_on_the_callers_account(repo, ask, aws_proxy):
    aws_proxy.intercept = refusing("AssumeRole", "AccessDenied")
    entries = [{"uri": uri, "all": True} for uri in ("secretsmanager://db", "ssm://")]
    repo.manifest("app", provider="source", secrets=entries)
    errors = repo.one_error()
    assert f'AWS refused to give the role "{ROLE}"' in errors
    assert [call["Action"] for call in sts_calls(aws_proxy)] == ["AssumeRole", "GetCallerIdentity"]
    assert not any(seen.action for seen in aws_proxy.seen)


def test_a_caller_that_has_the_role_already_keeps_it(repo, ask, aws_proxy, monkeypatch):
    aws_proxy.intercept = refusing("AssumeRole", "AccessDenied")
    for name, text in ask.keys.items():
        monkeypatch.setenv(name.upper(), text)
    assert repo.data() == {"db": b"the role's"}


@pytest.mark.parametrize("code", ["AccessDenied", "InvalidIdentityToken", "IDPRejectedClaim"])
def test_no_token_is_told_from_a_refused_one(repo, ask, aws_proxy, github, monkeypatch, code):
    sign_out(monkeypatch)
    aws_proxy.intercept = refusing("AssumeRoleWithWebIdentity", code)
    assert "AWS refused the job's token for the role" in repo.errors("build")
    assert len(aws_proxy.seen) == 1
    monkeypatch.delenv("ACTIONS_ID_TOKEN_REQUEST_URL")
    assert "there are no AWS credentials and no job's token" in repo.errors("build")


def test_an_sts_that_cannot_be_reached_is_named(repo, ask, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL_STS", f"http://127.0.0.1:{free_port()}")
    assert "any AWS_ENDPOINT_URL_STS" in repo.errors("build")


def test_a_session_near_its_end_is_renewed(repo, ask, aws, aws_proxy):
    def short_first_session(seen):
        if len(aws_proxy.seen) == 1:
            body = requests.post(aws("sts").meta.endpoint_url, seen.body, headers=seen.headers).text
            past = re.sub("<Expiration>[^<]*", "<Expiration>2020-01-01T00:00:00Z", body)
            return 200, past.encode()
        return None

    aws_proxy.intercept = short_first_session
    assert repo.data() == {"db": b"the role's"}
    assert len(sts_calls(aws_proxy)) == 2


@pytest.fixture
def login_profile(repo, ask, monkeypatch):
    """Writes what `aws login` leaves, and gives the file of its cached session."""
    sign_out(monkeypatch)
    ask(role="", profile="me")
    session = "arn:aws:iam::123456789012:user/me"
    config = repo.write("aws/config", f"[profile me]\nlogin_session = {session}\n")
    monkeypatch.setenv("AWS_CONFIG_FILE", str(config))
    monkeypatch.setenv("AWS_LOGIN_CACHE_DIRECTORY", str(config.parent))
    key = ec.generate_private_key(ec.SECP256R1()).private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.TraditionalOpenSSL,
        serialization.NoEncryption(),
    )
    token = dict.fromkeys(("accessKeyId", "secretAccessKey", "sessionToken"), "made-up")
    cached = {
        "accessToken": token | {"accountId": "123456789012", "expiresAt": "2999-01-01T00:00:00Z"},
        "refreshToken": "made-up",
        "clientId": "made-up",
        "dpopKey": key.decode(),
    }
    name = hashlib.sha256(session.encode()).hexdigest()
    return repo.write(f"aws/{name}.json", json.dumps(cached))


def test_a_profile_from_aws_login(repo, login_profile):
    assert repo.data() == {"db": b"the caller's"}
    login_profile.unlink()
    errors = repo.errors("build")
    assert "there are no usable AWS credentials" in errors
    assert "`aws login`" in errors


def test_such_a_profile_without_its_package(repo, login_profile, monkeypatch):
    monkeypatch.setattr("botocore.credentials.EC", None)
    assert 'pip install "boto3[crt]"' in repo.errors("build")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"role": "secrets"}, '"role" must be the ARN of a role'),
        ({"role": ROLE, "sessionName": "a b"}, '"sessionName" must have'),
        ({"role": ROLE, "externalId": "a b"}, '"externalId" must have'),
        ({"tokenVariable": "ID_TOKEN"}, '"tokenVariable" is for assuming a role'),
    ],
)
def test_check_refuses(repo, settings, message):
    repo.provider("source", "aws", **settings)
    repo.manifest("app", provider="source", secrets=[{"uri": "ssm://", "all": True}])
    assert message in repo.errors()
