"""The files of a workflow for one project, and the steps that remain."""

import json
import os
import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ...core.plan import Plan
from ...core.problems import Report
from ...files.tazuna.lock_file import LockFile
from ...files.text.reading import File
from ..reporting import Step
from .layout import Layout, existing_stacks, stacks_for
from .logins import logins_for
from .systems import SYSTEMS, filled

_SCRIPT = "tazuna-ci.sh"


class Workflow:
    """Takes the plans by environment. It writes nothing. Raises ProblemError."""

    def __init__(
        self, system: str, layout: Layout, plans: Mapping[str, Plan], report: Report
    ) -> None:
        self._layout = layout
        self._stacks = stacks_for(plans, layout.folder)
        by_stack = {stack: plans[name] for name, stack in self._stacks.items()}
        self._logins = logins_for(by_stack, system, report)
        self._system = SYSTEMS[system](layout, by_stack, self._logins)
        lock_file = LockFile(File.root(layout.file))
        self._has_lock = bool(lock_file.lock)
        self._file, lock = (
            Path(os.path.relpath(path, layout.folder)).as_posix()
            for path in (layout.file, lock_file.name)
        )
        script = filled(
            "script.sh",
            NAME=layout.name,
            BRANCH=shlex.quote(layout.branch),
            ENVIRONMENT="''" if "" in plans else "$stack",
            FILE=shlex.quote(self._file),
            LOCK=shlex.quote(lock),
            REQUESTS=filled(f"{system}.sh"),
            IF_UNCHANGED=self._system.if_unchanged,
        )
        self.files = {layout.folder / _SCRIPT: script, **self._system.files()}

    def steps(
        self, entering: Sequence[str], settings: Sequence[str], requirements: str
    ) -> list[Step]:
        """List what remains. `entering` leads to the project, and `settings` set up a new stack."""
        steps = [Step(text) for text in self._logins.advice]
        if "@ file:" in requirements:
            text = "In requirements.txt, replace the path on this machine with a git URL or a wheel"
            steps.append(Step(f"{text}\nthat the jobs can reach."))
        if commands := list(self._stack_commands(settings)):
            text = (
                "Make the stacks where the jobs can reach them (`pulumi login URL`). If one\n"
                "is deployed under another name, use `pulumi stack rename` instead."
            )
            steps.append(Step(text, [*entering, *commands]))
        if self._logins.identities:
            steps.append(Step("\n".join(self._trust_lines())))
        branch = self._layout.branch
        push = (
            f"Commit the files, with each Pulumi.<stack>.yaml, and push them to {branch}. That "
            "deploys, and\nthe schedule"
        )
        if self._has_lock:
            last = Step(f"{push} proposes each rotation as a change to the lock.")
        else:
            review = "To review those first, commit a lock, from the project's folder:"
            lock = shlex.join(["tazuna-pulumi", "lock", f"--file-path={self._file}"])
            last = Step(f"{push} deploys each rotation. {review}", [lock])
        if not self._layout.is_in_git:
            text = "Make the project's folder the top of a repository, where the workflow must lie:"
            steps.append(Step(text, [f"git init --initial-branch={branch}"]))
        return [*steps, *self._system.steps(), last]

    def _stack_commands(self, settings: Sequence[str]) -> Iterator[str]:
        existing = existing_stacks(self._layout.folder)
        for stack in self._stacks.values():
            if stack not in existing:
                yield f"pulumi stack init {stack}"
                yield from settings
                yield "pulumi config set restart true  # to restart the users of a changed key"

    def _trust_lines(self) -> Iterator[str]:
        yield "Let the sources trust each environment's jobs, and no others:"
        for stack, identities in self._logins.identities.items():
            for identity in identities:
                yield f"  {identity.description},"
                if identity.goes_by_subject:
                    yield f'    only for the "sub" of {self._system.subject(stack)}'
                else:
                    yield f"    only for the claims {json.dumps(self._system.claims(stack))}"
