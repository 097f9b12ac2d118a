"""Against moto, a stand-in for AWS."""

import json
import sys
import threading
import time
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
def test_optional_forgives_no_refusal(repo, aws_proxy, ask, monkeypatch, uri, code, message):
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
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
        ("secretsmanager://app?version=1", "A", "?stage=<label> or ?versionId=<id>"),
        ("ssm://app/A:3", "A", "a parameter's version goes on its key"),
        ("ssm://app", "/app/A", "is not an SSM parameter name"),
        ("ssm://app", "A:1:2", "is not an SSM parameter name"),
        ("ssm://arn:aws:ssm:eu-west-1:123456789012:parameter/a", "A", 'the one key "value"'),
    ],
)
def test_check_refuses_a_bad_uri_or_key(repo, ask, uri, key, message):
    ask({"uri": uri, "items": {key: {"mapTo": "A"}}})
    assert message in repo.errors()


def test_a_missing_sdk_names_the_extra(repo, ask, monkeypatch):
    monkeypatch.setitem(sys.modules, "boto3", None)
    ask({"uri": "ssm://app", "all": True})
    assert "install tazuna-pulumi[aws]" in repo.errors("build")


def test_the_region_is_found_in_the_order_of_the_aws_cli(repo, aws, ask, monkeypatch):
    for region in ("eu-north-1", "eu-west-1", "us-east-1", "us-west-2"):
        aws("secretsmanager", region_name=region).create_secret(Name="app", SecretString=region)
    ask({"uri": "secretsmanager://app", "all": True})
    monkeypatch.setenv("AWS_CONFIG_FILE", str(repo.write("config", "[default]\nregion=us-west-2")))
    monkeypatch.setenv("AWS_REGION", "eu-west-1")
    repo.provider("source", "aws", region="eu-north-1")
    assert repo.data() == {"value": b"eu-north-1"}
    repo.provider("source", "aws")
    assert repo.data() == {"value": b"eu-west-1"}
    monkeypatch.setenv("AWS_REGION", "")
    assert repo.data() == {"value": b"us-east-1"}
    monkeypatch.delenv("AWS_DEFAULT_REGION")
    assert repo.data() == {"value": b"us-west-2"}


def test_an_arn_is_read_from_its_own_region(repo, aws, aws_proxy, ask, monkeypatch):
    entries = {}
    for region in ("us-east-1", "eu-west-1"):
        for name in ("a", "b"):
            key = f"{name}.{region}"
            created = aws("secretsmanager", region_name=region).create_secret(
                Name=name, SecretString=key
            )
            entries[key] = {"uri": f"secretsmanager://{created['ARN']}", "items": items(value=key)}
    ask(*entries.values(), {"uri": "secretsmanager://a", "all": True})
    expected = {key: key.encode() for key in entries}
    assert repo.data() == expected | {"value": b"a.us-east-1"}
    assert actions(aws_proxy) == {"BatchGetSecretValue": 2, "GetSecretValue": 1}
    monkeypatch.delenv("AWS_DEFAULT_REGION")
    ask(*entries.values())
    assert repo.data() == expected


def test_older_versions_of_a_secret(repo, aws, ask):
    client = aws("secretsmanager")
    first = client.create_secret(Name="app", SecretString="1")["VersionId"]
    for text in "23":
        client.put_secret_value(SecretId="app", SecretString=text)
    queries = {"first": f"?versionId={first}", "previous": "?stage=AWSPREVIOUS", "now": ""}
    ask(*({"uri": f"secretsmanager://app{q}", "items": items(value=k)} for k, q in queries.items()))
    assert repo.data() == {"first": b"1", "previous": b"2", "now": b"3"}
    ask({"uri": "secretsmanager://app?stage=no%20such", "all": True})
    assert 'the AWS secret "app" (version "no such") does not exist' in repo.errors("build")


@pytest.mark.parametrize("everything", [False, True])
def test_older_versions_of_a_parameter(repo, aws, ask, everything):
    client = aws("ssm")
    for text in "123":
        client.put_parameter(Name="/app/db", Value=text, Type="SecureString", Overwrite=True)
    client.label_parameter_version(Name="/app/db", ParameterVersion=2, Labels=["stable"])
    keys = items("db", **{"db:1": "first", "db:stable": "stable"})
    ask({"uri": "ssm://app", "items": keys, "all": everything})
    assert repo.data() == {"first": b"1", "stable": b"2", "db": b"3"}
    ask({"uri": "ssm://app", "items": items(**{"db:9": "A"}), "all": everything})
    assert '"db:9" is not in the SSM path "/app"' in repo.errors("build")


def test_all_takes_no_version_that_another_entry_names(repo, aws, ask):
    aws("ssm").put_parameter(Name="/app/db", Value="1", Type="String")
    ask({"uri": "ssm://app", "all": True}, {"uri": "ssm://app", "items": items(**{"db:1": "A"})})
    assert repo.data() == {"db": b"1", "A": b"1"}


