"""What the commands tell the user: their progress, their outcome, and what to do next."""

import os
import shlex
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import NamedTuple, TypeVar

from .drafts import ROOT_FILE

T = TypeVar("T")

QUIET_SECONDS = 2.0


class Progress:
    """Shows how far a long task is, at most once in QUIET_SECONDS."""

    def __init__(self, show: Callable[[str], None]) -> None:
        self.show = show

    def counter(self, doing: str, total: int) -> Callable[[], None]:
        """Return a function to call for each step, from any thread."""
        numbers, due = count(1), time.monotonic() + QUIET_SECONDS

        def step() -> None:
            nonlocal due
            number = next(numbers)
            if time.monotonic() >= due:
                due = time.monotonic() + QUIET_SECONDS
                self.show(f"{doing} {number} of {total}")

        return step

    def over(self, doing: str, items: Sequence[T]) -> Iterator[T]:
        """Yield the items, and count each as a step."""
        step = self.counter(doing, len(items))
        for item in items:
            step()
            yield item


class Step(NamedTuple):
    """Something for the user to do next."""

    text: str
    commands: Sequence[str] = ()


class Outcome(NamedTuple):
    summary: str
    steps: Sequence[Step] = ()
    rows: Sequence[Sequence[str]] = ()
    """A table to show before the summary, with its heading."""


def comparison_step(folder: Path) -> Step:
    command = f"tazuna-pulumi diff -f {_shell_path(folder / ROOT_FILE)}"
    return Step("See that the files give the Secrets that the cluster has:", [command])


def adoption_step(folder: Path, settings: Sequence[str] = ()) -> Step:
    """Tell how a stack adopts the Secrets. `settings` are further commands for its config."""
    text = (
        "Let Pulumi adopt them, which changes no data. In a program that you already have,\n"
        "give TazunaSecrets that path and adopt=True. For a new project:"
    )
    adopt = ["pulumi config set adopt true", "pulumi up", "pulumi config rm adopt"]
    return Step(text, [init_command(folder), *set_up_commands(folder), *settings, *adopt])


def init_command(folder: Path) -> str:
    return f"tazuna-pulumi init {_shell_path(folder)} -f {_shell_path(folder / ROOT_FILE)}"


def set_up_commands(folder: Path) -> list[str]:
    enter = [] if folder == Path() else [f"cd {_shell_path(folder)}"]
    return [*enter, "pulumi install", "pulumi stack init dev"]


def _shell_path(path: Path) -> str:
    """Quote a path for a shell, so that no command takes it for a flag."""
    return shlex.quote(os.path.join(os.curdir, path) if str(path).startswith("-") else str(path))
