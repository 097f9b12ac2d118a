"""A declared Secret beside the live one, and beside the state's. What comes out holds no value."""

import json
from collections.abc import Iterator, Mapping
from types import MappingProxyType
from typing import NamedTuple

from ..core.annotations import LAST_APPLIED, OWN_ANNOTATIONS, OWNER_ANNOTATION, SERIALS_ANNOTATION
from ..core.desired import Object, Target
from ..core.problems import listing, quote
from ..core.values import UNKNOWN, Unknown
from ..gocompat.json_text import parse_json
from .facts import Sighting

METADATA_MAPS = ("labels", "annotations")
IMMUTABLE = "it is immutable, so it could never be rotated"
_FILLED_BY_KUBERNETES = {"kubernetes.io/service-account-token": ("ca.crt", "namespace", "token")}


class Declared(NamedTuple):
    target: Target
    data: Mapping[str, str | Unknown]
    """In base64."""
    complete: bool
    """False when there may be more keys."""
    before: Object | None = None
    """What the plugin was last given for it."""
    serials: Mapping[str, int] = MappingProxyType({})
    """The serial numbers of the generated values in `data`."""

    def __repr__(self) -> str:
        return f"Declared({self.target.id!r})"

    @property
    def known(self) -> bool:
        return self.complete and UNKNOWN not in self.data.values()

    @property
    def empty_keys(self) -> list[str]:
        return [key for key, text in self.data.items() if text == ""]

    @property
    def changes_type(self) -> bool:
        return self.before is not None and self.before.get("type") != self.target.type

    def metadata(self, owner: str | None) -> Object:
        return self.target.metadata({OWNER_ANNOTATION: owner, **serials_annotation(self.serials)})

    def changes(self) -> bool | None:
        """Whether the plugin will write it. None when that cannot be told."""
        if self.before is None or not self.known:
            return None
        mark = self.before["metadata"].get("annotations", {}).get(OWNER_ANNOTATION)
        now = self.metadata(mark), self.target.type, self.data
        return now != (
            self.before["metadata"],
            self.before.get("type"),
            self.before.get("data", {}),
        )


def serials_annotation(serials: Mapping[str, int]) -> dict[str, str]:
    """Return the annotation that records them, or none if there is nothing to record."""
    # A value that has no serial number yet must not change the Secrets that have it.
    counted = {name: serial for name, serial in sorted(serials.items()) if serial}
    return {SERIALS_ANNOTATION: json.dumps(counted)} if counted else {}


def live_serials(live: Object) -> dict[str, int]:
    text = live["metadata"].get("annotations", {}).get(SERIALS_ANNOTATION)
    found = parse_json(text) if text else None
    if not isinstance(found, dict):
        return {}
    return {name: int(text) for name, text in found.items() if str(text).isdecimal()}


def sight(live: Object) -> Sighting:
    """What a Secret's metadata says about whose it is."""
    metadata = live["metadata"]
    seen = Sighting(uid=metadata["uid"], mark=metadata.get("annotations", {}).get(OWNER_ANNOTATION))
    if owners := metadata.get("ownerReferences"):
        seen["owners"] = [f"{owner['kind']}/{owner['name']}" for owner in owners]
    if "deletionTimestamp" in metadata:
        seen["deleting"] = True
    if serials := live_serials(live):
        seen["serials"] = serials
    return seen


def live_keys(live: Object) -> list[str]:
    """List the keys that would be lost with a Secret."""
    automatic = _FILLED_BY_KUBERNETES.get(live.get("type", ""), ())
    return [key for key in live.get("data", {}) if key not in automatic]


def compare(declared: Declared, live: Object) -> Sighting:
    theirs, ours = live.get("data", {}), declared.target.metadata()
    return Sighting(
        sameData=theirs == declared.data,
        differences=[
            *data_differences(declared, live),
            *[IMMUTABLE] * live.get("immutable", False),
        ],
        extraKeys=[key for key in theirs if declared.complete and key not in declared.data],
        emptied=[key for key in declared.empty_keys if theirs.get(key)],
        extraMetadata=[
            name
            for kind in METADATA_MAPS
            for name in live["metadata"].get(kind, ())
            if name not in (*ours.get(kind, ()), LAST_APPLIED, *OWN_ANNOTATIONS)
        ],
    )


def data_differences(declared: Declared, live: Object) -> Iterator[str]:
    """In the type and the known values. Keys that only the cluster has are not among them."""
    theirs, kind = live.get("data", {}), declared.target.type
    ours = {key: value for key, value in declared.data.items() if value is not UNKNOWN}
    groups = {
        "keys with another value": [k for k in ours if theirs.get(k, ours[k]) != ours[k]],
        "keys only in the files": [key for key in ours if key not in theirs],
    }
    yield from (f"{label}: {listing(keys)}" for label, keys in groups.items() if keys)
    if live.get("type") != kind:
        yield f"type: {quote(live.get('type', ''))} there, {quote(kind)} in the files"
