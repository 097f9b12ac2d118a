"""Turning parts of a source's JSON into values."""

import json
from typing import Any

from ..values import Value
from .answers import Cause, Failure, encoded


class Number(str):
    """A JSON number as it was written: a float would turn 1.10 into 1.1."""


def parse_json(data: str | bytes) -> Any:
    """The parsed document, or None when it is not JSON."""
    try:
        return json.loads(data, parse_int=Number, parse_float=Number)
    except (ValueError, RecursionError):
        return None


def compact_json(node: object) -> str:
    if isinstance(node, Number):
        return node
    if isinstance(node, dict):
        pairs = (f"{compact_json(str(key))}:{compact_json(item)}" for key, item in node.items())
        return "{" + ",".join(pairs) + "}"
    if isinstance(node, list | tuple):
        return "[" + ",".join(map(compact_json, node)) + "]"
    return json.dumps(node, ensure_ascii=False)


def json_value(node: object) -> Value | Failure:
    """Strings as they are; numbers, booleans, lists and maps as compact JSON."""
    if node is None:
        return NullField()
    return encoded(node if isinstance(node, str) else compact_json(node))


class NullField(Failure):
    """An error when it is asked for by name. To `all` it is one more empty field."""

    def __init__(self) -> None:
        super().__init__(Cause.UNREADABLE, "is null", "give it a value, or leave it out of items")
