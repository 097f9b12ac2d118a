"""Dotted paths into JSON, in each source that stores it."""

import json

import pytest

from tests.support import CANARY, items

NESTED = {
    "db": {"port": 5432, "password": CANARY, "tls": {"on": True}, "a.b": "dotted", "none": None},
    "hosts": ["first", {"name": "second"}],
    "db.port": "literal",
}


def in_vault(use, document):
    mount = use("kv")(2)
    use("vault").secrets.kv.v2.create_or_update_secret("app", document, mount_point=mount)
    use("repo").provider("source", "vault")
    return {"uri": f"vault://{mount}/app"}


def in_secrets_manager(use, document=None, **content):
    content = content or {"SecretString": json.dumps(document)}
    use("aws")("secretsmanager").create_secret(Name="app", **content)
    use("repo").provider("source", "aws")
    return {"uri": "secretsmanager://app"}


def in_parameter_store(use, document):
    for key, node in document.items():
        text = node if isinstance(node, str) else json.dumps(node)
        use("aws")("ssm").put_parameter(Name=f"/app/{key}", Value=text, Type="SecureString")
    use("repo").provider("source", "aws")
    return {"uri": "ssm://app"}


def in_gcp(use, document):
    use("gcp").add("app", json.dumps(document).encode())
    use("repo").provider("source", "gcp", **use("gcp").settings)
    return {"uri": "gcp://app"}


def in_azure(use, document):
    use("azure").add("app", json.dumps(document))
    use("repo").provider("source", "azure", **use("azure").settings)
    return {"uri": "azure://app"}


@pytest.fixture(params=[in_vault, in_secrets_manager, in_parameter_store, in_gcp, in_azure])
def ask(request, repo):
    entry = request.param(request.getfixturevalue, NESTED)
    return lambda name="app", **more: repo.manifest(name, provider="source", secrets=[entry | more])


def test_a_key_may_be_a_path_and_a_literal_key_comes_first(repo, ask):
    ask(items=items("db.port", "db.password", "db.tls", "db.tls.on", "db.a.b", "hosts.1.name"))
    assert repo.data() == {
        "db.port": b"literal",
        "db.password": CANARY.encode(),
        "db.tls": b'{"on":true}',
        "db.tls.on": b"true",
        "db.a.b": b"dotted",
        "hosts.1.name": b"second",
    }


@pytest.mark.parametrize("key", ["db.pasword", "hosts.2", "hosts.-1", "hosts.01", "db.password.0"])
def test_a_path_that_leads_nowhere_is_an_absent_key(repo, ask, key):
    ask(items=items(key))
    assert f'error: "{key}" is not in the ' in repo.errors("build")
    ask(items=items("hosts.0") | {key: {"mapTo": "gone", "optional": True}})
    assert repo.data() == {"hosts.0": b"first"}


def test_the_nearest_path_is_suggested_unless_it_is_part_of_a_value(repo, request):
    stored = NESTED | {"text": json.dumps({CANARY: ""})}
    entry = in_vault(request.getfixturevalue, stored)
    wanted = items("db.pasword", f"text.{CANARY[:-1]}")
    repo.manifest("app", provider="source", secrets=[entry | {"items": wanted}])
    assert 'did you mean "db.password"' in repo.errors("build")


def test_a_null_is_named(repo, ask):
    ask(items=items("db.none"))
    errors = repo.errors("build")
    assert '"db.none" in the ' in errors
    assert "is null" in errors


def test_all_takes_no_path_that_another_manifest_names(repo, ask):
    ask(items=items("hosts.0"))
    ask("all", all=True)
    assert set(repo.secrets()["default/all"]["data"]) == set(NESTED)
    ask(items=items("hosts.0"), all=True)
    assert set(repo.secrets()["default/app"]["data"]) == {*NESTED, "hosts.0"}


