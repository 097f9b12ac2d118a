"""Writing files where there are none: all of them, or none."""

import os
from collections.abc import Collection, Iterable, Mapping
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

from ...core.problems import NOWHERE, Problem, ProblemError, error, quote

_MOVE = "nothing was written; move it away, or choose another folder"


def in_the_way(paths: Iterable[Path]) -> list[Problem]:
    """A file or link at one of the paths, or where one needs a folder."""
    paths = list(paths)
    folders = {folder for path in paths for folder in path.parents}
    taken = [*paths, *(folder for folder in sorted(folders) if not os.path.isdir(folder))]
    found = [f"{quote(str(path))} is in the way" for path in taken if os.path.lexists(path)]
    return [Problem(NOWHERE, each, _MOVE * (each is found[-1])) for each in found]


def write_new(files: Mapping[Path, str], *, private: Collection[Path] = ()) -> None:
    """Only their owner can read the `private` ones. Raises ProblemError."""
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
