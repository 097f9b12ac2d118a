"""Drafts of GenesisSecrets, and their check."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ..contract import Run
from ..core.plan import Plan
from ..core.problems import Report
from ..files.tazuna.plan import read_plan

ROOT_FILE = "tazuna.yaml"
# A Secret's name can be longer than a file's.
_MAX_STEM = 200
# No namespace can have this name.
_SELECTED_FOLDER = "by_label"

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
    merge: bool = False
    """Only its keys are ours, so the type, the labels and the annotations are not written."""
    selectors: Sequence[YamlMapping] = ()
    selected: Sequence[str] = ()
    """The namespaces that `selectors` are known to select today."""

    @property
    def secrets(self) -> list[str]:
        namespaces = dict.fromkeys((*self.namespaces, *self.selected))
        return [f"{namespace}/{self.name}" for namespace in namespaces]

    @property
    def home(self) -> str:
        """The folder of its file."""
        return _SELECTED_FOLDER if self.selectors else self.namespaces[0]

    def renamed(self, providers: Mapping[str, str]) -> "Draft":
        """Return the draft with other names for its providers."""

        def rename(part: YamlMapping) -> YamlMapping:
            return part | {"provider": providers[part["provider"]]} if "provider" in part else part

        entries = without_defaults({"secrets": list(map(rename, self.keys.get("secrets", ())))})
        return self._replace(keys=rename(self.keys) | entries)

    def spec(self) -> YamlMapping:
        places: list[YamlMapping] = [{"namespaceSelector": each} for each in self.selectors]
        if len(self.namespaces) > 1:
            places.append({"namespaces": list(self.namespaces)})
        elif self.namespaces:
            places.append({"namespace": self.namespaces[0]})
        metadata = {
            "type": "" if self.type == "Opaque" else self.type,
            "labels": dict(self.labels),
            "annotations": dict(self.annotations),
        }
        secret = {"name": self.name} | (
            {"merge": True} if self.merge else without_defaults(metadata)
        )
        return {**self.keys, "outputs": [{"kubernetesSecret": each | secret} for each in places]}

    def stem(self) -> str:
        """Return the path of its file, without the ending."""
        stem = self.name
        if len(stem) > _MAX_STEM:
            stem = f"{stem[:_MAX_STEM]}-{hashlib.sha256(stem.encode()).hexdigest()[:8]}"
        return f"genesissecrets/{self.home}/{stem}"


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
        {"name": f"{each.home}/{each.name}", "genesisSecret": {"spec": each.spec()}}
        for each in drafts
    ]
    return read_plan(run, None, None, report, spec={"providers": providers, "manifests": manifests})
