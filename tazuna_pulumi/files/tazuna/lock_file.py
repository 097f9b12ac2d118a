"""Reads and spells tazuna.lock, which has one line for each environment, provider and item."""

import os
import re
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import unquote

from ...core.problems import Location, Report, error, quote
from ...core.tree import Text
from ...core.versions import ItemKey, Lock, Locked, Version
from ..text.new_files import Change, write_new
from ..text.reading import File, decode_text, read_bytes

FORMAT = 1
_HEADING = "tazuna-lock"
_COMMENT = (
    "# Written by `tazuna-pulumi lock`. It holds no value, and belongs in Git.\n"
    "# Columns: environment, provider, item, version, and when that was made."
)
_END = "end"
_EMPTY = "-"
_HELD = "held-from"
_CONFLICT_MARK = re.compile(r"^(<{7}|={7}|>{7}|\|{7})(?!\S)", re.MULTILINE)
_RESTORE = "restore it from Git"


class LockFile:
    """The lock beside a root file, as it was when this was made. Raises ProblemError."""

    def __init__(self, root: File) -> None:
        # Two root files in one folder must not share a lock.
        file = root.beside(Text.of(f"{Path(root.path).stem}.lock"))
        self.name = file.name
        self._path = Path(file.path)
        self._bytes = read_bytes(file) if os.path.lexists(file.path) else None
        self.lock: Lock = {}
        """Empty if there is no file."""
        if self._bytes is not None:
            self.lock = parse_lock(decode_text(self._bytes, file.name), file.name)

    def save(self, lock: Lock) -> None:
        """Replace the file in one step, unless it says this already. An empty lock is no file."""
        text = lock_text(lock)
        if text != lock_text(self.lock):
            write_new({}, change=Change(self._path, self._bytes, text.encode() if lock else None))


def parse_lock(text: str, name: str) -> Lock:
    """Raise a ProblemError unless the text is a whole lock. Half of one would unlock the rest."""
    if mark := _CONFLICT_MARK.search(text):
        hint = "keep one line for each item, and remove the marks"
        at = Location(name, text.count("\n", 0, mark.start()) + 1)
        raise error(at, "the lock has a merge conflict", hint)
    lines = [
        (Location(name, number), words)
        for number, line in enumerate(text.split("\n"), 1)
        if (words := line.split()) and not words[0].startswith("#")
    ]
    if lines:
        _check_heading(*lines[0])
    ends = [at for at, words in lines if words == [_END]]
    if not ends:
        at = lines[-1][0] if lines else Location(name)
        raise error(at, f'the lock is cut short: its last line must be "{_END}"', _RESTORE)
    if ends[0] != lines[-1][0]:
        raise error(ends[0], f'the lock goes on after "{_END}"', "that must be its last line")
    lock: dict[ItemKey, Locked] = {}
    report = Report()
    for at, words in lines[1:-1]:
        with report.collecting():
            key, locked = _entry(words, at)
            if (first := lock.setdefault(key, locked)) is not locked:
                message = f"{quote(key.item)} is already listed in line {first.at.line}"
                report.error(at, message, "keep the line with the version that you mean")
    report.raise_errors()
    return lock


def _check_heading(at: Location, words: list[str]) -> None:
    if not (found := re.fullmatch(f"{_HEADING} ([1-9][0-9]{{0,8}})", " ".join(words))):
        raise error(at, f'this is no lock: it must start with "{_HEADING} {FORMAT}"', _RESTORE)
    if int(found[1]) > FORMAT:
        message = f"the lock has the format {found[1]}, and this version reads only up to {FORMAT}"
        raise error(at, message, "upgrade tazuna-pulumi")


def _entry(words: list[str], at: Location) -> tuple[ItemKey, Locked]:
    with suppress(ValueError, OverflowError):
        match [_decoded(word) for word in words]:
            case [environment, provider, item, number, created, *hold] if provider and item:
                key = ItemKey(environment, provider, item)
                if not hold:
                    return key, Locked(_version(number, created), None, at)
                if len(hold) == 3 and hold[0] == _HELD:
                    return key, Locked(_version(number, created), _version(*hold[1:]), at)
    message = "this line must have an environment, a provider, an item, a version and a time"
    raise error(at, message, f"{_RESTORE}; `tazuna-pulumi rollback --to` chooses a version")


def _version(number: str, created: str) -> Version:
    time = datetime.fromisoformat(created)
    if not (number and time.tzinfo):
        raise ValueError
    return Version(number, time.astimezone(UTC))


def lock_text(lock: Lock) -> str:
    def spelled(version: Version) -> str:
        return f"{_encoded(version.id)} {timestamp(version.created)}"

    lines = [f"{_HEADING} {FORMAT}", _COMMENT]
    for key, (version, held_from, _) in sorted(lock.items()):
        hold = [_HELD, spelled(held_from)] if held_from else []
        lines.append(" ".join([*map(_encoded, key), spelled(version), *hold]))
    return "\n".join([*lines, _END, ""])


def timestamp(time: datetime) -> str:
    """Spell a time as RFC 3339 does, in UTC."""
    return time.astimezone(UTC).isoformat().replace("+00:00", "Z")


def _encoded(text: str) -> str:
    """Make one word of the text, which starts neither a comment nor a conflict mark."""

    def needs_escape(position: int, character: str) -> bool:
        special = " %" if position else " %-#<=>|"
        return character in special or not character.isprintable()

    escaped = (
        "".join(f"%{byte:02X}" for byte in character.encode())
        if needs_escape(n, character)
        else character
        for n, character in enumerate(text)
    )
    return "".join(escaped) or _EMPTY


def _decoded(word: str) -> str:
    return "" if word == _EMPTY else unquote(word, errors="strict")
