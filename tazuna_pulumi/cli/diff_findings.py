"""What `diff` finds between a desired Secret and the live one. No finding holds a value."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from typing import Any, Literal, NamedTuple

from ..core.desired import METADATA_MAPS, DesiredSecret, Object, settings_of, without_empty
from ..core.values import UNKNOWN
from ..safety.compare import describe_live, extra_keys, marked_keys, owner_mark

Level = Literal["difference", "notCompared", "expiry", "note"]
State = Literal["equal", "partlyCompared", "different", "missing"]


class Finding(NamedTuple):
    """One fact about a Secret. Its kind and the names of its details are public, in the JSON."""

    kind: str
    level: Level
    details: Mapping[str, Any]


class Comparison(NamedTuple):
    """All that was found about one Secret."""

    desired: DesiredSecret
    manifest: str
    findings: Sequence[Finding]

    def has(self, level: Level) -> bool:
        return any(each.level == level for each in self.findings)

    @property
    def state(self) -> State:
        if any(each.kind == "missing" for each in self.findings):
            return "missing"
        if self.has("difference"):
            return "different"
        return "partlyCompared" if self.has("notCompared") else "equal"

    @property
    def differing_keys(self) -> list[str]:
        """List the keys whose values differ, or that are only on one side."""
        differences = (each for each in self.findings if each.level == "difference")
        return sorted(key for each in differences for key in each.details.get("keys", ()))


def compare_secret(
    desired: DesiredSecret, live: Object | None, optional: Set[str], usual_mark: str | None
) -> Iterator[Finding]:
    if live is None:
        yield Finding("missing", "difference", {"keys": list(desired.data)})
        return
    yield from _differences(desired, live, optional)
    if not desired.known:
        keys = [key for key, value in desired.data.items() if value is UNKNOWN]
        details = {"keys": keys, "allKeysKnown": desired.complete}
        yield Finding("valuesUnknown", "notCompared", details)
    yield from _ownership_notes(desired, live, usual_mark)


def usual_owner_mark(secrets: Iterable[Object | None]) -> str | None:
    """Return the owner mark that more Secrets have than any other, if there is one.

    Only the state says which mark is the stack's. But the Secrets of one component share it.
    """
    marks = Counter(mark for each in secrets if each and (mark := owner_mark(each)))
    leaders = marks.most_common(2)
    tied = len(leaders) == 2 and leaders[0][1] == leaders[1][1]
    return leaders[0][0] if leaders and not tied else None


def _differences(desired: DesiredSecret, live: Object, optional: Set[str]) -> Iterator[Finding]:
    live_data, body = live.get("data", {}), desired.body()
    known = {key: value for key, value in desired.data.items() if value is not UNKNOWN}
    if changed := [key for key, value in known.items() if live_data.get(key, value) != value]:
        yield Finding("valuesDiffer", "difference", {"keys": changed})
    # A key whose value only Pulumi knows must still be there.
    required = [key for key in desired.data if key in known or key not in optional]
    if lacking := [key for key in required if key not in live_data]:
        yield Finding("keysOnlyInFiles", "difference", {"keys": lacking})
    for name, setting in without_empty(settings_of(body)).items():
        if (there := live.get(name, "")) != setting:
            details = {"field": name, "inCluster": there, "inFiles": setting}
            yield Finding("fieldDiffers", "difference", details)
    if extra := extra_keys(desired, live):
        yield Finding("keysOnlyInCluster", "difference", {"keys": extra})
    for kind in METADATA_MAPS:
        ours, theirs = body["metadata"].get(kind, {}), live["metadata"].get(kind, {})
        if names := [name for name, text in ours.items() if theirs.get(name) != text]:
            yield Finding("metadataDiffers", "difference", {"field": kind, "names": names})
    if describe_live(live).get("deleting"):
        yield Finding("beingDeleted", "difference", {})


def _ownership_notes(
    desired: DesiredSecret, live: Object, usual_mark: str | None
) -> Iterator[Finding]:
    if desired.target.merge:
        present = desired.data.keys() & live.get("data", {}).keys()
        if unmarked := sorted(present - marked_keys(live)):
            yield Finding("keysUnmarked", "note", {"keys": unmarked})
        return
    described = describe_live(live)
    if owners := described.get("owners"):
        yield Finding("ownerReferences", "note", {"owners": owners})
    if not (mark := described["mark"]):
        yield Finding("noOwnerMark", "note", {})
    elif mark != usual_mark:
        yield Finding("otherOwnerMark", "note", {"mark": mark})
