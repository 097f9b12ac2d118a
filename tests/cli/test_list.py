"""`list`."""

import json

import pytest

from tests.support import items, output

DB, MAIL = "vault://secret/db", "vault://secret/mail%20relay"


@pytest.fixture
def listed(repo):
    """The key, uri and field of each row of one GenesisSecret."""
    repo.provider("v", "vault")

    def run(*entries, **spec):
        repo.manifest("app", provider="v", secrets=list(entries), **spec)
        rows = json.loads(repo.run("list", "--format=json").out)
        return [(row["key"], row["uri"], row["field"]) for row in rows]

    return run


def test_json_has_every_environment_and_secret_in_order(repo, op):
    repo.spec = {"environments": {"staging": {}, "production": {}}}
    entry = {"uri": "op://h/{{ .Environment }}/db", "items": items(password="PW")}
    repo.manifest("db", provider="", secrets=[entry], outputs=[output("b"), output("a")])
    repo.manifest("ci", secrets=[{"all": True}], outputs=[])
    rows = json.loads(repo.run("list", "--format=json").out)
    assert list(rows[1].items()) == [
        ("environment", "production"),
        ("manifest", "db"),
        ("namespace", "default"),
        ("name", "a"),
        ("key", "PW"),
        ("provider", "default-op"),
        ("uri", "op://h/production/db"),
        ("field", "password"),
    ]
    assert [(row["environment"], row["name"], row["key"]) for row in rows] == [
        (environment, *rest)
        for environment in ("production", "staging")
        for rest in (("", "*"), ("a", "PW"), ("b", "PW"))
    ]
    assert len(json.loads(repo.run("list", "--format=json", "-e", "staging").out)) == 3
    assert op.calls() == []


def test_a_key_has_the_origin_that_wins(listed):
    first = {"uri": DB, "items": items("a", "b", "c")}
    second = {"uri": MAIL, "items": items("a") | {"b": {"mapTo": "b", "optional": True}}}
    assert listed(first, second | {"whole": "w"}, static={"c": "1"}) == [
        ("a", MAIL, "a"),
        ("b", DB, "b"),
        ("b", MAIL, "b"),
        ("c", "", ""),
        ("w", MAIL, "*"),
    ]


def test_a_derived_key_has_a_row_for_each_field_that_it_uses(repo, listed):
    hidden = {name: {"mapTo": name.upper(), "emit": False} for name in ("user", "pw", "flag", "x")}
    repo.write("config.tmpl", '{{ if .FLAG }}{{ index . "PW" | b64enc }}{{ end }}')
    assert listed(
        {"uri": DB, "items": hidden},
        templates={"url": "{{ .USER }}:{{ .PW }}@{{ .Environment }}", "text": "plain"},
        templateFiles={"config": "config.tmpl"},
        dockerRegistry={"server": "r", "usernameKey": "X", "passwordKey": "url"},
    ) == [
        *((".dockerconfigjson", DB, field) for field in ("pw", "user", "x")),
        *(("config", DB, field) for field in ("flag", "pw")),
        ("text", "", ""),
        *(("url", DB, field) for field in ("pw", "user")),
    ]


@pytest.mark.parametrize(
    ("selection", "template", "fields"),
    [
        ({}, "{{ .pw }}", ["pw"]),
        ({"match": "^db"}, "{{ .pw }}", [""]),
        ({"rename": [{"from": "(.*)", "to": "db_$1"}]}, "{{ .db_pw }}{{ .other }}", ["pw"]),
        ({"rename": [{"from": "-", "to": "_"}]}, "{{ .pw }}", ["*"]),
        ({}, "{{ toJson . }}", ["*"]),
    ],
)
def test_a_template_over_all(listed, selection, template, fields):
    rows = listed({"uri": DB, "all": {"emit": False, **selection}}, templates={"t": template})
    assert [field for _, _, field in rows] == fields


@pytest.mark.parametrize(
    ("text", "keys"), [("MAIL relay", ["b"]), ("token", ["a"]), ("v", ["a", "b"]), ("app", [])]
)
def test_uses_searches_provider_uri_and_field(repo, listed, text, keys):
    listed({"uri": DB, "items": items(token="a")}, {"uri": MAIL, "items": items("b")})
    rows = json.loads(repo.run("list", "--format=json", "--uses", text).out)
    assert [row["key"] for row in rows] == keys


def test_a_search_in_vain_points_at_the_entries_that_name_no_field(repo, listed):
    listed({"uri": DB, "all": True})
    assert "from 1 item without naming them" in repo.warnings("list", "--uses", "token")


def test_the_table_and_markdown_keep_odd_names_as_text(repo):
    repo.manifest("app", secrets=[{"items": {"a|`b`\n": {"mapTo": "_K_1"}}}])
    assert repo.run("list").out == (
        "ENVIRONMENT  MANIFEST  SECRET       KEY   PROVIDER  URI  FIELD\n"
        '-            app       default/app  _K_1  env       -    "a|`b`\\n"\n'
    )
    assert repo.run("list", "--format=markdown").out.splitlines()[1:] == [
        "| --- | --- | --- | --- | --- | --- | --- |",
        r'| - | app | default/app | \_K_1 | env | - | "a\|\`b\`\\n" |',
    ]


def test_broken_files_give_no_list(repo):
    repo.manifest("app", templates={"t": "{{ nope }}"})
    assert '"nope" is not supported' in repo.errors("list")