@pytest.mark.parametrize("uri", ["ssm://", "ssm:///"])
def test_top_level_parameters_in_either_spelling(repo, aws, ask, uri):
    for name in ("bare", "/slashed", "/app/deep"):
        aws("ssm").put_parameter(Name=name, Value=name, Type="SecureString")
    keys = {"bare": "bare", "slashed": "/slashed", "app/deep": "/app/deep", "bare:1": "bare"}
    keys |= {f"/{key}": text for key, text in keys.items()}
    ask({"uri": uri, "items": {key: {"mapTo": f"k{n}"} for n, key in enumerate(keys)}})
    assert list(repo.data().values()) == [text.encode() for text in keys.values()]
    ask({"uri": uri, "items": items("slashd")})
    assert 'is not in the SSM path "/" (provider source)\n  did you mean' in repo.errors("build")
    ask({"uri": uri, "all": True})
    assert repo.data().items() >= {("slashed", b"/slashed")}
    ask({"uri": "ssm://bare", "all": True})
    assert "for a top-level parameter, the uri is ssm://" in repo.errors("build")


def test_a_parameter_by_its_arn(repo, aws, ask):
    client = aws("ssm", region_name="eu-west-1")
    for text in "12":
        client.put_parameter(Name="/app/db", Value=text, Type="SecureString", Overwrite=True)
    arn = client.get_parameter(Name="/app/db")["Parameter"]["ARN"]
    ask(
        {"uri": f"ssm://{arn}", "all": True},
        {"uri": f"ssm://{arn}:1", "items": items(value="old")},
        {"uri": "ssm://", "items": items(**{arn: "key"})},
    )
    assert repo.data() == {"value": b"2", "old": b"1", "key": b"2"}
    ask({"uri": f"ssm://{arn}-gone", "items": {"value": {"mapTo": "A", "optional": True}}})
    assert f'the SSM parameter "{arn}-gone" does not exist' in repo.errors("build")


@pytest.mark.parametrize("batches", [True, False], ids=["in batches", "singly"])
def test_500_parameters_arrive_at_40_calls_a_second(
    repo, aws, aws_proxy, ask, monkeypatch, batches
):
    monkeypatch.setattr("botocore.endpoint.time", time)
    names, lock = [f"p{number}" for number in range(500)], threading.Lock()
    client = aws("ssm")
    for name in names:
        client.put_parameter(Name=f"/app/{name}", Value=name, Type="String")
    # A token bucket that others have emptied, as the time when its next token is due.
    due, refused = [], []

    def quota(seen):
        with lock:
            now = time.monotonic()
            due[:] = due or [now + 0.1]
            if now < due[0]:
                refused.append(seen)
                return refusal("ThrottlingException")
            due[0] = max(due[0], now - 1) + 1 / 40
        return None if batches or seen.action == "GetParameter" else refusal("AccessDenied")

    aws_proxy.intercept = quota
    ask({"uri": "ssm://app", "items": items(*names)})
    assert repo.data() == {name: name.encode() for name in names}
    assert refused


@pytest.mark.parametrize(
    ("variables", "profile", "tries"),
    [
        ({}, "", 6),
        ({"AWS_MAX_ATTEMPTS": "9"}, "", 9),
        ({}, "max_attempts = 2", 2),
        # Only the other modes take this error for a passing one.
        ({"AWS_RETRY_MODE": "legacy"}, "", 1),
        ({}, "retry_mode = legacy", 1),
    ],
)
def test_the_users_retry_settings_win(repo, aws_proxy, ask, monkeypatch, variables, profile, tries):
    variables = variables | {"AWS_CONFIG_FILE": str(repo.write("config", f"[default]\n{profile}"))}
    for name, text in variables.items():
        monkeypatch.setenv(name, text)
    aws_proxy.intercept = lambda _: refusal("RequestTimeout")
    ask({"uri": "secretsmanager://app", "all": True})
    assert "RequestTimeout" in repo.errors("build")
    assert len(aws_proxy.seen) == tries


@pytest.mark.parametrize("name", ["AWS_MAX_ATTEMPTS", "AWS_RETRY_MODE", "AWS_REGION"])
def test_a_bad_setting_is_named_and_not_shown(repo, aws, ask, monkeypatch, name):
    monkeypatch.setenv(name, f"{CANARY} ?")
    ask({"uri": "secretsmanager://app", "all": True})
    assert "a setting for AWS is not valid" in repo.errors("build")


def test_the_time_limit_holds_for_a_reply_that_trickles_in(repo, aws_proxy, ask, monkeypatch):
    aws_proxy.trickle = 0.2
    monkeypatch.setenv("TAZUNA_PULUMI_TIMEOUT", "2")
    ask({"uri": "secretsmanager://app", "all": True})
    assert "did not answer within 2 s" in repo.errors("build")
    aws_proxy.trickle = 0


def test_a_credential_process_that_waits_ends_at_the_time_limit(repo, aws, ask, monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    config = repo.write("config", "[default]\ncredential_process = sleep 5")
    monkeypatch.setenv("AWS_CONFIG_FILE", str(config))
    monkeypatch.setenv("TAZUNA_PULUMI_TIMEOUT", "0.5")
    ask({"uri": "secretsmanager://app", "all": True})
    assert "AWS's sign-in did not answer within 0.5 s" in repo.errors("build")
