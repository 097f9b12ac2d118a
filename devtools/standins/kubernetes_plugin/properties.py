"""Pulumi property values, and the stand-in's offline diff."""

from collections.abc import Iterator
from typing import Any

from google.protobuf import json_format, struct_pb2

UNKNOWN = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"
_SIGNATURE = {"4dabf18193072939515e22adb298388d": "1b47061264138c4ac30d75fd1eb44270"}
# The engine has one marker for each type of unknown value.
_UNKNOWNS = (UNKNOWN, "dd056dcd-154b-4c76-9bd3-c8f88648b5ff")

Object = dict[str, Any]


def plain(struct: struct_pb2.Struct) -> Object:
    """Without secret marks, and with whole numbers as integers."""

    def strip(node: Any) -> Any:
        if isinstance(node, dict):
            if _SIGNATURE.items() <= node.items():
                return strip(node.get("value"))
            return {key: strip(item) for key, item in node.items()}
        if isinstance(node, list):
            return [strip(item) for item in node]
        return int(node) if isinstance(node, float) and node.is_integer() else node

    return dict(strip(json_format.MessageToDict(struct)))


def marked(properties: Object) -> Object:
    """With a Secret's data marked as secret, and no other mark."""
    hidden = ("data", "stringData") if properties.get("kind") == "Secret" else ()
    return {
        key: {**_SIGNATURE, "value": item} if key in hidden else item
        for key, item in properties.items()
    }


def to_struct(properties: Object) -> struct_pb2.Struct:
    struct = struct_pb2.Struct()
    struct.update(properties)
    return struct


def has_unknown(node: Any) -> bool:
    if isinstance(node, dict | list):
        return any(map(has_unknown, node.values() if isinstance(node, dict) else node))
    return node in _UNKNOWNS


def pruned(live: Any, shape: Any) -> Any:
    """The parts of `live` that `shape` has too."""
    if isinstance(live, dict) and isinstance(shape, dict):
        return {key: pruned(live[key], item) for key, item in shape.items() if key in live}
    if isinstance(live, list) and isinstance(shape, list):
        return [pruned(*pair) for pair in zip(live, shape, strict=False)]
    return live


def differences(old: Any, new: Any, path: str = "") -> Iterator[tuple[str, str]]:
    """Each changed path, with ADD, DELETE or UPDATE."""
    if isinstance(old, dict) and new in _UNKNOWNS:
        new = {}  # As the real plugin shows it.
    if not (isinstance(old, dict) and isinstance(new, dict)):
        if old != new:
            yield path, "UPDATE"
        return
    for key in old.keys() | new.keys():
        below = f"{path}.{key}".lstrip(".") if key.isidentifier() else f'{path}["{key}"]'
        if key in old and key in new:
            yield from differences(old[key], new[key], below)
        else:
            yield below, "ADD" if key in new else "DELETE"
