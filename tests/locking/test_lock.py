"""The command `lock`, on the real Vault server."""

import json
import re

import pytest

from tests.support import CANARY, assert_no_canary, items, output


def test_it_lists_each_environment_provider_and_item_once_and_in_order(shop):
    shop.versions("web", CANARY, f"{CANARY}2")
    shop.versions("db", CANARY)
    shop.manifest("copy", "db", "password")
    shop.environments("staging", "production")
    assert "tazuna.lock: 4 added" in shop.run("lock")
    assert shop.lines() == [
        "production vault db 1",
        "production vault web 2",
        "staging vault db 1",
        "staging vault web 2",
    ]
    assert_no_canary(shop.lock.read_text())
    written = shop.lock.stat()
    assert shop.run("lock") == "tazuna.lock: 4 current\n"
    assert shop.lock.stat().st_ino == written.st_ino


def test_it_says_what_moved_and_every_secret_that_this_touches(shop):
    shop.versions("db", "old")
    shop.manifest("copy", "db", "password")
    shop.versions("web", "old")
    shop.run("lock")
    shop.put("db", password="new")
    shop.put("web", password="new")
    printed = re.sub(r"\d{4}-\d\d-\d\d \d\d:\d\d", "DATE", shop.run("lock", "--manifest=db"))
    assert printed.splitlines() == [
        f"{shop.uri('db')} (provider vault)",
        "  moved from version 1 (DATE UTC) to 2 (DATE UTC)",
        '  Secrets: "default/copy", "default/db"',
        "tazuna.lock: 1 moved",
    ]
    assert shop.passwords() == {"db": "new", "copy": "new", "web": "old"}


@pytest.mark.parametrize(
    ("flags", "moved"),
    [
        (["-e", "b"], ["b db", "b db-replica", "b web"]),
        (["--uses", "DB"], ["a db", "b db"]),
        (["--uses", "replic", "-e", "a"], ["a db-replica"]),
        (["--uses", "token"], ["a web", "b web"]),
        (["-m", "web", "-m", "db", "-e", "a"], ["a db", "a web"]),
        (["-t", "front", "-e", "a"], ["a web"]),
    ],
)
def test_flags_narrow_what_moves_and_leave_the_other_lines(shop, flags, moved):
    shop.versions("db", "1")
    shop.versions("db-replica", "1")
    shop.put("web", token="1")
    shop.manifest("web", "web", "token", entry={"tags": ["front"]})
    shop.environments("a", "b")
    shop.run("lock")
    for path in ("db", "db-replica", "web"):
        shop.put(path, password="2", token="2")
    shop.run("lock", *flags)
    rows = [line.split() for line in shop.lines()]
    assert len(rows) == 6
    assert [f"{row[0]} {row[2]}" for row in rows if row[3] == "2"] == moved


def test_a_selection_that_matches_nothing_is_an_error(shop):
    shop.versions("db", "1")
    assert 'no provider, uri or field has "nothing"' in shop.repo.errors("lock", "--uses=nothing")
    assert 'names "bd"' in shop.repo.errors("lock", "--manifest=bd")
    with pytest.raises(SystemExit, match="2"):
        shop.repo.run("lock", "--uses", "")
    assert not shop.lock.exists()


def test_check_writes_nothing_and_exits_with_3_for_what_is_behind_or_not_listed(shop):
    shop.versions("db", "1")
    assert "not listed; the source has version 1" in shop.run("lock", "--check", code=3)
    assert not shop.lock.exists()
    shop.versions("old", "1")
    shop.versions("same", "1")
    shop.run("lock")
    shop.repo.remove("old")
    assert shop.states(code=0) == {"db": "current", "old": "unused", "same": "current"}
    shop.put("db", password="2")
    shop.versions("new", "1")
    before = shop.lock.read_bytes()
    assert shop.states() == {"db": "behind", "new": "unlisted", "old": "unused", "same": "current"}
    assert shop.lock.read_bytes() == before
    shop.run("lock")
    assert shop.lines() == ["- vault db 2", "- vault new 1", "- vault same 1"]


def test_the_json_has_the_documented_shape(shop):
    shop.versions("db", "1")
    shop.repo.values(A="1")
    shop.run("lock")
    shop.put("db", password="2")
    made = shop.vault.read(f"{shop.mount}/metadata/db")["data"]["versions"]
    document = json.loads(shop.run("lock", "--check", "--format=json", code=3))
    for part, number in (("locked", "1"), ("source", "2")):
        assert document["items"][0][part].pop("created")[:19] == made[number]["created_time"][:19]
    assert document == {
        "items": [
            {
                "environment": "",
                "provider": "vault",
                "item": shop.uri("db"),
                "state": "behind",
                "locked": {"version": "1"},
                "source": {"version": "2"},
                "secrets": ["default/db"],
            }
        ],
        "unversioned": [{"environment": "", "provider": "env", "type": "envfile", "uri": ""}],
    }


