"""What to do after a command that wrote files."""

import os
import shlex
from argparse import Namespace
from collections.abc import Iterable, Sequence
from pathlib import Path

from .drafts import ROOT

Step = tuple[str, list[str]]
"""What to do in words, and as commands."""


def numbered(steps: Iterable[Step]) -> str:
    lines = ["", "Next:"]
    for number, (text, commands) in enumerate(steps, 1):
        lines.append(f"{number}. " + text.replace("\n", "\n   "))
        lines += (f"     {command}" for command in commands)
    return "\n".join(lines)


def argument(path: Path) -> str:
    """For a shell, and never taken for a flag."""
    return shlex.quote(os.path.join(os.curdir, path) if str(path).startswith("-") else str(path))


def comparison(folder: Path) -> Step:
    command = f"tazuna-pulumi diff -f {argument(folder / ROOT)}"
    return "See that the files give the Secrets that the cluster has:", [command]


def set_up(folder: Path) -> list[str]:
    enter = [] if folder == Path() else [f"cd {argument(folder)}"]
    return [*enter, "pulumi install", "pulumi stack init dev"]


def cluster_settings(arguments: Namespace) -> list[str]:
    """So that the stack goes to the cluster that the flags named."""
    kubeconfig = arguments.kubeconfig and os.path.abspath(arguments.kubeconfig)
    given = {"kubernetes:kubeconfig": kubeconfig, "kubernetes:context": arguments.context}
    return [shlex.join(["pulumi", "config", "set", *each]) for each in given.items() if each[1]]


def adoption(folder: Path, settings: Sequence[str] = ()) -> Step:
    """`settings` are further commands for the stack's config."""
    text = (
        "Let Pulumi adopt them, which changes no data. In a program that you already have,\n"
        "give TazunaSecrets that path and adopt=True. For a new project:"
    )
    return text, [
        f"tazuna-pulumi init {argument(folder)} -f {argument(folder / ROOT)}",
        *set_up(folder),
        *settings,
        "pulumi config set adopt true",
        "pulumi up",
        "pulumi config rm adopt",
    ]
