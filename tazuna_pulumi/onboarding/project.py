"""The project that an import writes to: a new one, or one that it adds to."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import NamedTuple

from ..contract import Run
from ..core.plan import Plan
from ..core.problems import NOWHERE, ProblemError, Report, choices, error, listing, quote
from ..files.tazuna.plan import read_plan
from ..files.tazuna.repository import declared_environments, load_repository
from ..files.tazuna.tazuna_file import API_VERSION, GENESIS_SECRET
from ..files.text.new_files import Change, in_the_way, write_new
from ..files.text.reading import File
from ..files.text.yaml_insertion import as_template
from ..files.text.yaml_writer import OneLine, dump_yaml
from ..resolve.cluster_sources import own_outputs
from .drafts import ROOT_FILE, Draft, YamlMapping, without_defaults
from .root_file import RootFile


class Additions(NamedTuple):
    """What an import is about to write."""

    files: dict[Path, str]
    change: Change | None
    """That of a tazuna.yaml that exists."""
    provider_names: dict[str, str]
    """The name that each provider has in the project, by the name that it asked for."""

    def write(self) -> None:
        write_new(self.files, change=self.change)


class Project:
    """What `--out` names: a folder, or a tazuna.yaml under any name. Raises ProblemError."""

    def __init__(self, out: Path, environments: Sequence[str], report: Report) -> None:
        self.root = out if os.path.isfile(out) else out / ROOT_FILE
        self.folder = self.root.parent
        self.exists = os.path.isfile(self.root)
        self._manifest_names: set[str] = set()
        self._provider_names: set[str] = set()
        self._paths: set[str] = set()
        self._plans: list[Plan] = []
        self._outputs: dict[str, str] = {}
        """The manifest that writes each Secret."""
        self._root_file: RootFile | None = None
        declared = declared_environments(File.root(self.root)) if self.exists else []
        self.environments = self._chosen(list(dict.fromkeys(environments)), declared)
        """Those that get the Secrets. It is [""] in a project that has none."""
        if self.exists:
            for name in declared or [""]:
                self._read(name, report)
            self._root_file = RootFile(self.root, declared or [""])

    def _chosen(self, given: list[str], declared: list[str]) -> list[str]:
        if declared and not given:
            message = f"{quote(str(self.root))} has the environments {listing(declared)}"
            raise error(NOWHERE, message, "give -e for each one that is to get these Secrets")
        for name in given:
            if name not in declared:
                hint = choices(name, declared, "declared environments")
                raise error(NOWHERE, f"the environment {quote(name)} is not declared", hint)
        return given or [""]

    def _read(self, environment: str, report: Report) -> None:
        """Note the names that the environment has taken and, if it is chosen, its Secrets."""
        run, found = Run(self.root, offline=True), Report()
        with found.collecting():
            repository = load_repository(run, environment, found)
        if problems := [each for each in found.problems("error") if not each.at.unread]:
            refusal = error(
                NOWHERE,
                f"{quote(str(self.root))} is in the way: it cannot be read, so nothing is added",
                "mend it, or choose another folder",
            )
            raise ProblemError(*problems, *refusal.problems)
        self._manifest_names |= {each.name for each in repository.manifests}
        self._paths |= {os.path.normpath(each.path.reveal()) for each in repository.manifests}
        self._provider_names |= {each.name for each in repository.spec.providers}
        if environment not in self.environments:
            return
        self._plans.append(plan := read_plan(run, environment, None, found := Report()))
        for each in plan.definitions:
            self._outputs |= {target.id: each.name for target in each.targets}
        if found.failed or not plan.complete:
            message = f"not all of {quote(str(self.root))} can be checked, so it may have a Secret"
            hint = "`tazuna-pulumi check` finds one that two manifests write"
            report.warning(NOWHERE, f"{message} of this import already", hint)

    @property
    def secrets(self) -> set[str]:
        return set(self._outputs)

    def obstacle(self, secret: str) -> str:
        """Say why the project cannot take the Secret, or nothing."""
        if manifest := self._outputs.get(secret):
            return f"the manifest {quote(manifest)} writes the Secret {quote(secret)} already"
        for plan in self._plans:
            for entry, _ in own_outputs(plan, {secret}):
                return f"the project reads the Secret {quote(secret)}, at {entry.uri_at}"
        return ""

    def additions(self, providers: Sequence[YamlMapping], drafts: Sequence[Draft]) -> Additions:
        """Plan the files. What would clash with a name of the project gets a number."""
        names, new_providers = self._name_providers(providers)
        drafts = sorted(drafts, key=lambda each: (each.home, each.name))
        uses = Counter(each.name for each in drafts)
        manifest_names, paths = set(self._manifest_names), set(self._paths)
        files, manifests = {}, []
        for draft in drafts:
            is_plain = uses[draft.name] == 1 and draft.name not in manifest_names
            wanted = draft.name if is_plain else f"{draft.home}/{draft.name}"
            name = _claim(_numbered(wanted), manifest_names)
            path = _claim((f"{stem}.yaml" for stem in _numbered(draft.stem())), paths, self._has)
            manifests.append(OneLine(name=name, type=GENESIS_SECRET, path=path))
            files[self.folder / path] = _document("GenesisSecret", draft.renamed(names).spec())
        change = None
        if self._root_file:
            change = self._root_file.with_more(new_providers, manifests, self.environments)
        else:
            # It comes last, so that it never names a file that is not there.
            spec = without_defaults({"providers": new_providers, "manifests": manifests})
            files[self.root] = as_template(_document("Tazuna", spec))
        if problems := in_the_way(files, change):
            raise ProblemError(*problems)
        return Additions(files, change, names)

    def _has(self, path: str) -> bool:
        return self.exists and os.path.lexists(self.folder / path)

    def _name_providers(
        self, providers: Sequence[YamlMapping]
    ) -> tuple[dict[str, str], list[YamlMapping]]:
        """Name each provider, and list those that the project does not have yet."""
        names: dict[str, str] = {}
        new = []
        reserved = {each["name"] for each in providers}
        for provider in providers:
            own = provider["name"]
            for name in (n for n in _numbered(own) if n == own or n not in reserved):
                renamed = provider | {"name": name}
                if name not in self._provider_names:
                    new.append(renamed)
                    break
                if self._root_file and self._root_file.declares(renamed, self.environments):
                    break
            names[own] = name
            reserved.add(name)
        return names, new


def _numbered(name: str) -> Iterator[str]:
    yield name
    yield from (f"{name}-{number}" for number in count(2))


def _claim(
    names: Iterator[str], taken: set[str], exists: Callable[[str], bool] = lambda _: False
) -> str:
    name = next(each for each in names if each not in taken and not exists(each))
    taken.add(name)
    return name


def _document(kind: str, spec: YamlMapping) -> str:
    return dump_yaml({"apiVersion": API_VERSION, "kind": kind, "spec": spec})
