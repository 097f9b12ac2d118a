"""A declared Secret beside the live one, and beside the state's. What comes out holds no value."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from ..model import Target
from ..problems import listing, quote
from ..values import UNKNOWN, Unknown
from .annotations import LAST_APPLIED, OWNER_ANNOTATION
from .facts import Sighting

Object = dict[str, Any]
"""A Kubernetes object, or a part of one, as the API server has it."""

METADATA_MAPS = ("labels", "annotations")
IMMUTABLE = "it is immutable, so it could never be rotated"


class Declared(NamedTuple):
    target: Target
    data: Mapping[str, str | Unknown]
    """In base64."""
    complete: bool
    """False when there may be more keys."""
    before: Object | None = None
    """What the plugin was last given for it."""

    def __repr__(self) -> str:
        return f"Declared({self.target.id!r})"

    @property
    def known(self) -> bool:
        return self.complete and UNKNOWN not in self.data.values()

    def changes(self) -> bool | None:
        """Whether the plugin will write it. None when that cannot be told."""
        if self.before is None or not self.known:
            return None
        mark = self.before["metadata"].get("annotations", {}).get(OWNER_ANNOTATION)
        now = self.target.metadata({OWNER_ANNOTATION: mark}), self.target.type, self.data
        return now != (
            self.before["metadata"],
            self.before.get("type"),
            self.before.get("data", {}),
        )


def sight(live: Object) -> Sighting:
    """What a Secret's metadata says about whose it is."""
    metadata = live["metadata"]
    seen = Sighting(uid=metadata["uid"], mark=metadata.get("annotations", {}).get(OWNER_ANNOTATION))
    if owners := metadata.get("ownerReferences"):
        seen["owners"] = [f"{owner['kind']}/{owner['name']}" for owner in owners]
    if "deletionTimestamp" in metadata:
        seen["deleting"] = True
    return seen


def compare(declared: Declared, live: Object) -> Sighting:
    theirs, ours = live.get("data", {}), declared.target.metadata()
    return Sighting(
        sameData=theirs == declared.data,
        differences=[
            *data_differences(declared, live),
            *[IMMUTABLE] * live.get("immutable", False),
        ],
        extraKeys=[key for key in theirs if declared.complete and key not in declared.data],
        extraMetadata=[
            name
            for kind in METADATA_MAPS
            for name in live["metadata"].get(kind, ())
            if name not in (*ours.get(kind, ()), LAST_APPLIED, OWNER_ANNOTATION)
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
