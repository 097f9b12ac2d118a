"""The file provider."""

import os

import pytest

from tazuna_pulumi.contract import Run
from tests.support import CANARY, items, mount_secret


@pytest.fixture
def folder(repo):
    repo.provider("source", "file", path="values")
    (repo.folder / "values").mkdir()
    return repo.folder / "values"


def ask(repo, **entry):
    repo.manifest("app", provider="source", secrets=[entry])


def test_a_file_is_not_read_as_text(repo, folder):
    data = b"\xef\xbb\xbfline\r\n\n"
    repo.write("values/tls/ca cert.pem", data)
    ask(repo, items={"tls/ca cert.pem": {"mapTo": "ca"}})
    assert repo.data() == {"ca": data}


def test_all_takes_each_file_of_a_mounted_secret_once(repo, folder):
    mount_secret(folder, {"token": b"old", "tls/key": b"old"})
    mount_secret(folder, {"token": b"1", "tls/key": b"2", ".dockerconfigjson": b"3"})
    ask(repo, all={"rename": [{"from": "/", "to": "."}]})
    assert repo.data() == {"token": b"1", "tls.key": b"2", ".dockerconfigjson": b"3"}


def test_an_update_between_two_files_mixes_no_versions(repo, folder, monkeypatch):
    def read_then_update(*arguments, real=Run.read_bytes):
        if (data := real(*arguments)) == b"old":
            mount_secret(folder, {"crt": b"new", "key": b"new"})
        return data

    mount_secret(folder, {"crt": b"old", "key": b"old"})
    monkeypatch.setattr(Run, "read_bytes", read_then_update)
    ask(repo, items=items("crt", "key"))
    assert repo.data() == {"crt": b"new", "key": b"new"}


@pytest.mark.parametrize(
    "key", ["../outside", "a/../../outside", "..", "..\\outside", "/outside", "./a", "a//b", "a\0"]
)
def test_no_key_leaves_the_folder(repo, folder, key):
    repo.write("outside", CANARY)
    ask(repo, items={key: {"mapTo": "A", "optional": True}})
    for command in ("check", "build"):
        assert "is not the name of a file below the provider's folder" in repo.errors(command)


def test_a_broken_link_or_a_folder_is_no_absent_file(repo, folder):
    (folder / "broken").symlink_to("nowhere")
    (folder / "sub").mkdir()
    for name in ("broken", "sub"):
        ask(repo, items={name: {"mapTo": "A", "optional": True}})
        assert f"error: cannot read values/{name}: " in repo.errors("build")
    ask(repo, all=True)
    assert "cannot read values/broken" in repo.errors("build")


def test_nor_is_a_file_behind_a_broken_link_to_a_folder(repo, folder):
    mount_secret(folder, {"tls/deep/key": CANARY})
    ask(repo, items={"tls/deep/gone": {"mapTo": "A", "optional": True}})
    assert repo.data() == {}
    (folder / "..data").unlink()
    ask(repo, items={"tls/deep/key": {"mapTo": "A", "optional": True}})
    assert "error: cannot read values/tls/deep/key: " in repo.errors("build")


def test_all_reads_only_what_matches_and_survives_a_loop(repo, folder):
    repo.write("values/a.pem", "1")
    (folder / "broken").symlink_to("nowhere")
    (folder / "loop").symlink_to(".")
    ask(repo, all={"match": r"\.pem$"})
    assert repo.data() == {"a.pem": b"1"}


@pytest.mark.parametrize("name", [".DS_Store", ".token.swp", ".token.swo", "token~", "#token#"])
def test_another_tools_file_is_in_doubt_unless_it_is_named(repo, folder, name):
    repo.write(f"values/{name}", "x")
    ask(repo, all={"match": "token|DS", "sanitize": True})
    errors, data = repo.doubted()
    assert f'"{name}" looks like a file that another tool left' in errors
    assert data[name.replace("~", "_").replace("#", "_")] == b"x"
    ask(repo, items={name: {"mapTo": "named"}})
    assert repo.data() == {"named": b"x"}
    ask(repo, whole="all.json")
    assert f'has "{name}", which another tool seems to have left' in repo.errors("build")


def test_a_path_that_is_a_file(repo):
    repo.provider("source", "file", path=str(repo.write("token", CANARY)))
    ask(repo, all=True)
    assert "token is not a folder" in repo.errors("build")


@pytest.mark.skipif(os.getuid() == 0, reason="root may read everything")
@pytest.mark.parametrize("locked", ["values/sub", "values/sub/a"])
def test_denied_is_no_absent_file(repo, folder, locked):
    repo.write("values/sub/a", CANARY)
    (repo.folder / locked).chmod(0)
    ask(repo, items={"sub/a": {"mapTo": "A", "optional": True}})
    errors = repo.errors("build")
    (repo.folder / locked).chmod(0o700)
    assert "Permission denied" in errors
