"""Works out one write of merged keys from the Secret as it is at that moment.

The rules have accepted the run before. This is the last check, and the only one under `destroy`.
"""

import json
from collections.abc import Collection, Mapping
from typing import NamedTuple

from ..core.annotations import (
    FIELD_MANAGER,
    MERGE_MANAGER,
    MERGED_PREFIX,
    OWN_ANNOTATIONS,
)
from ..core.desired import REQUIRED_KEYS, Object
from ..core.problems import NOWHERE, error, listing, quote
from .compare import describe_live, holders, managed_keys
from .facts import MergeMark
from .patches import merge_keys


class OwnKeys(NamedTuple):
    """One component's keys in a Secret."""

    data: Mapping[str, str]
    serials: Mapping[str, int] = {}
    uid: str = ""
    """That of the Secret, once they are written."""

    def __repr__(self) -> str:
        return f"OwnKeys({list(self.data)!r})"


class MergedWrite(NamedTuple):
    patch: list[Object]
    """Empty if there is nothing to change."""
    left: dict[str, str]
    """For each key that was to be removed, why it has to stay."""


def plan_write(
    live: Object, owner: str, old: OwnKeys, new: OwnKeys, reclaimed: Collection[str] = ()
) -> MergedWrite:
    """Go from the `old` keys to the `new`. Raises ProblemError if one is someone else's by now."""
    metadata, live_data = live["metadata"], live.get("data", {})
    described = describe_live(live) | {"written": sorted(managed_keys(live, FIELD_MANAGER))}
    held, mark = holders(described), described.get("merged", {}).get(owner)
    theirs = {key for key, holder in held.items() if holder != owner}
    ours = set(mark["keys"] if mark else ())
    ours.update(old.data if old.uid == metadata["uid"] else ())
    foreign = live_data.keys() - ours - set(reclaimed)
    if taken := sorted(new.data.keys() & (theirs | foreign)):
        secret = quote(f"{metadata['namespace']}/{metadata['name']}")
        message = f"someone else has written {listing(taken)} in the Secret {secret} meanwhile"
        raise error(NOWHERE, message, "run again, which examines it anew")

    dropped = (ours & live_data.keys()) - new.data.keys() - theirs
    # A value that someone else has written over ours is theirs to keep.
    untouched = managed_keys(live, MERGE_MANAGER)
    removed = {key for key in dropped if key in untouched or live_data[key] == old.data.get(key)}
    needed = removed & _indispensable(live, (live_data.keys() | new.data.keys()) - removed)
    left = dict.fromkeys(sorted(dropped - removed), "someone else has changed its value")
    reason = "the Secret is immutable" if live.get("immutable") else "the Secret's type needs it"
    left |= dict.fromkeys(sorted(needed), reason)
    removed -= needed
    data = {key: text for key, text in live_data.items() if key not in removed} | dict(new.data)

    before = metadata.get("annotations", {})
    # A Secret that was all ours is let go of here.
    stale = (MERGED_PREFIX + owner, *(OWN_ANNOTATIONS if described["mark"] == owner else ()))
    annotations = {name: text for name, text in before.items() if name not in stale}
    if new.data:
        mark = MergeMark(keys=sorted(new.data), generated=dict(new.serials))
        annotations[MERGED_PREFIX + owner] = json.dumps(mark, sort_keys=True)
    unchanged = (data, annotations) == (live_data, before)
    patch = [] if unchanged else merge_keys(live, dict(new.data), data, annotations)
    return MergedWrite(patch, left)


def _indispensable(live: Object, staying: set[str]) -> set[str]:
    """Name the keys whose removal the API server would refuse."""
    if live.get("immutable"):
        return set(live.get("data", ()))
    groups = REQUIRED_KEYS.get(live.get("type", ""), ())
    return {key for group in groups if staying.isdisjoint(group) for key in group}
