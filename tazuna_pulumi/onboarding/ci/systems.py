"""What differs between GitHub Actions and GitLab CI: the files, and the steps by hand."""

import json
import os
import re
import shlex
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Collection
from importlib.resources import files
from pathlib import Path

from ...core.problems import listing
from ...files.text.yaml_writer import dump_yaml
from ..reporting import Step
from .layout import Layout
from .logins import Logins

_STATE = "PULUMI_BACKEND_URL and PULUMI_CONFIG_PASSPHRASE, or PULUMI_ACCESS_TOKEN"


def filled(template: str, **texts: str) -> str:
    """Fill in a template's @MARKS@ in one pass, so that a mark in a user's text stays text."""
    text = (files(__package__) / "templates" / template).read_text(encoding="utf-8")
    return re.sub("@([A-Z_]+)@", lambda mark: texts[mark[1]], text)


def _yaml(value: object) -> str:
    """Spell printable text, or a list of it, so that YAML takes none for a number or a flag."""
    return json.dumps(value, ensure_ascii=False)


def _more_lines(mapping: object, indent: int) -> str:
    return "\n" + textwrap.indent(dump_yaml(mapping), " " * indent).rstrip() if mapping else ""


class System(ABC):
    if_unchanged = ""
    """The script's further lines for a branch that holds the proposal already."""

    def __init__(self, layout: Layout, stacks: Collection[str], logins: Logins) -> None:
        self.layout, self.stacks, self.logins = layout, list(stacks), logins

    @abstractmethod
    def files(self) -> dict[Path, str]: ...

    @abstractmethod
    def claims(self, stack: str) -> dict[str, str]:
        """Give the claims that only the stack's jobs on the deployed branch have in their token."""

    @abstractmethod
    def subject(self, stack: str) -> str:
        """Say what the claim "sub" names, for the sources that go by that alone."""

    @abstractmethod
    def steps(self) -> list[Step]: ...

    def _variables_step(self, opening: str) -> Step:
        lines = ["KUBECONFIG_TEXT, a kubeconfig for its cluster", _STATE]
        if self.logins.settings:
            lines.append(", ".join(self.logins.settings))
        return Step("\n  ".join([opening, *lines]))


class GitHub(System):
    # An earlier run may have pushed the branch, and then been refused the pull request.
    if_unchanged = "\n      open_request FETCH_HEAD"

    def files(self) -> dict[Path, str]:
        layout = self.layout
        variables = {name: f"${{{{ vars.{name} }}}}" for name in self.logins.settings}
        text = filled(
            "github.yml",
            NAME=layout.name,
            BRANCH=_yaml(layout.branch),
            REF=f"'refs/heads/{layout.branch}'",
            FOLDER=_yaml(layout.subfolder),
            STACKS=_yaml(self.stacks),
            LOGINS=_more_lines(variables | self.logins.constants, 10),
        )
        return {layout.root / ".github" / "workflows" / f"{layout.name}.yml": text}

    def claims(self, stack: str) -> dict[str, str]:
        ref = f"refs/heads/{self.layout.branch}"
        return {"repository": "<owner>/<name>", "environment": stack, "ref": ref}

    def subject(self, stack: str) -> str:
        return f"this repository's environment {stack}"

    def steps(self) -> list[Step]:
        variables = (
            f"Under Settings > Environments, make {listing(self.stacks)}, limited to the branch "
            f"{self.layout.branch}.\nGive each these. The kubeconfig, the passphrase and the token "
            "are secrets, the rest variables:"
        )
        requests = (
            "Under Settings > Actions > General, allow GitHub Actions to create pull requests."
        )
        return [self._variables_step(variables), Step(requests)]


class GitLab(System):
    @property
    def _path(self) -> str:
        return f".gitlab/{self.layout.name}.yml"

    @property
    def _pipeline(self) -> Path:
        return self.layout.root / ".gitlab-ci.yml"

    def files(self) -> dict[Path, str]:
        layout, logins = self.layout, self.logins
        tokens = {name: {"aud": audience} for name, audience in logins.audiences.items()}
        more = {"id_tokens": tokens, "variables": logins.constants}
        text = filled(
            "gitlab.yml",
            NAME=layout.name,
            BRANCH=_yaml(layout.branch),
            ENTER=_yaml(f"cd {shlex.quote(f'./{layout.subfolder}')}"),
            STACKS=_yaml(self.stacks),
            LOGINS=_more_lines({key: value for key, value in more.items() if value}, 2),
        )
        written = {layout.root / self._path: text}
        if not os.path.lexists(self._pipeline):
            written[self._pipeline] = f"include:\n  - local: {self._path}\n"
        return written

    def claims(self, stack: str) -> dict[str, str]:
        branch = {"ref_type": "branch", "ref": self.layout.branch, "ref_protected": "true"}
        return {"project_path": "<group>/<name>", "environment": stack, **branch}

    def subject(self, stack: str) -> str:
        return f"this project's branch {self.layout.branch}, which names no environment"

    def steps(self) -> list[Step]:
        variables = (
            f"Protect the branch {self.layout.branch}. Under Settings > CI/CD > Variables, add "
            f"these as protected,\nwith a scope for each environment ({listing(self.stacks)}):"
        )
        schedule = (
            'Under Settings > CI/CD > Job token permissions, tick "Allow Git push requests".\n'
            f"Under Build > Pipeline schedules, add one for {self.layout.branch}, such as "
            "17 * * * *."
        )
        steps = [self._variables_step(variables), Step(schedule)]
        if os.path.lexists(self._pipeline):
            text = (
                'In .gitlab-ci.yml, add this under "include". If it lists its stages, they must\n'
                "have test and deploy."
            )
            steps.insert(0, Step(text, [f"- local: {self._path}"]))
        return steps


SYSTEMS: dict[str, type[System]] = {"github": GitHub, "gitlab": GitLab}
