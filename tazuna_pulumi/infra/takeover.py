"""Adoption and moves: the only cases in which this library looks at the cluster itself.

Both turn on the plugin's upsert, which overwrites whatever it finds, so every live Secret is
examined first. Afterwards each one is left as if the plugin had created it.
"""

from collections.abc import Iterator
from typing import NamedTuple

from ..cluster.annotations import LAST_APPLIED, OWNER_ANNOTATION
from ..cluster.client import FIELD_MANAGER, Object, SecretsApi
from ..cluster.kubeconfig import Connection
from ..contract.threads import parallel_map
from ..model import Target
from ..problems import Problem, ProblemError, error, listing, quote
from ..resolve.assemble import Resolved

_WORKERS = 4


class _Found(NamedTuple):
    target: Target
    wanted: Resolved
    live: Object | None

    @property
    def mark(self) -> str | None:
        annotations: dict[str, str] = (self.live or {}).get("metadata", {}).get("annotations", {})
        return annotations.get(OWNER_ANNOTATION)


class Takeover:
    """Reads the live Secrets when it is constructed. Raises ProblemError."""

    def __init__(
        self, connection: Connection, results: list[Resolved], *, adopt: bool, moving: bool
    ) -> None:
        self._api = SecretsApi(connection)
        self._moving = moving
        pairs = [(target, result) for result in results for target in result.manifest.targets]
        self._found = parallel_map(
            lambda pair: _Found(*pair, self._api.read(pair[0])), pairs, _WORKERS
        )
        self.marks = {each.target.id: each.mark for each in self._found if each.mark}
        self.refusals = [
            problem
            for each in self._found
            if each.live and not each.mark
            for problem in _objections(each.target, each.wanted, each.live, adopt=adopt)
        ]
        self.missing = {each.target.id for each in self._found if moving and not each.live}
        """The Secrets that a move has to create."""

    def apply(self, owner: str) -> None:
        if self.refusals:
            raise ProblemError(*self.refusals)
        # Unknown values were not compared, and would be written as no data at all.
        for target, wanted, _ in self._found:
            if wanted.values is None:
                message = f"the values of {quote(target.id)} are not known in this update"
                raise error(target.at, message, "create the resources behind its inputs first")
        # One after another, because the list is in dependsOn order.
        for each in self._found:
            target, data = each.target, each.wanted.base64()
            metadata = {
                "labels": target.labels,
                "annotations": {**target.annotations, OWNER_ANNOTATION: owner},
            }
            if each.live is None:
                if self._moving:
                    metadata_with_name = {**metadata, "name": target.name}
                    body = {"metadata": metadata_with_name, "type": target.type, "data": data}
                    self._api.create(target, {"apiVersion": "v1", "kind": "Secret", **body})
            # After a move back, a Secret of ours is stale, and Pulumi's state cannot know it.
            elif not each.mark or (self._moving and each.live.get("data", {}) != data):
                self._api.patch(target, _claim(each.live, metadata, data))


def _objections(
    target: Target, wanted: Resolved, live: Object, *, adopt: bool
) -> Iterator[Problem]:
    secret = f"the Secret {quote(target.id)}"
    if not adopt:
        yield Problem(target.at, f"{secret} already exists", 'set "adopt" to take it over')
        return
    data, ours = live.get("data", {}), wanted.base64()
    differences = {
        "keys with another value": [key for key in ours if data.get(key, ours[key]) != ours[key]],
        "keys only in the cluster": [
            k for k in data if wanted.all_keys_known and k not in wanted.keys
        ],
        "keys only in the files": [key for key in ours if key not in data],
    }
    lines = [f"{label}: {listing(keys)}" for label, keys in differences.items() if keys]
    if live.get("type") != target.type:
        lines.append(
            f"type: {quote(live.get('type', ''))} there, {quote(target.type)} in the files"
        )
    if live.get("immutable"):
        lines.append("it is immutable, so it could never be rotated")
    if lines:
        fix = "make them equal and adopt, then change the files"
        message = f"{secret} cannot be adopted: it differs from the files"
        yield Problem(target.at, message, "\n".join([*lines, fix]))


def _claim(live: Object, metadata: dict[str, dict[str, str]], data: dict[str, str]) -> list[Object]:
    """A JSON patch that marks the Secret as ours and takes our fields from their old managers.

    A key that an old manager co-owned would survive its later removal.
    """
    ours: Object = {
        "f:type": {},
        "f:data": {f"f:{key}": {} for key in data},
        "f:metadata": {
            f"f:{kind}": {f"f:{key}": {} for key in keys} for kind, keys in metadata.items() if keys
        },
    }
    managers = [
        {**entry, "fieldsV1": kept}
        for entry in live["metadata"].get("managedFields", ())
        if entry.get("manager") != FIELD_MANAGER
        and (
            kept := _without(entry.get("fieldsV1", {}), {**ours, "f:data": {}, "f:stringData": {}})
        )
    ]
    own = {"manager": FIELD_MANAGER, "operation": "Update", "apiVersion": "v1"}
    managers.append({**own, "fieldsType": "FieldsV1", "fieldsV1": ours})
    merged = {kind: {**live["metadata"].get(kind, {}), **metadata[kind]} for kind in metadata}
    merged["annotations"].pop(LAST_APPLIED, None)
    changes: Object = {
        # Makes the server refuse the patch if the Secret has changed since it was examined.
        "/metadata/resourceVersion": live["metadata"]["resourceVersion"],
        "/metadata/managedFields": managers,
        "/metadata/labels": merged["labels"],
        "/metadata/annotations": merged["annotations"],
        "/data": data,
    }
    return [{"op": "add", "path": path, "value": value} for path, value in changes.items()]


def _without(fields: Object, taken: Object) -> Object:
    kept = {}
    for name, below in fields.items():
        if name not in taken:
            kept[name] = below
        elif taken[name] and (rest := _without(below, taken[name])):
            kept[name] = rest
    return kept
