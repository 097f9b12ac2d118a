"""What a run reads under a lock, on the real Vault server."""

import subprocess
import sys

import pytest

from tests.support import items


@pytest.fixture
def rotated(shop):
    """Locks "db" at its first version, and then stores a second."""
    shop.versions("db", "old")
    shop.run("lock")
    shop.put("db", password="new")


@pytest.mark.usefixtures("rotated")
def test_a_listed_item_stays_and_any_other_is_the_newest(shop):
    shop.versions("web", "old", "new")
    assert shop.passwords() == {"db": "old", "web": "new"}
    command = [
        sys.executable,
        "-m",
        "tazuna_pulumi",
        "run",
        "-m",
        "db",
        "--",
        "printenv",
        "password",
    ]
    assert subprocess.run(command, capture_output=True, check=True).stdout == b"old\n"


@pytest.mark.usefixtures("rotated")
def test_a_version_in_the_uri_wins(shop):
    shop.manifest("fixed", "db?version=2", "password")
    assert shop.passwords() == {"db": "old", "fixed": "new"}


@pytest.mark.usefixtures("rotated")
def test_providers_that_share_a_source_keep_their_own_versions(shop):
    shop.repo.provider("twin", "vault")
    entry = {"uri": shop.uri("db"), "items": items("password")}
    shop.repo.manifest("twin", provider="twin", secrets=[entry])
    assert shop.passwords() == {"db": "old", "twin": "new"}


@pytest.mark.usefixtures("rotated")
@pytest.mark.parametrize("way", ["delete", "destroy", "prune"])
def test_a_version_that_is_gone_is_an_error_even_for_an_optional_key(shop, way):
    shop.manifest("db", "db", items={"password": {"mapTo": "password", "optional": True}})
    if way == "prune":
        shop.vault.write_data(f"{shop.mount}/metadata/db", data={"max_versions": 1})
        shop.put("db", password="newer")
    else:
        shop.vault.write_data(f"{shop.mount}/{way}/db", data={"versions": [1]})
    message = f'tazuna.lock:4: error: version 1 of "{shop.uri("db")}" can no longer be read'
    assert message in shop.repo.one_error()


@pytest.mark.usefixtures("rotated")
def test_a_locked_version_is_read_though_the_newest_is_deleted(shop):
    shop.delete("db", 2)
    assert shop.passwords() == {"db": "old"}


@pytest.mark.usefixtures("rotated")
def test_a_secret_that_was_made_anew_is_an_error_until_it_is_locked(shop):
    shop.remove("db")
    shop.put("db", password="stranger")
    message = shop.repo.one_error()
    assert "tazuna.lock:4: error:" in message
    assert "made anew" in message
    assert "made anew" in shop.run("lock")
    assert shop.passwords() == {"db": "stranger"}


@pytest.mark.usefixtures("rotated")
def test_a_renamed_provider_does_not_free_its_items(shop):
    shop.repo.providers = []
    shop.repo.provider("renamed", "vault")
    entry = {"uri": shop.uri("db"), "items": items("password")}
    shop.repo.manifest("db", provider="renamed", secrets=[entry])
    assert "tazuna.lock:4: error:" in shop.repo.errors("check")
    shop.lock.write_text(shop.lock.read_text().replace("- vault ", "- renamed "))
    assert shop.passwords() == {"db": "old"}


@pytest.mark.usefixtures("rotated")
def test_new_environments_do_not_free_the_items(shop):
    shop.environments("production")
    assert "is locked only for an environment" in shop.repo.errors("build", "-e", "production")
    shop.run("lock")
    assert shop.lines() == ["production vault db 2"]


@pytest.mark.usefixtures("rotated")
def test_the_lines_of_a_provider_that_is_gone_stop_nothing(shop):
    shop.repo.remove("db")
    shop.repo.providers = shop.repo.providers[:1]
    shop.repo.values(A="1")
    assert shop.repo.data() == {"A": b"1"}


def test_a_lock_costs_no_request(shop, vault_proxy):
    for name in "abc":
        shop.versions(name, "old")

    def requests_of_a_build():
        before = len(vault_proxy.seen)
        shop.passwords()
        return len(vault_proxy.seen) - before

    without = requests_of_a_build()
    shop.run("lock")
    shop.put("a", password="new")
    assert requests_of_a_build() == without == 4
