"""The text of tazuna.lock, and writing it."""

import codecs
import os
import re
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tazuna_pulumi.core.problems import ProblemError
from tazuna_pulumi.core.versions import ItemKey, Locked, Version
from tazuna_pulumi.files.tazuna.lock_file import LockFile, lock_text, parse_lock
from tazuna_pulumi.files.text.reading import File
from tests.support import ROOT

RECORDED = (ROOT / "tests/e2e/recorded/tazuna-1.lock").read_text(encoding="utf-8")
NAMES = st.text(st.characters(codec="utf-8") | st.sampled_from(" %-#<=>|\n"), min_size=1)
VERSIONS = st.builds(Version, NAMES, st.datetimes(timezones=st.just(UTC)))
ONE = {ItemKey("", "vault", "vault://a/b"): Locked(Version("1", datetime(2026, 1, 2, tzinfo=UTC)))}


def read(text):
    return {key: line[:2] for key, line in parse_lock(text, "tazuna.lock").items()}


def test_the_recorded_format_is_read_and_written_as_it_is():
    lock = parse_lock(RECORDED, "tazuna.lock")
    assert lock_text(lock) == RECORDED
    held = lock[ItemKey("staging", "vault", "vault://secret/shop/database")]
    assert held.version == Version("3", datetime(2026, 11, 2, 9, 30, 12, 120553, UTC))
    assert held.held_from == Version("4", datetime(2026, 12, 30, 14, 5, 41, 530127, UTC))
    assert ItemKey("", "default-op", "op://my.1password.com/Shop 100%/決済") in lock


@given(
    st.dictionaries(
        st.builds(ItemKey, NAMES | st.just(""), NAMES, NAMES),
        st.tuples(VERSIONS, VERSIONS | st.none()),
        max_size=3,
    )
)
def test_any_name_stays_text_and_takes_one_line(lines):
    text = lock_text({key: Locked(*line) for key, line in lines.items()})
    assert read(text) == lines
    assert len(text.splitlines()) == len(lines) + 4


def test_a_lock_that_is_cut_anywhere_is_an_error():
    for length in range(len(RECORDED.rstrip())):
        with pytest.raises(
            ProblemError, match=r"^tazuna\.lock(:\d+)?: error: .*(cut short|no lock)"
        ):
            read(RECORDED[:length])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("staging vault", "<<<<<<< HEAD\nstaging vault", "9: error: the lock has a merge conflict"),
        ("staging vault", "=======\nstaging vault", "9: error: the lock has a merge conflict"),
        ("tazuna-lock 1", "tazuna-lock 2", "1: error: the lock has the format 2"),
        ("tazuna-lock 1\n", "", "3: error: this is no lock"),
        ("staging vault", "production vault", "9: error: .* is already listed in line 8"),
        ("staging vault", "staging", "9: error: this line must have"),
        ("staging vault", "staging %FF", "9: error: this line must have"),
        ("120553Z held", "120553 held", "9: error: this line must have"),
        ("held-from 4", "held-from", "9: error: this line must have"),
        ("staging vault", "end\nstaging vault", '9: error: the lock goes on after "end"'),
    ],
)
def test_a_damaged_lock_is_a_located_error_in_every_command(repo, old, new, message):
    repo.values(A="1")
    damaged = RECORDED.replace(old, new)
    repo.write("tazuna.lock", damaged)
    for command in (
        ["check"],
        ["build"],
        ["lock"],
        ["lock", "--release"],
        ["rollback", "--uses=A"],
    ):
        assert re.match(f"tazuna.lock:{message}", repo.errors(*command))
    assert (repo.folder / "tazuna.lock").read_text() == damaged


@pytest.mark.parametrize(
    "saved",
    [
        codecs.BOM_UTF8 + RECORDED.replace("\n", "\r\n").encode(),
        RECORDED.encode("utf-16"),
        RECORDED.replace(" ", " \t").replace("\n", " \n\n").rstrip().encode(),
    ],
)
def test_a_lock_as_an_editor_saves_it_says_the_same(repo, saved):
    path = repo.write("tazuna.lock", saved)
    file = LockFile(File.root("tazuna.yaml"))
    assert lock_text(file.lock) == RECORDED
    file.save(file.lock)
    assert path.read_bytes() == saved


@pytest.mark.parametrize("exists", [False, True])
def test_a_write_that_fails_leaves_the_folder_as_it_was(repo, monkeypatch, exists):
    def no_space(_):
        raise OSError(28, "No space left on device")

    if exists:
        repo.write("tazuna.lock", RECORDED)
    before = {path: path.read_bytes() for path in repo.folder.iterdir()}
    monkeypatch.setattr(os, "fsync", no_space)
    with pytest.raises(ProblemError, match="No space left"):
        LockFile(File.root("tazuna.yaml")).save(ONE)
    assert {path: path.read_bytes() for path in repo.folder.iterdir()} == before


def test_what_another_has_written_meanwhile_stays(repo):
    file = LockFile(File.root("tazuna.yaml"))
    path = repo.write("tazuna.lock", RECORDED)
    with pytest.raises(ProblemError, match="has been changed meanwhile"):
        file.save(ONE)
    assert path.read_text() == RECORDED


def test_a_new_lock_has_the_rights_of_any_new_file(repo):
    LockFile(File.root("tazuna.yaml")).save(ONE)
    assert (repo.folder / "tazuna.lock").stat().st_mode == repo.write("other", "").stat().st_mode
