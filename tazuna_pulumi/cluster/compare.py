"""A declared Secret beside the live one. What comes out holds no value."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from ..model import Target
from ..problems import listing, quote
from ..values import UNKNOWN, Unknown
from .annotations import OWNER_ANNOTATION
from .rules import Sighting

Object = dict[str, Any]
"""A Kubernetes object, or a part of one, as the API server has it."""


class Declared(NamedTuple):
    target: Target
    data: Mapping[str, str | Unknown]
    """In base64."""
    complete: bool
    """False when there may be more keys."""

    def __repr__(self) -> str:
        return f"Declared({self.target.id!r})"


def compare(declared: Declared, live: Object | None) -> Sighting:
    return Sighting(
        secret=declared.target.id,
        at=str(declared.target.at),
        known=declared.complete and UNKNOWN not in declared.data.values(),
        exists=live is not None,
        mark=live["metadata"].get("annotations", {}).get(OWNER_ANNOTATION, "") if live else "",
        sameData=live is not None and live.get("data", {}) == declared.data,
        differences=list(_differences(declared, live)) if live else [],
    )


def _differences(declared: Declared, live: Object) -> Iterator[str]:
    theirs, kind = live.get("data", {}), declared.target.type
    ours = {key: value for key, value in declared.data.items() if value is not UNKNOWN}
    groups = {
        "keys with another value": [k for k in ours if theirs.get(k, ours[k]) != ours[k]],
        "keys only in the cluster": [
            key for key in theirs if declared.complete and key not in declared.data
        ],
        "keys only in the files": [key for key in ours if key not in theirs],
    }
    yield from (f"{label}: {listing(keys)}" for label, keys in groups.items() if keys)
    if live.get("type") != kind:
        yield f"type: {quote(live.get('type', ''))} there, {quote(kind)} in the files"
    if live.get("immutable"):
        yield "it is immutable, so it could never be rotated"
