"""Google's Secret Manager under the lock, and its expiry, against a stand-in."""

import pytest

from devtools.proxy import json_reply
from tests.providers.locks import (
    assert_gone,
    expiries,
    listed,
    lock,
    replace_in_lock,
    rotate_and_roll_back,
    succeed,
)
from tests.support import items

VIEWER = "grant roles/secretmanager.viewer"


@pytest.fixture
def ask(repo, gcp):
    def ask(**uris):
        entries = [{"uri": uri, "items": items(value=key)} for key, uri in uris.items()]
        repo.manifest("app", provider="source", secrets=entries)

    gcp.is_viewer = True
    gcp.add("db", b"old")
    repo.provider("source", "gcp", **gcp.settings)
    ask(A="gcp://db")
    return ask


def test_lock_and_rollback(repo, gcp, ask):
    rotate_and_roll_back(repo, "db", lambda: gcp.add("db", b"new"))


def test_an_alias_is_an_item_of_its_own_and_a_number_is_not_locked(repo, gcp, ask):
    gcp.add("db", b"second")
    gcp.secret("db").aliases["live"] = 1
    ask(
        A="gcp://db", B="gcp://db?version=latest", C="gcp://db?version=live", D="gcp://db?version=1"
    )
    assert lock(repo) == {"gcp://db": "2", "gcp://db?version=live": "1"}
    gcp.add("db", b"third")
    gcp.secret("db").aliases["live"] = 3
    assert repo.data() == {"A": b"second", "B": b"second", "C": b"old", "D": b"old"}
    lock(repo)
    succeed(repo, "rollback", "--uses", "gcp://db?version=live")
    assert listed(repo) == {"gcp://db": "3", "gcp://db?version=live": "2"}


def test_only_a_locked_item_needs_the_viewers_role(repo, gcp, ask):
    lock(repo)
    gcp.add("other", b"1")
    ask(A="gcp://db", B="gcp://other")
    gcp.api.seen.clear()
    repo.data()
    paths = sorted(seen.path.partition("/secrets/")[2] for seen in gcp.api.seen)
    assert paths == ["db/versions/1", "db/versions/1:access", "other/versions/latest:access"]
    gcp.is_viewer = False
    assert VIEWER in repo.one_error()
    (repo.folder / "tazuna.lock").unlink()
    assert repo.data() == {"A": b"old", "B": b"1"}
    assert VIEWER in repo.errors("lock")


def test_a_rollback_passes_over_what_is_disabled_or_destroyed(repo, gcp, ask):
    for _ in range(4):
        gcp.add("db", b"bad", enabled=False)
    gcp.secret("db").versions[2].state = "DESTROYED"
    succeed(repo, "rollback", "--uses", "db")
    assert repo.data() == {"A": b"old"}


def test_an_id_that_is_no_number_is_not_sent(repo, gcp, ask):
    lock(repo)
    replace_in_lock(repo, "gcp://db 1 ", "gcp://db latest ")
    gcp.api.seen.clear()
    assert_gone(repo, "gcp://db")
    assert gcp.api.seen == []


def test_a_reply_without_a_version_serves_only_a_run_without_the_lock(repo, gcp, ask):
    lock(repo)
    gcp.api.intercept = lambda _: json_reply(200, {"payload": {"data": "eA=="}})
    assert 'which version of "gcp://db" it serves' in repo.one_error()
    (repo.folder / "tazuna.lock").unlink()
    assert repo.data() == {"A": b"x"}


def test_the_expiry_date_and_a_denial_of_it(repo, gcp, ask):
    assert expiries(repo) == ({}, [])
    gcp.secret("db").expire_time = "2040-01-02T03:04:05.123456789Z"
    origin = 'the Google secret "db" of the project "shop"'
    assert expiries(repo) == ({origin: "2040-01-02T03:04:05.123456+00:00"}, [])
    gcp.is_viewer = False
    dates, (warning,) = expiries(repo)
    assert dates == {origin: None}
    assert warning.startswith(f"was not examined for an expiry date: access is denied; {VIEWER}")
