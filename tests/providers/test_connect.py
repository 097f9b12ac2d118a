"""The onepassword provider with `connect`, against a stand-in for the server."""

import pytest

from tests.support import CANARY, items


@pytest.fixture
def ask(repo, connect):
    def ask(*uris, keys=("a",), **entry):
        entries = [
            {
                "uri": uri,
                "items": {key: {"mapTo": f"k{n}{m}"} for m, key in enumerate(keys)},
                **entry,
            }
            for n, uri in enumerate(uris)
        ]
        repo.manifest("app", provider="source", secrets=entries)

    repo.provider("source", "onepassword", **connect.settings)
    return ask


def test_names_and_ids_share_one_read_and_need_no_op(repo, connect, op, ask):
    item = connect.add('a/b "c" é', {"a": CANARY}, vault="My Vault")
    ask('op://h/my vault/A%2Fb "c" é', f"op://h/{item['vault']['id']}/{item['id']}")
    assert repo.data() == {"k00": CANARY.encode(), "k10": CANARY.encode()}
    assert sum("/items/" in seen.path for seen in connect.api.seen) == 1
    assert op.calls() == []


def test_keys_are_as_with_op(repo, connect, ask):
    connect.add(
        "db",
        {"user": "admin"},
        fields=[{"id": "x", "label": "password", "value": "1", "section": {"id": "s"}}],
        sections=[{"id": "s", "label": "Production"}],
        urls=[{"label": "website", "href": "https://example.com"}],
        files={"key store.p12": b"\xff\x00"},
    )
    keys = "user", "password", "Production/password", "website", "key store.p12"
    ask("op://h/prod/db", keys=keys, preferLabel=True)
    assert list(repo.data().values()) == [b"admin", b"1", b"1", b"https://example.com", b"\xff\x00"]


def test_a_document_is_taken_whole(repo, connect, ask):
    connect.add("doc", {}, files={"a.bin": b"\xff\x00"}, category="DOCUMENT")
    ask("op://h/prod/doc", keys=(), whole="it")
    assert repo.data() == {"it": b"\xff\x00"}


def test_a_file_that_is_cut_short_is_an_error(repo, connect, ask):
    connect.add("db", {}, files={"a": CANARY.encode()})
    connect.api.intercept = lambda seen: (200, b"Can") if seen.path.endswith("content") else None
    ask("op://h/prod/db")
    assert "another number of bytes" in repo.errors("build")


def test_a_repeated_title_is_an_error_that_gives_the_ids(repo, connect, ask):
    ids = [connect.add(title, {"a": CANARY})["id"] for title in ("db", "DB")]
    ask("op://h/prod/db")
    assert f"put its id in the uri: {', '.join(ids)}" in repo.errors("build")


def test_only_its_id_reaches_an_archived_item_and_nothing_a_deleted_one(repo, connect, ask):
    archived, deleted = (
        connect.add("db", {"a": s}, state=s)["id"] for s in ("ARCHIVED", "DELETED")
    )
    connect.add("db", {"a": "active"})
    ask("op://h/prod/db", f"op://h/prod/{archived}")
    errors, data = repo.doubted()
    assert data == {"k00": b"active", "k10": b"ARCHIVED"}
    assert "is archived" in errors
    ask(f"op://h/prod/{deleted}")
    assert "there is no item" in repo.errors("build")


def test_a_vault_that_the_token_does_not_see(repo, connect, ask):
    ask("op://h/other/db")
    errors = repo.errors("build")
    assert 'there is no 1Password vault "other"' in errors
    assert "the token must have been given access" in errors


def test_signed_out(repo, connect, ask, monkeypatch):
    ask("op://h/prod/db")
    monkeypatch.setenv("OP_CONNECT_TOKEN", CANARY)
    assert "1Password Connect refused the token" in repo.errors("build")
    monkeypatch.delenv("OP_CONNECT_TOKEN")
    assert "OP_CONNECT_TOKEN is not set" in repo.errors("build")


def test_check_refuses_bad_settings(repo):
    repo.manifest("app", provider="source", secrets=[{"uri": "op://h/v/i", "items": items("a")}])
    repo.provider("source", "onepassword", connect="https://a.example", account="work")
    assert '"account" cannot stand beside "connect"' in repo.errors()
    repo.provider("source", "onepassword", connect=f"https://user:{CANARY}@a.example")
    assert "without credentials" in repo.errors()
