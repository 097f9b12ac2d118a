"""`all` as an object, and `whole`."""

import json

import jsonschema
import pulumi
import pytest

from tazuna_pulumi import TazunaSecrets
from tests.mocks import run
from tests.support import CANARY, items

FILE = f"DB_USER=app\nDB_PASSWORD={CANARY}\nMY_DB=x\nEMPTY=\nodd/name=1\n"


@pytest.fixture
def take(repo):
    repo.write("secrets.env", FILE)
    return lambda templates=None, **entry: repo.manifest(
        "app", secrets=[entry], templates=templates
    )


def renames(*pairs):
    return [{"from": pattern, "to": replacement} for pattern, replacement in pairs]


@pytest.mark.parametrize(
    ("selection", "keys"),
    [
        ({"match": "DB"}, {"DB_USER", "DB_PASSWORD", "MY_DB"}),
        ({"match": "^DB_", "rename": renames(("^DB_", ""))}, {"USER", "PASSWORD"}),
        ({"match": "Y", "keepEmpty": True}, {"MY_DB", "EMPTY"}),
        ({"match": "/", "rename": renames(("/", "-"), ("-n", "_N"))}, {"odd_Name"}),
    ],
)
def test_all_matches_the_sources_names_and_then_renames(repo, take, selection, keys):
    take(all=selection)
    assert repo.warnings("build").count("warning") == 0
    assert set(repo.data()) == keys


@pytest.mark.parametrize(
    ("pattern", "replacement", "key"),
    [  # As Go 1.26's ReplaceAllString gives them.
        ("(.*)", "DB_$1", "DB_MY_DB"),
        (".*", "one", "one"),
        ("Y*", "-", "-M-_-D-B-"),
        ("(?P<a>.+)_(.+)", "${2}_$a.$0", "DB_MY.MY_DB"),
        ("(x)?_", "${1}.", "MY.DB"),
    ],
)
def test_rename_replaces_as_go_does(repo, take, pattern, replacement, key):
    take(all={"match": "^MY", "rename": renames((pattern, replacement))})
    assert repo.data() == {key: b"x"}


def test_a_reference_to_no_group_is_an_error(repo, take):
    take(all={"match": "^MY", "rename": renames(("(MY)", "$1_x"))})
    assert '"$1_x" is no group of "from"\n  write ${1}_x' in repo.errors()


def test_a_misspelt_name_under_hide_lets_no_value_through(repo, take):
    take(all={"match": "^DB_", "hide": ["DB_PASWORD"]})
    errors = repo.errors("build")
    assert '"hide" names "DB_PASWORD", which is not a key' in errors
    assert 'did you mean "DB_PASSWORD"' in errors


def test_a_template_is_told_that_all_left_out_an_empty_field(repo, take):
    take({"A": "{{ .EMPTY }}"}, all={"match": "^[A-Z]"})
    assert '"EMPTY" is empty in secrets.env, so "all" leaves it out' in repo.errors("build")
    take({"A": '{{ index . "EMPTY" | default "d" }}'}, all={"match": "^[A-Z]"})
    assert repo.data()["A"] == b"d"


def test_all_can_feed_only_templates(repo, take):
    take({"URL": "{{ .DB_USER }}:{{ .DB_PASSWORD }}"}, all={"emit": False}, items=items("MY_DB"))
    assert repo.data() == {"URL": f"app:{CANARY}".encode(), "MY_DB": b"x"}


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({}, '"DB_USER" and "DB_PASSWORD" both become "X"'),
        ({"items": items(DB_PASSWORD="X")}, '"DB_PASSWORD" and "DB_USER" both become "X"'),
        ({"whole": "X"}, '"whole" and "DB_USER" both become "X"'),
    ],
)
def test_names_that_collide_are_an_error(repo, take, more, message):
    take(all={"match": "^DB_", "rename": renames((".+", "X"))}, **more)
    assert message in repo.errors("build")


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"all": {"match": "("}}, '9:14: error: "(" is not a supported regular expression'),
        ({"all": {"rename": [{"from": "a"}]}}, '"to" is required'),
        ({"all": "DB_"}, '"all" must be true or false, or a mapping'),
        ({"whole": True}, '"whole" must be the key that the item gets in the Secret'),
        ({"whole": "a/b"}, '"a/b" is not a valid Secret key'),
        ({"whole": "A", "items": items(MY_DB="A")}, '"MY_DB" and "whole" both map to "A"'),
    ],
)
def test_check_finds_mistakes(repo, take, entry, message):
    take(**entry)
    assert message in repo.errors()


def test_a_match_that_finds_nothing_is_in_doubt(repo, take):
    take(all={"match": "^db_"})
    errors, data = repo.doubted()
    assert '"all" finds no field with a value that matches' in errors
    assert data == {}


def test_a_pattern_that_runs_away_is_stopped(repo, take, monkeypatch):
    monkeypatch.setattr("tazuna_pulumi.gocompat.patterns.SECONDS", 0.01)
    repo.write("secrets.env", f"{'a' * 99}_=1\n")
    take(all={"match": "^(a|aa)+$"})
    assert "takes too long" in repo.errors("build")
    take(all={"rename": renames(*[("", "xxxxxxxxxx")] * 9)})
    assert "a name to rename has over 4096 characters" in repo.errors("build")


def test_whole_may_be_hidden_or_decoded(repo, take, op):
    take({"OUT": "{{ .FILE | upper }}"}, whole={"mapTo": "FILE", "emit": False})
    assert repo.data() == {"OUT": FILE.upper().encode()}
    op.item("key", files={"key.txt": b"AP8=\n"}, category="DOCUMENT")
    take(provider="default-op", uri="op://h/prod/key", whole={"mapTo": "K", "decode": "base64"})
    assert repo.data() == {"K": b"\x00\xff"}


def test_whole_waits_for_every_input(repo, take):
    repo.provider("stack", "pulumi")
    take(provider="stack", whole="it")

    def program():
        inputs = {"stack": {"z": pulumi.Output.secret(5432.0), "a": {"c": True, "b": "text"}}}
        return {"it": TazunaSecrets("app", inputs=inputs).values["app"]["it"]}

    assert run(program)[0] == {"it": ('{"a":{"b":"text","c":true},"z":5432}', "secret")}


def test_the_schema_takes_each_form(repo):
    validator = jsonschema.Draft202012Validator(json.loads(repo.run("schema", "genesissecret").out))

    def takes(**entry):
        return validator.is_valid({"spec": {"secrets": [entry], "outputs": []}})

    assert takes(all=True, whole="a")
    assert takes(all=None, whole=None)
    assert takes(all={"match": "a", "rename": renames(("a", "b"))}, whole={"mapTo": "a"})
    assert not takes(all={"matches": "a"})
    assert not takes(whole=["a"])


def test_all_can_sanitize_decode_and_hide(repo, take):
    repo.write("secrets.env", "a/b=MQ==\nc=Mg==\n")
    take({"c": "<{{ .c }}>"}, all={"sanitize": True, "decode": "base64", "hide": ["c"]})
    assert repo.data() == {"a_b": b"1", "c": b"<2>"}
    repo.write("secrets.env", "a/b=1\na_b=2\n")
    take(all={"sanitize": True})
    assert '"a/b" and "a_b" both become "a_b"' in repo.errors("build")
