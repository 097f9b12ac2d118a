"""1Password under the lock, against the stand-ins for `op` and Connect."""

import pytest

from tests.providers.locks import assert_gone, lock, succeed
from tests.support import items

ITEM = "op://host/prod/my app"
FIRST, SECOND = "2026-03-01T12:00:00Z", "2026-03-02T12:00:00Z"


@pytest.fixture
def ask(repo):
    def ask(uri="op://host/prod/my app"):
        repo.manifest("app", provider="source", secrets=[{"uri": uri, "items": items("A")}])

    repo.provider("source", "onepassword")
    ask()
    return ask


def test_an_item_that_has_moved_on_is_refused_until_it_is_locked_again(repo, op, ask):
    op.item("My App", {"A": "old"}, version=1, updated_at=FIRST)
    assert lock(repo) == {ITEM: "1"}
    before = op.requests()
    assert repo.data() == {"A": b"old"}
    assert op.requests() == 2 * before
    op.item("My App", {"A": "new"}, version=2, updated_at=SECOND)
    ask("OP://Host/Prod/My%20App")
    assert f'"{ITEM}" has moved on to version 2 (2026-03-02 12:00 UTC)' in repo.one_error()
    assert lock(repo) == {ITEM: "2"}
    assert repo.data() == {"A": b"new"}
    assert "cannot serve an older version" in repo.errors("rollback", "--uses", "prod")


def test_a_lock_that_op_wrote_holds_for_connect(repo, op, connect, ask):
    op.item("my app", {"A": "old"}, version=3, updated_at=FIRST)
    lock(repo)
    item = connect.add(
        "my app", {"A": "old"}, version=3, updatedAt="2026-03-01T13:00:00.123456789+01:00"
    )
    repo.provider("source", "onepassword", **connect.settings)
    assert repo.data() == {"A": b"old"}
    succeed(repo, "lock", "--check")
    item["version"] = 4
    assert "has moved on to version 4" in repo.one_error()
    item["state"] = "DELETED"
    assert_gone(repo, ITEM)


def test_a_locked_item_that_is_archived_is_gone_but_a_missing_vault_is_named(repo, op, ask):
    op.item("my app", {"A": "old"}, version=1, updated_at=FIRST)
    lock(repo)
    op.item("my app", {"A": "old"}, state="ARCHIVED")
    assert_gone(repo, ITEM)
    op.data["vaults"] = []
    op.save()
    assert 'there is no 1Password vault "prod"' in repo.one_error()


def test_an_item_without_a_version_serves_only_a_run_without_the_lock(repo, op, ask):
    op.item("my app", {"A": "old"}, version=1, updated_at=FIRST)
    lock(repo)
    op.item("my app", {"A": "new"})
    for command in ("build", "lock"):
        assert f'which version of "{ITEM}" it serves' in repo.errors(command)
    (repo.folder / "tazuna.lock").unlink()
    assert repo.data() == {"A": b"new"}
