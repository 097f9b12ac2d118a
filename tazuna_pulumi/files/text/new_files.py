"""Writes new files, and one planned change: all or none, and never over anyone's text."""

import os
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from ...core.problems import NOWHERE, Problem, ProblemError, error, quote

_MOVE = "nothing was written; move it away, or choose another folder"


class Change(NamedTuple):
    """New content for a file, which holds only while the file has the old. None is no file."""

    path: Path
    old: bytes | None
    new: bytes | None


def in_the_way(paths: Iterable[Path], change: Change | None = None) -> list[Problem]:
    """List the files and links that are at one of the paths, or where one needs a folder."""
    paths = list(paths)
    folders = {folder for path in paths for folder in path.parents}
    taken = [*paths, *(folder for folder in sorted(folders) if not os.path.isdir(folder))]
    found = [path for path in taken if os.path.lexists(path)]
    problems = [Problem(NOWHERE, f"{quote(str(path))} is in the way") for path in found]
    if problems:
        problems[-1] = problems[-1]._replace(hint=_MOVE)
    if change and change.old is not None and not os.access(change.path, os.W_OK):
        message = f"{quote(str(change.path))} is read-only"
        problems.append(Problem(NOWHERE, message, "nothing was written"))
    return problems


def write_new(
    files: Mapping[Path, str], *, private: Collection[Path] = (), change: Change | None = None
) -> None:
    """Create the files. Only their owner can read the `private` ones. Raises ProblemError."""
    if problems := in_the_way(files, change):
        raise ProblemError(*problems)
    with ExitStack() as undo:
        for path, text in files.items():
            opener = partial(os.open, mode=0o600 if path in private else 0o666)
            with _writing(path):
                path.parent.mkdir(parents=True, exist_ok=True)
                with open(path, "x", encoding="utf-8", newline="\n", opener=opener) as stream:
                    undo.callback(_remove, path)
                    stream.write(text)
        if change:
            with _writing(change.path):
                _apply(change, undo)
        undo.pop_all()


def _apply(change: Change, undo: ExitStack) -> None:
    """Replace the file in one step, so that an interruption leaves it whole. A link stays one."""
    target = change.path.resolve()
    draft = target.with_name(f".{target.name}.{uuid4().hex}")
    if change.new is not None:
        with open(draft, "xb") as stream:
            undo.callback(_remove, draft)
            if change.old is not None:
                shutil.copymode(target, draft)
            stream.write(change.new)
            stream.flush()
            os.fsync(stream.fileno())
    if (target.read_bytes() if target.exists() else None) != change.old:
        message = f"{quote(str(change.path))} has been changed meanwhile"
        raise error(NOWHERE, message, "no file was written; run this again")
    if change.new is None:
        change.path.unlink()
    else:
        os.replace(draft, target)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as failure:
        message = f"cannot write {quote(str(path))}: {failure.strerror}"
        raise error(NOWHERE, message, "no file was written") from None


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()