def test_what_has_no_versions_is_named_and_such_a_source_is_not_read(shop, vault, kv):
    old = kv(1)
    vault.write_data(f"{old}/app", data={"A": "1"})
    shop.put("db", password="1")
    shop.manifest("fixed", "db?version=1", "password")
    shop.repo.manifest(
        "old", provider="vault", secrets=[{"uri": f"vault://{old}/app", "all": True}]
    )
    shop.repo.manifest("local", secrets=[{"all": True}])
    assert not (shop.repo.folder / "secrets.env").exists()
    printed = shop.run("lock")
    assert 'the provider "env" (envfile) has no versions' in printed
    assert f'"vault://{old}/app" has no versions' in printed
    assert f'"{shop.uri("db?version=1")}" has no versions, or names its version itself' in printed
    assert not shop.lock.exists()
    shop.run("lock", "--check")


def test_nothing_is_written_if_a_source_fails_or_a_new_version_could_not_be_deployed(shop):
    shop.versions("db", "1")
    shop.versions("web", "1")
    shop.run("lock")
    before = shop.lock.read_bytes()
    shop.put("web", password="2")
    shop.put("db", pasword=CANARY)
    assert '"password" is not in the Vault secret' in shop.repo.errors("lock")
    assert shop.states() == {"db": "behind", "web": "behind"}
    shop.delete("db", 2)
    assert "vault kv undelete" in shop.repo.errors("lock")
    assert shop.lock.read_bytes() == before
    shop.run("lock", "--uses=web")
    assert shop.lines() == ["- vault db 1", "- vault web 2"]


def test_lines_for_other_variables_stay(shop):
    for tenant in "ab":
        shop.put(tenant, password="1")
    shop.manifest("db", "{{ .Vars.tenant }}", "password")
    for tenant in "ab":
        shop.run("lock", f"--var=tenant={tenant}")
    assert shop.lines() == ["- vault a 1", "- vault b 1"]


def test_a_folder_has_a_line_for_each_secret(shop):
    for path in ("all/a", "all/deep/b"):
        shop.put(path, key="old")
    shop.manifest("all", "all/*", all={"sanitize": True})
    shop.run("lock")
    assert shop.lines() == ["- vault all/a 1", "- vault all/deep/b 1"]
    for path in ("all/a", "all/deep/b", "all/c"):
        shop.put(path, key="new")
    assert shop.repo.data() == {"a_key": b"old", "deep_b_key": b"old", "c_key": b"new"}
    shop.run("lock", "--uses=deep/b")
    assert shop.lines() == ["- vault all/a 1", "- vault all/deep/b 2"]

    shop.remove("all/a")
    assert f'version 1 of "{shop.uri("all/a")}" can no longer be read' in shop.repo.one_error()
    assert "no longer read, and taken out" in shop.run("lock")
    assert shop.repo.data() == {"deep_b_key": b"new", "c_key": b"new"}


def test_release_takes_lines_out_without_a_source_and_leaves_no_empty_file(shop, monkeypatch):
    shop.versions("db", "1")
    shop.versions("web", "1")
    shop.environments("a", "b")
    shop.run("lock")
    monkeypatch.delenv("VAULT_ADDR")
    assert 'Secrets: "default/db"' in shop.run("lock", "--release", "--uses=db", "-e", "a")
    assert shop.lines() == ["a vault web 1", "b vault db 1", "b vault web 1"]
    assert "no line of tazuna.lock has" in shop.repo.errors("lock", "--release", "--uses=db", "-ea")
    shop.run("lock", "--release", "-m", "web")
    assert shop.lines() == ["b vault db 1"]
    shop.run("lock", "--release")
    assert not shop.lock.exists()


def test_only_a_lock_of_every_environment_takes_out_one_that_is_gone(shop):
    shop.versions("db", "1")
    shop.environments("a", "b")
    shop.run("lock")
    shop.environments("a")
    shop.run("lock", "-e", "a")
    assert shop.lines() == ["a vault db 1", "b vault db 1"]
    assert shop.passwords("-e", "a") == {"db": "1"}
    shop.run("lock")
    assert shop.lines() == ["a vault db 1"]


def test_each_root_file_has_its_own_lock_beside_it(shop):
    shop.put("db", password="1")
    secret = {
        "provider": "vault",
        "secrets": [{"uri": shop.uri("db"), "items": items("password")}],
        "outputs": [output("db")],
    }
    manifest = {"name": "db", "type": "genesissecret", "genesisSecret": {"spec": secret}}
    providers = [{"name": "vault", "type": "vault"}]
    shop.repo.write("sub/eu.yaml", {"spec": {"providers": providers, "manifests": [manifest]}})
    shop.run("lock", "-f", "sub/eu.yaml")
    assert [path.name for path in shop.repo.folder.rglob("*.lock")] == ["eu.lock"]
    shop.put("db", password="2")
    assert shop.passwords("-f", "sub/eu.yaml") == {"db": "1"}
