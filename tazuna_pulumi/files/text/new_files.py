"""Writes new files: all of them or none, and never over an existing one."""

import os
from collections.abc import Collection, Iterable, Mapping
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

from ...core.problems import NOWHERE, Problem, ProblemError, error, quote

_MOVE = "nothing was written; move it away, or choose another folder"


def in_the_way(paths: Iterable[Path]) -> list[Problem]:
    """List the files and links that are at one of the paths, or where one needs a folder."""
    paths = list(paths)
    folders = {folder for path in paths for folder in path.parents}
    taken = [*paths, *(folder for folder in sorted(folders) if not os.path.isdir(folder))]
    found = [path for path in taken if os.path.lexists(path)]
    problems = [Problem(NOWHERE, f"{quote(str(path))} is in the way") for path in found]
    if problems:
        problems[-1] = problems[-1]._replace(hint=_MOVE)
    return problems


def write_new(files: Mapping[Path, str], *, private: Collection[Path] = ()) -> None:
    """Create the files. Only their owner can read the `private` ones. Raises ProblemError."""
    if problems := in_the_way(files):
        raise ProblemError(*problems)
    with ExitStack() as undo:
        for path, text in files.items():
            opener = partial(os.open, mode=0o600 if path in private else 0o666)
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                with open(path, "x", encoding="utf-8", newline="\n", opener=opener) as stream:
                    undo.callback(_remove, path)
                    stream.write(text)
            except OSError as failure:
                message = f"cannot write {quote(str(path))}: {failure.strerror}"
                raise error(NOWHERE, message, "no file was written") from None
        undo.pop_all()


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()
