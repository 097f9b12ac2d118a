"""Tells whether the JSON that a server sends is what was asked for."""

import json
from collections.abc import Mapping
from typing import Any

from ..core.desired import Object

_METADATA_KIND = "PartialObjectMetadata"


def has_shape(body: Any, *required: str, kind: str = "Secret") -> bool:
    """Check the shape of what the rules read. Its metadata must have the `required` fields."""
    if not (isinstance(body, dict) and isinstance(metadata := body.get("metadata"), dict)):
        return False
    maps = (body.get("data"), metadata.get("labels"), metadata.get("annotations"))
    lists = (metadata.get("managedFields"), metadata.get("ownerReferences"))
    return (
        body.get("kind", kind) in (kind, _METADATA_KIND)
        and all(isinstance(metadata.get(name), str) for name in required)
        and all(each is None or _is_map_of_text(each) for each in maps)
        and all(each is None or _is_list_of_objects(each) for each in lists)
    )


def is_page(body: Any, *required: str, kind: str = "Secret") -> bool:
    """Check a page of a list, and each object on it."""
    if not (isinstance(body, dict) and isinstance(metadata := body.get("metadata"), dict)):
        return False
    items = body.get("items", "missing")
    return (
        body.get("kind", f"{kind}List") in (f"{kind}List", f"{_METADATA_KIND}List")
        and isinstance(metadata.get("continue"), str | None)
        and isinstance(items, list | None)
        and all(has_shape(each, *required, kind=kind) for each in items or ())
    )


def _is_map_of_text(node: object) -> bool:
    return isinstance(node, dict) and all(isinstance(each, str | None) for each in node.values())


def _is_list_of_objects(node: object) -> bool:
    return isinstance(node, list) and all(isinstance(each, dict) for each in node)


def has_values(secret: Object, values: Mapping[str, Any]) -> bool:
    """Tell whether a Secret has these values, each at its JSON pointer."""
    for pointer, wanted in values.items():
        found: Any = secret
        for step in pointer.split("/")[1:]:
            name = step.replace("~1", "/").replace("~0", "~")
            found = found.get(name) if isinstance(found, dict) else None
        if pointer == "/metadata/managedFields":
            if len(values) > 1:
                continue  # The server rewrites them to fit the other changes.
            found, wanted = _managers(found or []), _managers(wanted)
        # The server leaves out what is empty.
        if (found or None) != (wanted or None):
            return False
    return True


def _managers(entries: list[Object]) -> list[str]:
    """List who manages which fields, without the times and the order that the server adds."""
    pairs = ([entry.get("manager"), _without_dots(entry.get("fieldsV1"))] for entry in entries)
    return sorted(json.dumps(pair, sort_keys=True) for pair in pairs)


def _without_dots(fields: Any) -> Any:
    if not isinstance(fields, dict):
        return fields
    return {name: _without_dots(below) for name, below in fields.items() if name != "."}
