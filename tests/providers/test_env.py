"""The env provider."""

import os

import pytest

from tests.support import CANARY, items


def ask(repo, **entry):
    repo.provider("ci", "env")
    repo.manifest("app", provider="ci", secrets=[entry])


def test_bytes_that_are_not_utf8_are_kept(repo, monkeypatch):
    monkeypatch.setitem(os.environb, b"APP_KEY", b"\xff\xfe \r\n")
    ask(repo, items=items("APP_KEY"))
    assert repo.data() == {"APP_KEY": b"\xff\xfe \r\n"}


def test_all_takes_what_matches_but_nothing_of_pulumis(repo, monkeypatch):
    monkeypatch.setenv("APP_PASSPHRASE", CANARY)
    assert "PULUMI_CONFIG_PASSPHRASE" in os.environ
    ask(repo, all={"match": "_PASSPHRASE$", "rename": [{"from": "^APP_", "to": ""}]})
    assert repo.data() == {"PASSPHRASE": CANARY.encode()}


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"all": True}, '"all" needs "match"'),
        ({"all": {"keepEmpty": True}}, '"all" needs "match"'),
        ({"uri": "env://A", "items": items("A")}, 'takes no "uri"'),
    ],
)
def test_check_refuses(repo, entry, message):
    ask(repo, **entry)
    assert message in repo.errors()


@pytest.mark.parametrize(
    ("text", "doubt"),
    [("", "is empty"), ("$(db.password)", "holds a macro that was not replaced")],
)
def test_what_ci_systems_give_for_a_secret_that_is_not_set(repo, monkeypatch, text, doubt):
    monkeypatch.setenv("APP_KEY", text)
    ask(repo, items=items("APP_KEY"))
    errors, data = repo.doubted()
    assert doubt in errors
    assert data == {"APP_KEY": text.encode()}


def test_keep_empty_asks_for_empty_variables(repo, monkeypatch):
    monkeypatch.setenv("APP_KEY", "")
    ask(repo, all={"match": "^APP_KEY$", "keepEmpty": True})
    assert repo.data() == {"APP_KEY": b""}
