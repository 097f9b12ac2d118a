"""The command `rollback`, and the hold that it leaves, on the real Vault server."""

import re
import shlex

import pytest

from devtools.servers import free_port
from tests.support import CANARY, items, output


def test_it_makes_the_lock_and_moves_one_environment(shop):
    shop.versions("db", "good", CANARY)
    shop.environments("production", "staging")
    shop.repo.write("Pulumi.staging.yaml", "")
    printed = shop.run("rollback", "--uses=db", "-e", "staging")
    assert re.sub(r"\d{4}-\d\d-\d\d \d\d:\d\d", "DATE", printed).splitlines() == [
        f"staging: {shop.uri('db')} (provider vault)",
        "  from version 2 (DATE UTC) to 1 (DATE UTC)",
        'default/db: will change "password"',
        "Next, commit tazuna.lock, and run `pulumi up --stack staging`",
    ]
    assert shop.lines() == ["staging vault db 1 held-from 2"]
    assert shop.passwords("-e", "staging") == {"db": "good"}
    assert shop.passwords("-e", "production") == {"db": CANARY}
    assert shop.vault.read(f"{shop.mount}/metadata/db")["data"]["current_version"] == 2
    assert "no environment is selected" in shop.repo.errors("rollback", "--uses=db")


def test_a_run_says_in_one_line_what_is_held(shop):
    shop.versions("db", "1", "2")
    shop.versions("web", "1", "2", "3")
    shop.run("rollback", "--uses=password")
    assert shop.repo.warnings("build", "--show-secrets") == (
        f'tazuna.lock:4: notice: a rollback holds "{shop.uri("db")}" at version 1 in place of 2; '
        f'"{shop.uri("web")}" at version 2 in place of 3, until the source has another value '
        "and `lock` takes it\n"
    )


def test_each_goes_one_readable_version_further_from_the_locked_one(shop):
    shop.versions("db", "1", "2", "3", "4")
    shop.run("lock")
    shop.put("db", password="5")
    shop.delete("db", 3)
    for expected in "21":
        shop.run("rollback", "--uses=db")
        assert shop.passwords() == {"db": expected}
    assert "has no version before version 1" in shop.repo.errors("rollback", "--uses=db")
    assert shop.lines() == ["- vault db 1 held-from 5"]


@pytest.mark.parametrize("is_locked", [False, True])
def test_it_gets_away_from_a_version_that_is_deleted(shop, is_locked):
    shop.versions("db", "1", "2", "3")
    if is_locked:
        shop.run("lock")
    shop.delete("db", 3)
    assert 'default/db: will change "password"' in shop.run("rollback", "--uses=db")
    assert "the newest cannot be read" in shop.run("lock")
    assert shop.passwords() == {"db": "2"}


def test_it_never_goes_into_a_secret_that_was_made_anew(shop):
    shop.versions("db", "1", "2")
    shop.run("lock")
    shop.remove("db")
    shop.versions("db", "stranger", "stranger too")
    assert "has no version before version 2" in shop.repo.errors("rollback", "--uses=db")


def test_to_names_a_version(shop):
    shop.versions("db", "1", "2", "3")
    shop.versions("db2", "1")
    shop.delete("db", 2)
    refusal = shop.repo.errors("rollback", "--uses=db", "--to=2")
    assert re.findall(r"^ +(\d) \(\d{4}-", refusal, re.M) == ["3", "1"]
    assert "--to is for one item" in shop.repo.errors("rollback", "--uses=password", "--to=1")
    shop.run("rollback", "--uses=db", "--to=1")
    assert shop.lines() == ["- vault db 1 held-from 3"]
    shop.run("rollback", "--uses=db", "--to=3")
    assert shop.lines() == ["- vault db 3"]


def test_a_whole_name_spares_the_items_that_only_contain_it(shop):
    shop.versions("db", "1", "2", path="shop/db")
    shop.versions("replica", "1", "2", path="shop/db-replica")
    shop.versions("first", "1", path="shop/first")
    shop.run("rollback", "--uses=shop/db")
    assert shop.passwords() == {"db": "1", "replica": "2", "first": "1"}
    assert shop.repo.warnings("rollback", "--uses=shop/").count("left as it is") == 2
    assert shop.passwords() == {"db": "1", "replica": "1", "first": "1"}


def test_it_finds_one_secret_of_a_folder_and_names_only_the_keys_that_change(shop):
    for password in "12":
        shop.put("shop/db", user="app", password=password)
        shop.put("shop/mail", password=password)
    shop.manifest("all", "shop/*", all={"sanitize": True})
    assert 'default/all: will change "db_password"\n' in shop.run("rollback", "--uses=shop/db")
    assert shop.lines() == ["- vault shop/db 1 held-from 2"]


def test_an_item_of_a_folder_wins_over_one_that_only_contains_its_name(shop):
    shop.versions("replica", "1", "2", path="old/shop/db-replica")
    for password in "12":
        shop.put("shop/db", password=password)
    shop.manifest("all", "shop/*", all={"sanitize": True})
    assert "shop/*" in shop.run("list", "--uses=shop/db")
    assert "shop/*" not in shop.run("list", "--uses=other/db")
    shop.run("rollback", "--uses=shop/db")
    assert shop.lines() == ["- vault shop/db 1 held-from 2"]


