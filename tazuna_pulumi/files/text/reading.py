"""Reads a text file as people save it, within a size and a time limit."""

import codecs
import os
import select
import stat
import time
from typing import NamedTuple

from ...core.problems import NOWHERE, Location, error
from ...core.tree import Text

MAX_BYTES = 16 * 1024 * 1024
_PIPE_SECONDS = 60.0
_PATHS = "paths are relative to the folder of the root tazuna.yaml, or of the program without one"
_SAVE_AS_UTF8 = "save the file as UTF-8"


class File(NamedTuple):
    path: str
    name: str
    """What messages call the file."""
    named_at: Location = NOWHERE
    """Where the file is referred to: the place to blame when it cannot be read."""

    @classmethod
    def root(cls, path: str | os.PathLike[str]) -> "File":
        return cls(os.path.abspath(path), os.path.normpath(path))

    def beside(self, path: Text) -> "File":
        """Return the file at `path`, relative to this file's folder."""
        found, name = (
            os.path.normpath(os.path.join(os.path.dirname(own), path.reveal()))
            for own in (self.path, self.name)
        )
        return File(found, f"(file named at {path.at})" if path.at.tainted else name, path.at)


def read_text(file: File, timeout: float = _PIPE_SECONDS) -> str:
    """Read the file's text, without a byte order mark and with CRLF as LF."""
    return decode_text(read_bytes(file, MAX_BYTES, timeout), file.name)


def decode_text(data: bytes, name: str) -> str:
    utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    encoding = "utf-16" if utf16 else "utf-8"
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as failure:
        line = data[: failure.start].decode(encoding, "replace").count("\n") + 1
        raise error(
            Location(name, line),
            f"this line is not valid {encoding.upper()}: the file has another encoding, "
            "such as Shift_JIS or Windows-1252",
            _SAVE_AS_UTF8,
        ) from None
    if "\0" in text:
        raise error(
            Location(name, text.count("\n", 0, text.index("\0")) + 1),
            "this line has NUL bytes: the file is binary, or has another encoding, "
            "such as UTF-16 without a byte order mark",
            _SAVE_AS_UTF8,
        )
    return text.removeprefix("\ufeff").replace("\r\n", "\n")


def read_bytes(file: File, limit: int = MAX_BYTES, timeout: float = _PIPE_SECONDS) -> bytes:
    """Read a file, or a named pipe that is written within `timeout` seconds."""
    try:
        with open(file.path, "rb", buffering=0, opener=_open_without_waiting) as stream:
            piped = stat.S_ISFIFO(os.fstat(stream.fileno()).st_mode)
            deadline = time.monotonic() + timeout
            data = bytearray()
            while len(data) <= limit:
                left = max(deadline - time.monotonic(), 0)
                if piped and not (left and select.select([stream], [], [], left)[0]):
                    raise error(
                        file.named_at,
                        f"{file.name} is a named pipe, and was not written within {timeout:g} s",
                        "start or unlock the program that writes it",
                    )
                chunk = stream.read(1 << 16)
                if data.startswith(b"\0GITCRYPT"):
                    message = f"{file.name} is still encrypted by git-crypt"
                    raise error(file.named_at, message, "run `git-crypt unlock`")
                if chunk == b"":
                    return bytes(data)
                data += chunk or b""
    except (OSError, ValueError) as failure:
        reason = getattr(failure, "strerror", None) or "not a usable path"
        relative = isinstance(failure, FileNotFoundError) and file.named_at.file
        hint = _PATHS if relative else ""
        raise error(file.named_at, f"cannot read {file.name}: {reason}", hint) from None
    raise error(Location(file.name), f"the file is larger than the limit of {limit >> 20} MiB")


def _open_without_waiting(path: str, flags: int) -> int:
    # Opening a named pipe would otherwise block until a writer turns up.
    return os.open(path, flags | getattr(os, "O_NONBLOCK", 0))
