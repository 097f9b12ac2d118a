"""Converted ExternalSecrets give the bytes that the operator reads from each kind of store."""

import json

import pytest

from tests.onboarding.external_secrets import (
    convert,
    datum,
    external_secret,
    extract,
    point_at,
    store,
)
from tests.support import CANARY

# As it is stored, with its spaces, its order and its numbers' spelling.
JSON = (
    f'{{"user": "app", "password": "{CANARY}", "api key": "k", "größe": "L", "empty": "",\n'
    ' "none": null, "price": 1.50, "big": 12345678901234567890, "tiny": 1e-7, "on": true,\n'
    ' "tls.crt": "pem\\n", "db": {"z": "<&>\\u2028", "hosts": ["a", "b"], "load": 2.50}}'
)
DB = '{"z": "<&>\\u2028", "hosts": ["a", "b"], "load": 2.50}'
GO_DB = '{"hosts":["a","b"],"load":%s,"z":"\\u003c\\u0026\\u003e\\u2028"}'
NAMED = ("password", "none", "price", "big", "tiny", "on", "db", "db.hosts.1", "db.load", "tls.crt")
BY_NAME = {
    "password": CANARY,
    "none": "",
    "big": "12345678901234567890",
    "on": "true",
    "db.hosts.1": "b",
    "db.load": "2.5",
    "tls.crt": "pem\n",
}
# With the one name left out that is no key of a Secret, even to the operator.
PLAIN = JSON.replace('"größe": "L", ', "")
EXTRACTED = {"user": "app", "password": CANARY, "api_key": "k", "empty": "", "none": ""}
EXTRACTED |= {"on": "true", "tls.crt": "pem\n"}


def test_vault_properties(converted, in_vault):
    data = converted({"vault": in_vault(1, app=JSON)}, *(datum(n, "app", n) for n in NAMED))
    assert data == BY_NAME | {"price": "1.50", "tiny": "1e-7", "db": GO_DB % "2.50"}


def test_vault_extract(converted, in_vault):
    numbers = {"price": "1.5", "big": "12345678901234567000", "tiny": "0.0000001"}
    data = converted({"vault": in_vault(1, app=PLAIN)}, extract("app"))
    assert data == EXTRACTED | numbers | {"db": GO_DB % "2.5"}


def test_vault_without_a_property(converted, in_vault):
    settings = in_vault(app='{"b": "<é>", "a": {"y": 1, "x": null}}')
    data = converted({"vault": settings}, datum("true", "app"), datum("again", "app"))
    assert data == dict.fromkeys(("true", "again"), '{"a":{"x":null,"y":1},"b":"\\u003cé\\u003e"}')


@pytest.mark.parametrize("with_path", [True, False])
def test_vault_paths_and_versions(converted, in_vault, vault, with_path):
    settings = in_vault(**{"team/a b": '{"k": "old"}'})
    mount = settings["path"]
    vault.secrets.kv.v2.create_or_update_secret("team/a b", {"k": "new"}, mount_point=mount)
    keys = [f"{mount}/team/a b", f"{mount}/data/team/a b", *["team/a b", "/team/a b"] * with_path]
    entries = [datum(f"k{number}", key, "k") for number, key in enumerate(keys)]
    if not with_path:
        del settings["path"]
    data = converted({"vault": settings}, *entries, datum("old", keys[0], "k", version="1"))
    assert data == {f"k{number}": "new" for number in range(len(keys))} | {"old": "old"}


def test_vault_extract_with_a_property(converted, in_vault):
    stored = {"a": {"b": {"n": 1.50, "o": {"z": "<", "a": 1}}}, "text": '{"k": "v", "none": null}'}
    entries = [extract("app", property=name) for name in ("a.b", "text")]
    data = converted({"vault": in_vault(app=json.dumps(stored))}, *entries)
    assert data == {"n": "1.5", "o": '{"a":1,"z":"\\u003c"}', "k": "v", "none": ""}


