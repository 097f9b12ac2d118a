"""Against moto, a stand-in for AWS."""

import json
import sys
from collections import Counter

import pytest

from tests.support import CANARY, items


def refusal(code):
    return 400, json.dumps({"__type": code, "message": CANARY}).encode()


def actions(proxy):
    return Counter(seen.action for seen in proxy.seen)


@pytest.fixture
def ask(repo):
    repo.provider("source", "aws")
    return lambda *entries: repo.manifest("app", provider="source", secrets=list(entries))


def test_text_json_and_binary_secrets_by_name_or_arn(repo, aws, ask):
    create = aws("secretsmanager").create_secret
    create(Name="text", SecretString="[1, 2]\n")
    create(Name="binary", SecretBinary=b"\x00\xff\n")
    arn = create(Name="json", SecretString='{"port": 5432, "tls": {"on": true}}')["ARN"]
    ask(
        {"uri": "secretsmanager://text", "items": items(value="text")},
        {"uri": "secretsmanager://binary", "items": items(value="binary")},
        {"uri": f"secretsmanager://{arn}", "all": True},
    )
    assert repo.data() == {
        "text": b"[1, 2]\n",
        "binary": b"\x00\xff\n",
        "port": b"5432",
        "tls": b'{"on":true}',
    }


@pytest.mark.parametrize("denied", [False, True])
def test_reads_are_batched_or_single_where_batches_are_denied(repo, aws, aws_proxy, ask, denied):
    numbers = [str(number) for number in range(25)]
    secrets, parameters = aws("secretsmanager"), aws("ssm")
    for n in numbers:
        secrets.create_secret(Name=f"s{n}", SecretString=n)
        parameters.put_parameter(Name=f"/app/p{n}", Value=n, Type="SecureString")
    ask(
        *({"uri": f"secretsmanager://s{n}", "items": items(value=f"s{n}")} for n in numbers),
        {"uri": "ssm://app", "items": items(*(f"p{n}" for n in numbers))},
    )
    batches = {"BatchGetSecretValue": 2, "GetParameters": 3}
    if denied:
        no = refusal("AccessDeniedException")
        aws_proxy.intercept = lambda seen: no if seen.action in batches else None

    assert repo.data() == {f"{kind}{n}": n.encode() for kind in "sp" for n in numbers}
    singles = {"GetSecretValue": 25, "GetParameter": 25} if denied else {}
    assert actions(aws_proxy) == batches | singles


def test_a_batch_reports_just_its_missing_secret(repo, aws, ask):
    aws("secretsmanager").create_secret(Name="here", SecretString=CANARY)
    ask(*({"uri": f"secretsmanager://{name}", "all": True} for name in ("here", "gone")))
    text = repo.errors("build")
    assert text.count("error:") == 1
    assert 'the AWS secret "gone" does not exist' in text


def test_all_of_a_path_is_paged_and_nested_names_need_a_rename(repo, aws, aws_proxy, ask):
    client, names = aws("ssm"), [f"p{number}" for number in range(24)]
    for name in [*names, "db/password"]:
        client.put_parameter(Name=f"/app/{name}", Value=name, Type="SecureString")
    client.put_parameter(Name="/app-other/x", Value="x", Type="String")
    ask({"uri": "ssm:///app/", "all": True, "items": {"db/password": {"mapTo": "DB"}}})
    assert repo.data() == {name: name.encode() for name in names} | {"DB": b"db/password"}
    assert actions(aws_proxy) == {"GetParametersByPath": 3}

    ask({"uri": "ssm://app", "all": True})
    assert '"db/password" in the SSM path "/app" is not a valid Secret key' in repo.errors("build")


@pytest.mark.parametrize("uri", ["secretsmanager://app", "ssm://app"])
@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("AccessDeniedException", "is denied"),
        ("ExpiredTokenException", "AWS refused the credentials"),
        ("ThrottlingException", "AWS's rate limit is reached"),
    ],
)
def test_optional_forgives_no_refusal(repo, aws_proxy, ask, uri, code, message):
    aws_proxy.intercept = lambda _: refusal(code)
    ask({"uri": uri, "items": {key: {"mapTo": key, "optional": True} for key in "AB"}})
    assert message in repo.errors("build")


def test_region_profile_and_endpoint_come_from_the_file(repo, aws, moto_address, ask, monkeypatch):
    aws("secretsmanager", region_name="eu-west-1").create_secret(Name="app", SecretString="eu")
    ask({"uri": "secretsmanager://app", "all": True})
    for name in ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "DEFAULT_REGION", "ENDPOINT_URL"):
        monkeypatch.delenv(f"AWS_{name}")
    profile = "[ops]\naws_access_key_id = made-up\naws_secret_access_key = made-up\n"
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(repo.write("credentials", profile)))

    repo.provider("source", "aws", endpoint=moto_address)
    assert "no AWS region is set" in repo.errors("build")
    repo.provider("source", "aws", endpoint=moto_address, region="eu-west-1")
    assert "there are no usable AWS credentials" in repo.errors("build")
    repo.provider("source", "aws", endpoint=moto_address, region="eu-west-1", profile="ops")
    assert repo.data() == {"value": b"eu"}


@pytest.mark.parametrize(
    ("uri", "key", "message"),
    [
        ("s3://bucket/key", "A", "this is not an AWS uri"),
        ("secretsmanager://", "A", "this is not an AWS uri"),
        ("ssm://app", "/app/A", "is not an SSM parameter name"),
    ],
)
def test_check_refuses_a_bad_uri_or_key(repo, ask, uri, key, message):
    ask({"uri": uri, "items": {key: {"mapTo": "A"}}})
    assert message in repo.errors()


def test_a_missing_sdk_names_the_extra(repo, ask, monkeypatch):
    monkeypatch.setitem(sys.modules, "boto3", None)
    ask({"uri": "ssm://app", "all": True})
    assert "install tazuna-pulumi[aws]" in repo.errors("build")
