"""Compares a desired Secret with the live one and with the state's. No result holds a value."""

from collections.abc import Iterable, Iterator

from ..core.annotations import (
    FIELD_MANAGER,
    LAST_APPLIED,
    MERGED_PREFIX,
    OWN_ANNOTATIONS,
    OWNER_ANNOTATION,
    SERIALS_ANNOTATION,
)
from ..core.desired import METADATA_MAPS, DesiredSecret, Object, settings_of, without_empty
from ..core.problems import listing, quote
from ..core.values import UNKNOWN
from ..gocompat.json_text import parse_json
from .facts import LiveSecret, MergeMark

IMMUTABLE = "it is immutable, so it could never be rotated"
_FILLED_BY_KUBERNETES = {"kubernetes.io/service-account-token": ("ca.crt", "namespace", "token")}


def will_be_written(desired: DesiredSecret, deployed: Object | None) -> bool | None:
    """Tell whether the Secret differs from `deployed`, the body that the plugin was last given.

    None means that this cannot be told.
    """
    if deployed is None or not desired.known:
        return None
    return without_empty(desired.body(owner_mark(deployed) or "")) != without_empty(deployed)


def owner_mark(secret: Object) -> str | None:
    mark: str | None = secret["metadata"].get("annotations", {}).get(OWNER_ANNOTATION)
    return mark


def version_of(live: Object | None) -> str | None:
    return live["metadata"].get("resourceVersion") if live else None


def was_edited(keys: Iterable[str], live: Object | None) -> bool:
    """Tell from the metadata alone whether someone else has changed or removed one of our keys."""
    return live is not None and not managed_keys(live, FIELD_MANAGER).issuperset(keys)


def managed_keys(live: Object, manager: str) -> set[str]:
    """Name the keys that this field manager has written, and nobody has changed since."""
    entries = live["metadata"].get("managedFields", ())
    fields = (each.get("fieldsV1", {}) for each in entries if each["manager"].startswith(manager))
    names = {name for each in fields for name in each.get("f:data", ()) if name != "."}
    return {name.removeprefix("f:") for name in names}


def merge_marks(live: Object) -> dict[str, MergeMark]:
    """Read, by owner id, what components have merged into a Secret. Anyone may have edited it."""
    marks = {}
    for name, text in live["metadata"].get("annotations", {}).items():
        found = parse_json(text) if name.startswith(MERGED_PREFIX) else None
        if isinstance(found, dict) and isinstance(found.get("keys"), list):
            keys, serials = list(map(str, found["keys"])), _as_serials(found.get("generated"))
            marks[name.removeprefix(MERGED_PREFIX)] = MergeMark(keys=keys, generated=serials)
    return marks


def holders(live: LiveSecret) -> dict[str, str]:
    """Give the owner id of each key that the Secret shows to be some component's."""
    found = dict.fromkeys(live.get("written", ()), mark) if (mark := live.get("mark")) else {}
    for owner, merged in live.get("merged", {}).items():
        found |= dict.fromkeys(merged["keys"], owner)
    return found


def marked_keys(live: Object) -> set[str]:
    """Name the keys that any component has merged into a Secret."""
    return {key for mark in merge_marks(live).values() for key in mark["keys"]}


def extra_keys(desired: DesiredSecret, live: Object) -> list[str]:
    """List the live keys that the files lack, but for those that are plainly someone else's."""
    if not desired.complete:
        return []
    keys = set(live.get("data", ())).difference(desired.data)
    if desired.target.merge:
        keys &= marked_keys(live)
    for mark in merge_marks(live).values():
        # A mark that has none of the desired keys is another component's.
        if desired.data.keys().isdisjoint(mark["keys"]):
            keys.difference_update(mark["keys"])
    return sorted(keys)


def live_serials(live: Object, key: str = "") -> dict[str, int]:
    """Give the serial numbers noted by the owner of the Secret, or by whoever has merged `key`."""
    for mark in merge_marks(live).values():
        if key in mark["keys"]:
            return mark["generated"]
    text = live["metadata"].get("annotations", {}).get(SERIALS_ANNOTATION)
    return _as_serials(parse_json(text) if text else None)


def _as_serials(found: object) -> dict[str, int]:
    if not isinstance(found, dict):
        return {}
    return {name: int(text) for name, text in found.items() if str(text).isdecimal()}


def describe_live(live: Object) -> LiveSecret:
    """Gather what a Secret's metadata says about whose it is."""
    metadata = live["metadata"]
    described = LiveSecret(uid=metadata["uid"], mark=owner_mark(live))
    if owners := metadata.get("ownerReferences"):
        described["owners"] = [f"{owner['kind']}/{owner['name']}" for owner in owners]
    if "deletionTimestamp" in metadata:
        described["deleting"] = True
    if serials := live_serials(live):
        described["serials"] = serials
    if merged := merge_marks(live):
        described["merged"] = merged
    return described


def live_keys(live: Object) -> list[str]:
    """List the keys that would be lost with a Secret."""
    automatic = _FILLED_BY_KUBERNETES.get(live.get("type", ""), ())
    return [key for key in live.get("data", {}) if key not in automatic]


def compare(desired: DesiredSecret, live: Object) -> LiveSecret:
    """Gather how a live Secret, read with its data, differs from the desired one."""
    live_data, metadata = live.get("data", {}), desired.body()["metadata"]
    differences = list(data_differences(desired, live))
    if live.get("immutable"):
        differences.append(IMMUTABLE)
    return LiveSecret(
        sameData=live_data == desired.data,
        differences=differences,
        extraKeys=extra_keys(desired, live),
        emptied=[key for key in desired.empty_keys if live_data.get(key)],
        extraMetadata=[
            name
            for kind in METADATA_MAPS
            for name in live["metadata"].get(kind, ())
            if name not in (*metadata.get(kind, ()), LAST_APPLIED, *OWN_ANNOTATIONS)
            and not name.startswith(MERGED_PREFIX)
        ],
    )


def compare_merged(desired: DesiredSecret, deployed: Object | None, live: Object) -> LiveSecret:
    """Gather what tells whose each key is, in a Secret to merge into, read with its data."""
    live_data, before = live.get("data", {}), (deployed or {}).get("data") or {}
    known = {key: text for key, text in desired.data.items() if text is not UNKNOWN}
    return LiveSecret(
        keys=list(live_data),
        immutable=bool(live.get("immutable")),
        written=sorted(managed_keys(live, FIELD_MANAGER)),
        differing=[key for key, text in known.items() if live_data.get(key, text) != text],
        edited=[key for key, text in before.items() if live_data.get(key) != text],
        emptied=[key for key in desired.empty_keys if live_data.get(key)],
    )


def data_differences(desired: DesiredSecret, live: Object) -> Iterator[str]:
    """Say how the type and the known values differ. Keys that only the cluster has don't count."""
    live_data = live.get("data", {})
    known = {key: value for key, value in desired.data.items() if value is not UNKNOWN}
    if changed := [key for key in known if key in live_data and live_data[key] != known[key]]:
        yield f"keys with another value: {listing(changed)}"
    if missing := [key for key in known if key not in live_data]:
        yield f"keys only in the files: {listing(missing)}"
    for name, setting in without_empty(settings_of(desired.body())).items():
        if (there := live.get(name, "")) != setting:
            yield f"{name}: {quote(str(there))} there, {quote(str(setting))} in the files"
