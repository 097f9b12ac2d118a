"""Compares a desired Secret with the live one and with the state's. No result holds a value."""

from collections.abc import Iterable, Iterator

from ..core.annotations import (
    FIELD_MANAGER,
    LAST_APPLIED,
    OWN_ANNOTATIONS,
    OWNER_ANNOTATION,
    SERIALS_ANNOTATION,
)
from ..core.desired import METADATA_MAPS, DesiredSecret, Object, settings_of, without_empty
from ..core.problems import listing, quote
from ..core.values import UNKNOWN
from ..gocompat.json_text import parse_json
from .facts import LiveSecret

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
    if live is None:
        return False
    entries = live["metadata"].get("managedFields", ())
    ours = (each for each in entries if each["manager"].startswith(FIELD_MANAGER))
    owned = {name for each in ours for name in each.get("fieldsV1", {}).get("f:data", ())}
    return any(f"f:{key}" not in owned for key in keys)


def live_serials(live: Object) -> dict[str, int]:
    text = live["metadata"].get("annotations", {}).get(SERIALS_ANNOTATION)
    found = parse_json(text) if text else None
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
        extraKeys=[key for key in live_data if desired.complete and key not in desired.data],
        emptied=[key for key in desired.empty_keys if live_data.get(key)],
        extraMetadata=[
            name
            for kind in METADATA_MAPS
            for name in live["metadata"].get(kind, ())
            if name not in (*metadata.get(kind, ()), LAST_APPLIED, *OWN_ANNOTATIONS)
        ],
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
