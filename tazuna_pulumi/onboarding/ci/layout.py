"""Where a project lies in its Git repository, and what its jobs and stacks are called."""

import os
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ...core.problems import NOWHERE, error, quote
from ...net.failure import Failure
from ...net.process import run_tool

_USUAL_BRANCHES = ("main", "master")
_ONLY_STACK = "production"
_GIT_SECONDS = 10
# What Pulumi takes for a stack, Git in a branch, and both CI systems for an environment.
_STACK = re.compile(r"\w[\w-]*(\.[\w-]+)*", re.ASCII)
_LONGEST_STACK = 100


class Layout(NamedTuple):
    root: Path
    """The top of the repository. Without one, the project's folder is to become that."""
    folder: Path
    file: Path
    """The root tazuna.yaml. All three paths are absolute."""
    is_in_git: bool
    branch: str
    """The branch that is deployed."""

    @property
    def subfolder(self) -> str:
        return self.folder.relative_to(self.root).as_posix()

    @property
    def name(self) -> str:
        """Name the workflow, so that the projects of one repository share no job and no branch."""
        words = re.findall("[a-z0-9]+", self.subfolder.lower())
        return "-".join(words if "secrets" in words else ["secrets", *words])[:60].rstrip("-")


def find_layout(folder: Path, file: Path) -> Layout:
    """Raises ProblemError if a job could not reach the project or its file."""
    # The lock lies beside the file as it is named, even if that is a link.
    folder, file = Path(os.path.realpath(folder)), Path(os.path.realpath(file.parent), file.name)
    tops = (each for each in (folder, *folder.parents) if os.path.lexists(each / ".git"))
    top = next(tops, None)
    layout = Layout(top or folder, folder, file, bool(top), _branch(top) if top else "main")
    if not file.is_relative_to(layout.root):
        message = f"{quote(str(file))} is outside the project's Git repository, so no job has it"
        raise error(NOWHERE, message, "run `git init` in a folder that holds both")
    for path in (layout.subfolder, file.relative_to(layout.root).as_posix()):
        # GitHub would run an expression, and has no escape for one in a working directory.
        if not path.isprintable() or "${{" in path:
            raise error(NOWHERE, f"a workflow cannot name the path {quote(path)}", "rename it")
    if not re.fullmatch(r"\w[\w./-]*", layout.branch):
        message = f"a workflow cannot name the branch {quote(layout.branch)}"
        raise error(NOWHERE, message, 'give it a name of letters, digits and "_./-"')
    return layout


def _branch(root: Path) -> str:
    """Find the remote's default branch, or else the likeliest local one."""

    def git(*arguments: str) -> str:
        with suppress(Failure):
            command = ["git", *arguments]
            done = run_tool(command, timeout=_GIT_SECONDS, install_hint="", folder=str(root))
            return done.stdout.decode(errors="replace").strip()
        return ""

    if remote := git("symbolic-ref", "--quiet", "refs/remotes/origin/HEAD"):
        return remote.removeprefix("refs/remotes/origin/")
    for name in _USUAL_BRANCHES:
        if git("for-each-ref", f"refs/heads/{name}", f"refs/remotes/origin/{name}"):
            return name
    return git("branch", "--show-current") or _USUAL_BRANCHES[0]


def existing_stacks(folder: Path) -> list[str]:
    configs = sorted(folder.glob("Pulumi.*.yaml"))
    return [each.stem.removeprefix("Pulumi.") for each in configs]


def stacks_for(environments: Collection[str], folder: Path) -> dict[str, str]:
    """Give each environment, or "" for none, the name of its stack. Raises ProblemError."""
    stacks = {name: name for name in environments}
    if list(environments) == [""]:
        existing = existing_stacks(folder)
        stacks = {"": existing[0] if len(existing) == 1 else _ONLY_STACK}
    owners: dict[str, str] = {}
    for stack in stacks.values():
        if len(stack) > _LONGEST_STACK or not _STACK.fullmatch(stack):
            hint = (
                f"rename it: use up to {_LONGEST_STACK} ASCII letters, digits and underscores, "
                'with "-" or "." between them'
            )
            raise error(NOWHERE, f"{quote(stack)} cannot name a stack and its jobs", hint)
        # GitHub ignores the case of an environment's name.
        for name in (stack.lower(), f"{stack.lower()}-preview"):
            if (other := owners.setdefault(name, stack)) != stack:
                message = f"jobs for {quote(other)} and {quote(stack)} would share their identity"
                raise error(NOWHERE, message, "rename one of these environments")
    return stacks
