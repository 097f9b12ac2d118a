"""Checks drafts of GenesisSecrets, and turns them into the files of a repository."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ..contract import Run
from ..core.plan import Plan
from ..core.problems import Report
from ..files.tazuna.plan import read_plan
from ..files.tazuna.tazuna_file import API_VERSION, GENESIS_SECRET
from ..files.text.yaml_writer import OneLine, dump_yaml

ROOT_FILE = "tazuna.yaml"
# A Secret's name can be longer than a file's.
_MAX_STEM = 200

YamlMapping = dict[str, Any]
"""A part of a file, spelt as it is there."""


class Draft(NamedTuple):
    """A GenesisSecret for the Secrets of one name."""

    name: str
    namespaces: list[str]
    keys: YamlMapping
    """The part of its spec that gives the keys, which is all but `outputs`."""
    type: str
    labels: Mapping[str, str]
    annotations: Mapping[str, str]

    @property
    def secrets(self) -> list[str]:
        return [f"{namespace}/{self.name}" for namespace in self.namespaces]

    def spec(self) -> YamlMapping:
        first, *more = self.namespaces
        secret = {
            **({"namespaces": list(self.namespaces)} if more else {"namespace": first}),
            "name": self.name,
            "type": "" if self.type == "Opaque" else self.type,
            "labels": dict(self.labels),
            "annotations": dict(self.annotations),
        }
        return {**self.keys, "outputs": [{"kubernetesSecret": without_defaults(secret)}]}

    def path(self) -> str:
        stem = self.name
        if len(stem) > _MAX_STEM:
            stem = f"{stem[:_MAX_STEM]}-{hashlib.sha256(stem.encode()).hexdigest()[:8]}"
        return f"genesissecrets/{self.namespaces[0]}/{stem}.yaml"


def without_defaults(fields: Mapping[str, Any]) -> YamlMapping:
    """Drop the fields that are empty, and so have their default. False is kept."""
    return {name: each for name, each in fields.items() if each or each is False}


def provider_entry(name: str, kind: str, block: Mapping[str, Any]) -> YamlMapping:
    return without_defaults({"name": name, "type": kind, kind: without_defaults(block)})


def as_plan(
    providers: Sequence[YamlMapping], drafts: Sequence[Draft], run: Run, report: Report
) -> Plan:
    """Return the plan that the files would give."""
    manifests = [
        {"name": each.secrets[0], "type": GENESIS_SECRET, "genesisSecret": {"spec": each.spec()}}
        for each in drafts
    ]
    return read_plan(run, None, None, report, spec={"providers": providers, "manifests": manifests})


def as_files(
    folder: Path, providers: Sequence[YamlMapping], drafts: Sequence[Draft]
) -> dict[Path, str]:
    """Return each file's text. Manifests whose Secrets share a name get the namespace too."""
    drafts = sorted(drafts, key=lambda each: each.secrets)
    uses = Counter(each.name for each in drafts)
    manifests = [
        OneLine(
            name=each.name if uses[each.name] == 1 else each.secrets[0],
            type=GENESIS_SECRET,
            path=each.path(),
        )
        for each in drafts
    ]
    root = _document("Tazuna", without_defaults({"providers": providers, "manifests": manifests}))
    files = {folder / each.path(): _document("GenesisSecret", each.spec()) for each in drafts}
    # tazuna.yaml is a template. It comes last, so that it never names a file that is not there.
    return {**files, folder / ROOT_FILE: root.replace("{{", '{{ "{{" }}')}


def _document(kind: str, spec: YamlMapping) -> str:
    return dump_yaml({"apiVersion": API_VERSION, "kind": kind, "spec": spec})