@pytest.mark.parametrize("version", [1, 2])
def test_vault_find(converted, in_vault, vault, version):
    names = ("team/db", "team/deep/db", "team/gone-db", "team/mail", "other/db")
    settings = in_vault(version, **{name: json.dumps({"z": "<", "at": name}) for name in names})
    vault.delete(f"{settings['path']}/{'data/' * (version == 2)}team/gone-db")
    renamed = {"find": {"name": {"regexp": "^o"}}, "rewrite": extract("", (".*/", ""))["rewrite"]}
    entries = [{"find": {"path": "team", "name": {"regexp": "^team/.*db$"}}}, renamed]
    found = {"team_db": "team/db", "team_deep_db": "team/deep/db", "db": "other/db"}
    expected = {key: f'{{"at":"{name}","z":"\\u003c"}}' for key, name in found.items()}
    assert converted({"vault": settings}, *entries) == expected


def test_a_v1_store_on_a_kv2_mount(converted, in_vault, vault):
    settings = in_vault(app='{"k": "old"}') | {"version": "v1"}
    vault.secrets.kv.v2.create_or_update_secret("app", {"k": "new"}, mount_point=settings["path"])
    entries = [
        extract("data/app", property="data"),
        datum("old", "data/app", "data.k", version="1"),
        datum("version", "data/app", "metadata.version"),
        datum("current", "metadata/app", "current_version"),
    ]
    expected = {"k": "new", "old": "old", "version": "2", "current": "2"}
    assert converted({"vault": settings}, *entries) == expected


def test_a_kv1_folder_that_is_called_data(converted, in_vault):
    settings = in_vault(1, **{"data/app": '{"k": "v"}'})
    assert converted({"vault": settings}, extract("data/app")) == {"k": "v"}


@pytest.fixture(params=["SecretsManager", "ParameterStore", "gcpsm", "azurekv"])
def cloud(request):
    """A function that stores text and gives its version, a store, and its provider's settings."""
    kind = request.param
    source = request.getfixturevalue({"gcpsm": "gcp", "azurekv": "azure"}.get(kind, "aws"))
    if kind == "gcpsm":
        counts = iter(range(1, 9))

        def add(name, text):
            source.add(name, text.encode())
            return str(next(counts))

        return add, {kind: {"projectID": "shop"}}, source.settings
    if kind == "azurekv":
        return source.add, {kind: {"vaultUrl": source.settings["vaultUrl"]}}, {}

    def put(name, text):
        if kind == "ParameterStore":
            given = {"Name": f"/team/{name}", "Value": text, "Type": "SecureString"}
            return str(source("ssm").put_parameter(**given, Overwrite=True)["Version"])
        client, name = source("secretsmanager"), f"/team/{name}"
        if not client.list_secrets()["SecretList"]:
            client.create_secret(Name=name)
        return "uuid/" + client.put_secret_value(SecretId=name, SecretString=text)["VersionId"]

    return put, {"aws": {"service": kind, "region": "us-east-1", "prefix": "/team/"}}, {}


def test_cloud_properties_and_versions(converted, cloud):
    put, provider, block = cloud
    first = put("app", "plain\n")
    put("app", JSON)
    entries = [datum("whole", "app"), datum("old", "app", version=first)]
    entries += [datum("escaped", "app", r"tls\.crt"), *(datum(n, "app", n) for n in NAMED)]
    more = {"whole": JSON, "old": "plain\n", "escaped": "pem\n", "db": DB}
    expected = BY_NAME | more | {"price": "1.5", "tiny": "0.0000001"}
    assert converted(provider, *entries, block=block) == expected


def test_cloud_extract(converted, cloud):
    put, provider, block = cloud
    put("app", PLAIN)
    stored = {"price": "1.50", "big": "12345678901234567890", "tiny": "1e-7", "db": DB}
    assert converted(provider, extract("app"), block=block) == EXTRACTED | stored


def test_cloud_extract_with_a_property(converted, cloud):
    put, provider, block = cloud
    put("app", json.dumps({"a b": {"db": {"n": 1.0, "none": None}}, "text": '{"k": {"x": 1}}'}))
    entries = [extract("app", property="a b.db"), extract("app", property="text")]
    assert converted(provider, *entries, block=block) == {"n": "1.0", "none": "", "k": '{"x": 1}'}


