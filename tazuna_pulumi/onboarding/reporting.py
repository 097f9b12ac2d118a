"""What the commands tell the user: their progress, their outcome, and what to do next."""

import os
import shlex
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import NamedTuple, TypeVar

from .drafts import ROOT_FILE
from .project import Project

T = TypeVar("T")

QUIET_SECONDS = 2.0
DEFAULT_STACK = "dev"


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


def comparison_step(project: Project) -> Step:
    flags = [f" -e {shlex.quote(name)}" if name else "" for name in project.environments]
    commands = [f"tazuna-pulumi diff -f {_shell_path(project.root)}{each}" for each in flags]
    return Step("See that the files give the Secrets that the cluster has:", commands)


def adoption_step(project: Project, settings: Sequence[str] = ()) -> Step:
    """Tell how a stack adopts the Secrets. `settings` are further commands for a new one."""
    adopt = ["pulumi config set adopt true", "pulumi up", "pulumi config rm adopt", "pulumi up"]
    folder, text = project.folder, "Let Pulumi adopt them, which changes no data."
    if not project.exists:
        text += (
            " In a program that you already have,\n"
            "give TazunaSecrets that path and adopt=True. For a new project:"
        )
        return Step(text, [init_command(folder), *set_up_commands(folder), *settings, *adopt])
    text += (
        " The new manifests have no tags: if the\n"
        "stack selects by tags, add one. In a program of your own, give adopt=True. Otherwise,\n"
        "in the folder and the stack that deploy this project to that cluster:"
    )
    has_program = (folder / "Pulumi.yaml").exists()
    return Step(text, [*(_enter(folder) if has_program else ()), *adopt])


def init_command(folder: Path) -> str:
    return f"tazuna-pulumi init {_shell_path(folder)} -f {_shell_path(folder / ROOT_FILE)}"


def set_up_commands(folder: Path, stack: str = DEFAULT_STACK) -> list[str]:
    return [*_enter(folder), "pulumi install", f"pulumi stack init {stack}"]


def _enter(folder: Path) -> list[str]:
    return [] if folder == Path() else [f"cd {_shell_path(folder)}"]


def _shell_path(path: Path) -> str:
    """Quote a path for a shell, so that no command takes it for a flag."""
    return shlex.quote(os.path.join(os.curdir, path) if str(path).startswith("-") else str(path))
