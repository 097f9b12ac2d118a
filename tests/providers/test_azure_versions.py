"""Key Vault under the lock, and its expiry, against a stand-in."""

import json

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


@pytest.fixture
def ask(repo, azure):
    def ask(**uris):
        entries = [{"uri": uri, "items": items(value=key)} for key, uri in uris.items()]
        repo.manifest("app", provider="source", secrets=entries)

    repo.provider("source", "azure", **azure.settings)
    ask(A="azure://db")
    return ask


def test_lock_and_rollback(repo, azure, ask):
    azure.add("db", "old")
    rotate_and_roll_back(repo, "db", lambda: azure.add("db", "new"))


def test_letter_case_changes_no_name_and_a_version_in_the_uri_wins(repo, azure, ask):
    first, second = azure.add("db", "first"), azure.add("db", "second")
    ask(A="azure://DB", B=f"azure://db?version={first}")
    assert lock(repo) == {"azure://db": second}
    azure.add("db", "third")
    azure.may_list = False
    ask(A="azure://Db", B=f"azure://db?version={first}")
    assert repo.data() == {"A": b"second", "B": b"first"}
    assert '"list" in an access policy' in repo.errors("rollback", "--uses", "azure://db")


def test_of_two_versions_of_one_second_the_served_one_is_the_newer(repo, azure, ask, monkeypatch):
    ids = iter("ab")
    monkeypatch.setattr("devtools.standins.azure.secrets.token_hex", lambda _: next(ids))
    azure.add("db", "old", created=1000)
    azure.add("db", "new", created=1000)
    succeed(repo, "rollback", "--uses", "db")
    assert listed(repo) == {"azure://db": "a"}


def test_a_link_to_the_next_page_leads_to_no_other_host(repo, azure, ask):
    def with_another_host(seen):
        status, body, *_ = azure.answer(seen)
        if "/versions?" not in seen.path or not (page := json.loads(body)).get("nextLink"):
            return None
        link = page["nextLink"].replace(azure.api.address, "https://elsewhere.invalid")
        return json_reply(status, page | {"nextLink": link})

    first, *_ = (azure.add("db", str(number)) for number in range(5))
    azure.api.intercept = with_another_host
    succeed(repo, "rollback", "--uses", "db", "--to", first)
    assert repo.data() == {"A": b"0"}
    assert sum("/versions?" in seen.path for seen in azure.api.seen) == 3


def test_an_id_of_another_form_is_not_sent(repo, azure, ask):
    version = azure.add("db", "old")
    lock(repo)
    replace_in_lock(repo, version, "../other")
    assert_gone(repo, "azure://db")
    assert not any("other" in seen.path for seen in azure.api.seen)


def test_a_reply_without_a_date_serves_only_a_run_without_the_lock(repo, azure, ask):
    azure.add("db", "old")
    lock(repo)
    azure.api.intercept = lambda _: json_reply(200, {"value": "x"})
    assert 'which version of "azure://db" it serves' in repo.one_error()
    (repo.folder / "tazuna.lock").unlink()
    assert repo.data() == {"A": b"x"}


def test_the_expiry_date_is_that_of_the_version_that_is_read(repo, azure, ask):
    azure.add("db", "old", exp=2208988800)
    lock(repo)
    azure.add("db", "new")
    assert expiries(repo) == ({'the Key Vault secret "db"': "2040-01-01T00:00:00+00:00"}, [])
    lock(repo)
    assert expiries(repo) == ({}, [])