def test_cloud_json_that_is_not_valid(converted, cloud, repo):
    put, provider, block = cloud
    put("app", '{"a": "two\nlines" // why\n "b": {"c": [1.50,],}, "d": "x",}\ntrailing')
    entries = [datum(name, "app", name) for name in ("a", "b.c.0", "d")]
    if "gcpsm" in provider:
        convert(repo, store(provider), external_secret(*entries))
        point_at(repo, block)
        assert "its JSON is broken" in repo.errors("build")
    else:
        expected = {"a": "two\nlines", "b.c.0": "1.5", "d": "x"}
        assert converted(provider, *entries, block=block) == expected


@pytest.mark.parametrize(
    ("stored", "operators"),
    [
        ('{"k": "pass"word"}', b"pass"),
        (r'{"k": "C:\users"}', None),
        (r'{"k": "pass\word"}', b"pass"),
        ('{"k": True, "other": "x"}', b"other"),
        ('{\n// "k": "old",\n"k": "new"}', b"old"),
        ('{"k": 1x}', None),
    ],
)
def test_a_value_that_the_operator_misreads_is_in_doubt(repo, live, monkeypatch, stored, operators):
    monkeypatch.setenv("KUBECONFIG", str(live.cluster.kubeconfig))
    live.create("source", {"json": stored})
    provider = {"kubernetes": {"remoteNamespace": live.name}}
    convert(repo, store(provider), external_secret(datum("k", "source", "json.k")))
    if operators is None:
        assert "is no valid value of JSON" in repo.errors("build")
    else:
        errors, data = repo.doubted("genesissecrets/shop/app")
        assert ("JSON that is broken there" in errors, data) == (True, {"k": operators})


def test_a_property_that_cannot_be_extracted(repo, live, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(live.cluster.kubeconfig))
    live.create("source", {"text": CANARY})
    entries = [extract("source", property=name) for name in ("text", "absent")]
    convert(repo, store({"kubernetes": {"remoteNamespace": live.name}}), external_secret(*entries))
    errors = repo.errors("build")
    assert 'has no JSON object in the property "text"' in errors
    assert 'has no property "absent"' in errors
    point_at(repo, {"dialect": ""})
    assert 'needs "dialect: external-secrets"' in repo.errors("check")


def test_kubernetes_extract_with_a_property(converted, live, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(live.cluster.kubeconfig))
    live.create("source", {"a.json": '{"text": "<a>", "n": 1.50, "o": {"z": 1, "a": null}}'})
    provider = {"kubernetes": {"remoteNamespace": live.name}}
    expected = {"text": '"<a>"', "n": "1.5", "o": '{"a":null,"z":1}'}
    assert converted(provider, extract("source", property="a.json")) == expected


def test_a_path_or_a_name_with_dots(converted, cloud):
    put, provider, block = cloud
    put("app", '{"a.b": "name", "a": {"b": "path"}}')
    first = "path" if "azurekv" in provider else "name"
    assert converted(provider, datum("k", "app", "a.b"), block=block) == {"k": first}


def test_what_is_no_object_cannot_be_extracted(repo, aws):
    aws("secretsmanager").create_secret(Name="app", SecretString=CANARY)
    provider = {"aws": {"service": "SecretsManager", "region": "us-east-1"}}
    convert(repo, store(provider), external_secret(extract("app"), extract("absent")))
    errors = repo.errors("build")
    assert 'the AWS secret "app" is no JSON object' in errors
    assert '"absent" does not exist' in errors


def test_kubernetes(converted, live, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(live.cluster.kubeconfig))
    live.create("source", {"tls.crt": "<\u2028>", "json": '{"a": [1.50, {"b": 1}]}', "empty": ""})
    entries = [datum(key, "source", key) for key in ("json.a.0", "json.a.1")]
    provider = {"kubernetes": {"remoteNamespace": live.name}}
    assert converted(provider, extract("source"), *entries, datum("whole", "source")) == {
        "tls.crt": "<\u2028>",
        "json": '{"a": [1.50, {"b": 1}]}',
        "empty": "",
        "json.a.0": "1.5",
        "json.a.1": '{"b": 1}',
        "whole": '{"empty":"","json":"{\\"a\\": [1.50, {\\"b\\": 1}]}","tls.crt":"<\\u2028>"}',
    }


