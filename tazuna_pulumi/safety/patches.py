"""The JSON patches after which each writer of a Secret changes its own fields, and only those.

They rewrite `managedFields`, where the API server records which manager owns which field.
"""

from collections.abc import Iterable

from ..core.annotations import (
    FIELD_MANAGER,
    LAST_APPLIED,
    MERGE_MANAGER,
    MERGED_PREFIX,
    OWNER_ANNOTATION,
    SERIALS_ANNOTATION,
)
from ..core.desired import METADATA_MAPS, DesiredSecret, Object, settings_of

# At an update, the plugin absorbs these managers' fields, and removes those that it is not given.
_ABSORBED = ("kubectl", "before-first-apply")
# This manager holds such fields out of the plugin's reach. Its name is part of the stored format.
KEEPER = "tazuna-pulumi-kept"


def take_over(desired: DesiredSecret, owner: str, live: Object) -> list[Object]:
    """Build the patch that marks a Secret as ours and takes our fields from their old managers.

    A key that an old manager co-owned would survive its later removal. After a move back, the
    Secret can have more keys than the files: those that the plugin wrote go, and the others stay.
    """
    body, entries = desired.body(owner), live["metadata"].get("managedFields", ())
    written = _union(e["fieldsV1"] for e in entries if e["manager"].startswith(FIELD_MANAGER))
    stale = written.get("f:data", {})
    kept = {key: text for key, text in live.get("data", {}).items() if f"f:{key}" not in stale}
    ours = _fields(body)
    taken = _union([ours, {"f:data": {".": {}, **stale}, "f:stringData": {}}])
    others = [
        {**entry, "fieldsV1": rest}
        for entry in entries
        if (rest := _without(entry.get("fieldsV1", {}), taken))
    ]
    at_risk = [e for e in others if e["manager"] in (FIELD_MANAGER, KEEPER) or _is_absorbed(e)]
    managers = [entry for entry in others if entry not in at_risk]
    managers += _entries(KEEPER, _union(entry["fieldsV1"] for entry in at_risk))
    merged = {
        kind: {**live["metadata"].get(kind, {}), **body["metadata"].get(kind, {})}
        for kind in METADATA_MAPS
    }
    merged["annotations"].pop(LAST_APPLIED, None)
    merged["annotations"].pop(MERGED_PREFIX + owner, None)
    # The serial numbers of a former owner's generated values say nothing about ours.
    if SERIALS_ANNOTATION not in body["metadata"]["annotations"]:
        merged["annotations"].pop(SERIALS_ANNOTATION, None)
    changes = {
        "/metadata/managedFields": managers + _entries(FIELD_MANAGER, ours),
        "/metadata/labels": merged["labels"],
        "/metadata/annotations": merged["annotations"],
        "/data": kept | body["data"],
    }
    return _patch(live, changes)


def unmark(live: Object) -> list[Object]:
    """Build the patch that takes the owner mark off a Secret, and changes nothing else."""
    annotations = dict(live["metadata"]["annotations"])
    del annotations[OWNER_ANNOTATION]
    return _patch(live, {"/metadata/annotations": annotations})


def keep_foreign_fields(
    desired: DesiredSecret, deployed: Object | None, live: Object
) -> list[Object]:
    """Build the patch after which an update leaves what others added with kubectl.

    `deployed` is the body that the plugin was last given. The patch is empty if nothing is at risk.
    """
    entries = live["metadata"].get("managedFields", ())
    if not (at_risk := [e for e in entries if e["manager"] == KEEPER or _is_absorbed(e)]):
        return []
    # A key that this update removes is still ours. So is last-applied: it holds old values.
    last_applied = {"metadata": {"annotations": {LAST_APPLIED: ""}}}
    ours = _union(map(_fields, (desired.body(owner=""), deployed or {}, last_applied)))
    foreign = _without(_union(entry["fieldsV1"] for entry in at_risk), ours)
    kept_already = _union(entry["fieldsV1"] for entry in at_risk if entry["manager"] == KEEPER)
    if _leaves(foreign) == _leaves(kept_already):
        return []
    managers = [entry for entry in entries if entry not in at_risk] + _entries(KEEPER, foreign)
    managers += [
        {**entry, "fieldsV1": rest}
        for entry in at_risk
        if entry["manager"] != KEEPER and (rest := _without(entry["fieldsV1"], foreign))
    ]
    return _patch(live, {"/metadata/managedFields": managers})


def merge_keys(live: Object, ours: Object, data: Object, annotations: Object) -> list[Object]:
    """Build the patch that sets the whole data and annotations, and makes `ours` only ours.

    An old manager that kept a key of equal value would remove it when it drops the key.
    """
    fields, entries = _fields({"data": ours}), live["metadata"].get("managedFields", ())
    mine = [each for each in entries if each["manager"] == MERGE_MANAGER]
    managers = [
        {**entry, "fieldsV1": rest}
        for entry in entries
        if entry not in mine and (rest := _without(entry.get("fieldsV1", {}), fields))
    ]
    managers += _entries(MERGE_MANAGER, _union([fields, *(each["fieldsV1"] for each in mine)]))
    changes = {
        "/metadata/managedFields": managers,
        "/metadata/annotations": annotations,
        "/data": data,
    }
    return _patch(live, changes)


def _is_absorbed(entry: Object) -> bool:
    return bool(entry["manager"].startswith(_ABSORBED))


def _patch(live: Object, changes: Object) -> list[Object]:
    # The version makes the server refuse the patch if the Secret has changed since it was examined.
    changes = {"/metadata/resourceVersion": live["metadata"]["resourceVersion"], **changes}
    return [{"op": "add", "path": path, "value": value} for path, value in changes.items()]


def _entries(manager: str, fields: Object) -> list[Object]:
    entry = {"manager": manager, "operation": "Update", "apiVersion": "v1"}
    return [{**entry, "fieldsType": "FieldsV1", "fieldsV1": fields}] if _leaves(fields) else []


def _fields(body: Object) -> Object:
    """List a body's fields in the notation of managedFields."""

    def named(maps: Object, kinds: Iterable[str]) -> Object:
        return {f"f:{k}": {f"f:{name}": {} for name in maps[k]} for k in kinds if maps.get(k)}

    metadata = named(body.get("metadata", {}), METADATA_MAPS)
    return {
        **{f"f:{name}": {} for name in settings_of(body)},
        **named(body, ["data"]),
        **({"f:metadata": metadata} if metadata else {}),
    }


def _without(fields: Object, taken: Object) -> Object:
    kept = {}
    for name, below in fields.items():
        if name not in taken:
            kept[name] = below
        elif taken[name] and (rest := _without(below, taken[name])):
            kept[name] = rest
    return kept


def _union(sets: Iterable[Object]) -> Object:
    merged: Object = {}
    for fields in sets:
        for name, below in fields.items():
            merged[name] = _union([merged.get(name, {}), below])
    return merged


def _leaves(fields: Object) -> set[tuple[str, ...]]:
    """List the paths of the fields, without ".", which stands for a map or a list itself."""
    return {
        (name, *path)
        for name, below in fields.items()
        if name != "."
        for path in (_leaves(below) if below else [()])
    }