def test_it_follows_templates_and_needs_no_other_source(shop):
    for password in (CANARY, f"{CANARY}2"):
        shop.put("db", user="app", password=password)
    shop.repo.provider("down", "vault", address=f"http://127.0.0.1:{free_port()}")
    hidden = {name: {"mapTo": name, "emit": False} for name in ("user", "password")}
    shop.repo.manifest(
        "app",
        provider="vault",
        secrets=[
            {"uri": shop.uri("db"), "items": hidden},
            {"uri": "vault://secret/hosts", "items": items("host"), "provider": "down"},
        ],
        templates={"URL": "{{ .user }}:{{ .password }}@{{ .host }}", "LOGIN": "{{ .user }}"},
        outputs=[output("app", "a"), output("app", "b")],
    )
    printed = shop.run("rollback", "--uses=db")
    assert 'a/app: will change "URL"\nb/app: will change "URL"\n' in printed


def test_it_says_when_the_older_version_has_the_same_values(shop):
    shop.versions("db", "same", "same")
    assert "No key of a Secret will change" in shop.run("rollback", "--uses=db")


def test_a_version_that_could_not_be_deployed_is_refused(shop):
    shop.put("db", other=CANARY)
    shop.versions("db", "2")
    refusal = shop.repo.errors("rollback", "--uses=db")
    assert '"password" is not in the Vault secret' in refusal
    assert "cannot be deployed" in refusal
    assert not shop.lock.exists()


def test_what_cannot_go_back_says_why(shop, vault, kv):
    old = kv(1)
    vault.write_data(f"{old}/app", data={"A": "1"})
    shop.repo.manifest(
        "old", provider="vault", secrets=[{"uri": f"vault://{old}/app", "all": True}]
    )
    shop.repo.values(LOCAL="1")
    shop.put("fixed", password="1")
    shop.manifest("fixed", "fixed?version=1", "password")
    shop.repo.provider("random", "generated", values={"cookie": {}})
    shop.repo.manifest("made", provider="random", secrets=[{"items": items("cookie")}])
    for uses, reason in {
        old: "has no versions",
        "LOCAL": 'the provider "env" (envfile) has no versions',
        "fixed": "names its version itself",
        "cookie": "restore: true",
        "nothing": 'no provider, uri or field has "nothing"',
    }.items():
        assert reason in shop.repo.errors("rollback", f"--uses={uses}")
    assert not shop.lock.exists()


def test_it_needs_no_more_than_a_deploy_may_read(shop, vault, monkeypatch):
    shop.versions("db", "1", "2")
    policy = f'path "{shop.mount}/data/db" {{ capabilities = ["read"] }}'
    vault.sys.create_or_update_policy(shop.mount, policy)
    token = vault.auth.token.create(policies=[shop.mount])["auth"]["client_token"]
    monkeypatch.setenv("VAULT_TOKEN", token)
    shop.run("rollback", "--uses=db")
    assert shop.passwords() == {"db": "1"}
    shop.versions("denied", "1", "2")
    assert "is denied" in shop.repo.errors("rollback", "--uses=denied")


class TestTheHold:
    @pytest.fixture(autouse=True)
    def rolled_back(self, shop):
        shop.versions("db", "good")
        shop.put("db", broken="1")
        shop.versions("web", "1")
        shop.run("rollback", "--uses=db")

    def test_another_rotation_does_not_bring_the_bad_version_back(self, shop):
        shop.put("web", password="2")
        assert "held at version 1" in shop.run("lock")
        assert shop.passwords() == {"db": "good", "web": "2"}
        assert shop.states() == {"db": "held", "web": "current"}

    def test_a_further_version_ends_it(self, shop):
        shop.put("db", password="mended")
        assert "this ends the hold" in shop.run("lock")
        assert shop.passwords()["db"] == "mended"
        assert shop.repo.warnings("build", "--show-secrets") == ""

    def test_a_version_that_only_edits_another_field_does_not(self, shop):
        shop.put("db", password="bad")
        shop.run("rollback", "--uses=db", "--to=1")
        shop.put("db", password="bad", note="an edit")
        held = shop.run("lock")
        assert "still has the value that was rolled back" in held
        assert "to end the hold anyway: tazuna-pulumi lock --uses vault://" in held
        assert shop.passwords()["db"] == "good"
        shop.put("db", password="good", note="an edit")
        shop.run("lock")
        assert shop.lines()[0] == "- vault db 5"

    def test_a_read_that_fails_does_not_pass_for_a_mended_value(self, shop, vault_proxy):
        shop.put("db", password="bad")
        shop.run("rollback", "--uses=db", "--to=1")
        shop.put("db", password="bad", note="an edit")
        before = shop.lock.read_bytes()
        vault_proxy.intercept = lambda seen: (500, b"{}") if "version=4" in seen.path else None
        shop.repo.errors("lock")
        assert shop.lock.read_bytes() == before

    def test_the_command_in_the_error_for_a_held_version_that_is_gone_ends_it(self, shop):
        shop.remove("db")
        shop.put("db", other="1")
        shop.put("db", password="2")
        shop.delete("db", 1)
        command = re.search("`tazuna-pulumi (lock .*)`", shop.repo.one_error())[1]
        shop.run(*shlex.split(command))
        assert shop.passwords()["db"] == "2"

    def test_naming_the_item_ends_it(self, shop):
        shop.put("db", password="bad")
        shop.run("rollback", "--uses=db", "--to=1")
        assert shop.states("--uses=db") == {"db": "held"}
        assert "held at version 1" in shop.run("lock", "--uses=vault")
        assert "the version that was rolled back" in shop.run("lock", "--uses=db")
        assert shop.lines() == ["- vault db 3", "- vault web 1"]

    def test_it_goes_with_the_last_manifest_that_reads_the_item(self, shop):
        shop.repo.remove("db")
        shop.run("lock")
        assert shop.lines() == ["- vault web 1"]