FIELDS = [
    {"id": "password", "label": "password", "value": CANARY},
    {"id": "x1", "label": "api key", "value": "k", "section": {"id": "s", "label": "Live"}},
    {"id": "notesPlain", "label": "notesPlain"},
    {"id": "nameless", "value": "unseen"},
]
FILES = {"a.bin": b"\xff\0", "b.txt": b"b"}


def test_onepassword_connect(converted, connect):
    connect.add("Web/App", {}, fields=FIELDS, files=FILES)
    connect.add("Keys", {"notesPlain": ""}, files=FILES, category="DOCUMENT")
    provider = {"onepassword": {"connectHost": connect.api.address, "vaults": {"prod": 1}}}
    entries = [
        extract("Web/App"),
        extract("Keys", ("^", "doc-")),
        extract("Web/App", (".+", "only"), property="api key"),
        datum("default", "Web/App"),
        datum("field", "Web/App", "field/api key"),
        datum("file", "Web/App", "file/b.txt"),
        datum("first", "Keys"),
        datum("second", "Keys", "b.txt"),
    ]
    assert converted(provider, *entries) == {
        **dict.fromkeys(("password", "default"), CANARY),
        **dict.fromkeys(("api_key", "only", "field"), "k"),
        **dict.fromkeys(("doc-a.bin", "first"), "\\xff\0"),
        **dict.fromkeys(("doc-b.txt", "file", "second"), "b"),
        "notesPlain": "",
    }


def test_a_onepassword_prefix_says_whether_a_field_or_a_file_is_meant(converted, connect):
    for title, category in ("Login", "LOGIN"), ("Keys", "DOCUMENT"):
        fields = {"x": f"field of {title}", "password": "default"}
        connect.add(title, fields, files={"x": f"file of {title}".encode()}, category=category)
    provider = {"onepassword": {"connectHost": connect.api.address, "vaults": {"prod": 1}}}
    entries = [
        *(datum(f"{t}-{k}", t, f"{k}/x") for t in ("Login", "Keys") for k in ("field", "file")),
        datum("plain-Login", "Login", "x"),
        datum("plain-Keys", "Keys", "x"),
        datum("default", "Keys", "field/"),
        extract("Keys", property="field/x"),
        extract("Login", ("x", "renamed"), property="file/x"),
    ]
    assert converted(provider, *entries) == {
        **dict.fromkeys(("Login-field", "plain-Login"), "field of Login"),
        **dict.fromkeys(("Login-file", "renamed"), "file of Login"),
        **dict.fromkeys(("Keys-field", "x"), "field of Keys"),
        **dict.fromkeys(("Keys-file", "plain-Keys"), "file of Keys"),
        "default": "default",
    }


def test_odd_values_stop_the_run_and_then_arrive_verbatim_under_names_like_our_variables(repo, op):
    op.item("app", {"Environment": "op://a/b/c", "Vars": "$(macro)"})
    template = {"data": {"both": "{{ .Environment }} {{ .Vars | upper }}"}}
    secret = external_secret(extract("app"), template=template)
    assert convert(repo, store({"onepasswordSDK": {"vault": "prod"}}), secret).code == 0
    errors, data = repo.doubted("genesissecrets/shop/app")
    assert "a 1Password reference" in errors
    assert data == {"both": b"op://a/b/c $(MACRO)"}


def test_onepassword_sdk(converted, op):
    op.item("app", fields=FIELDS)
    entries = [
        extract("app"),
        datum("a", "app/password"),
        datum("b", "/app/Live/api key", "unused"),
    ]
    expected = {"password": CANARY, "api_key": "k", "a": CANARY, "b": "k"}
    assert converted({"onepasswordSDK": {"vault": "prod"}}, *entries) == expected