@pytest.mark.parametrize(
    ("content", "key", "expected"),
    [
        ({"SecretString": '[1.10, {"a": "b"}]'}, "0", b"1.10"),
        ({"SecretString": '[1.10, {"a": "b"}]'}, "1.a", b"b"),
        ({"SecretString": '{"text": "{\\"a\\": 1}"}'}, "text.a", b"1"),
    ],
)
def test_paths_into_a_list_and_into_text_that_is_json(repo, request, content, key, expected):
    entry = in_secrets_manager(request.getfixturevalue, **content)
    repo.manifest("app", provider="source", secrets=[entry | {"items": items(key)}])
    assert repo.data() == {key: expected}


@pytest.mark.parametrize("content", [{"SecretString": " plain\n"}, {"SecretBinary": b"\xff\x00"}])
def test_whole_gives_a_secret_that_is_no_json_as_it_is_stored(repo, request, content):
    entry = in_secrets_manager(request.getfixturevalue, **content)
    repo.manifest("app", provider="source", secrets=[entry | {"whole": "it"}])
    assert repo.data() == {"it": content.get("SecretBinary", b" plain\n")}


BROKEN = [
    '{"a": "1",}',
    "{'a': '1'}",
    '{\n  "a": "1"\n',
    '{"a": 1 "b": 2}',
    "{a:1,b:2}",
    "{ a: 1 }",
]


@pytest.mark.parametrize("stored", BROKEN)
def test_broken_json_is_an_error_where_its_keys_are_asked_for(repo, request, stored):
    entry = in_secrets_manager(request.getfixturevalue, SecretString=stored)
    for asked in {"all": True}, {"items": {"a": {"mapTo": "a", "optional": True}}}:
        repo.manifest("app", provider="source", secrets=[entry | asked])
        assert "its JSON is broken" in repo.errors("build")
    asked = {"items": items("value"), "whole": "whole"}
    repo.manifest("app", provider="source", secrets=[entry | asked])
    assert repo.data() == {"value": stored.encode(), "whole": stored.encode()}


@pytest.mark.parametrize("stored", ['{x9"q:}7', "{ x9"])
def test_a_password_that_starts_with_a_brace_is_one_value(repo, request, stored):
    entry = in_secrets_manager(request.getfixturevalue, SecretString=stored)
    repo.manifest("app", provider="source", secrets=[entry | {"all": True}])
    assert repo.data() == {"value": stored.encode()}


def test_a_byte_order_mark_changes_no_key(repo, request):
    stored = '\ufeff{"a": "1"}'
    entry = in_secrets_manager(request.getfixturevalue, SecretString=stored)
    repo.manifest("app", provider="source", secrets=[entry | {"all": True, "whole": "whole"}])
    assert repo.data() == {"a": b"1", "whole": stored.encode()}


def test_whole_sorts_a_vault_secret_at_every_level(repo, request):
    entry = in_vault(request.getfixturevalue, {"z": {"b": None, "a": [1, "<é>"]}, "a": 2})
    repo.manifest("app", provider="source", secrets=[entry | {"whole": "it"}])
    assert repo.data() == {"it": '{"a":2,"z":{"a":[1,"<é>"],"b":null}}'.encode()}


def test_one_parameter_whole_by_version_and_by_arn(repo, aws):
    ssm = aws("ssm")
    for port in (1, 2):
        ssm.put_parameter(
            Name="/app/db", Value=f'{{"port": {port}}}', Type="String", Overwrite=True
        )
    arn = ssm.get_parameter(Name="/app/db")["Parameter"]["ARN"]
    repo.provider("aws", "aws")
    entries = [
        {"uri": "ssm://app/db", "whole": "whole"},
        {"uri": "ssm://app", "items": {"db.port:1": {"mapTo": "old"}}},
        {"uri": "ssm://", "items": {"/app/db.port": {"mapTo": "top"}}},
        {"uri": f"ssm://{arn}", "whole": "arn", "items": items("value.port")},
    ]
    repo.manifest("app", provider="aws", secrets=entries)
    text = b'{"port": 2}'
    assert repo.data() == {"whole": text, "old": b"1", "top": b"2", "arn": text, "value.port": b"2"}
