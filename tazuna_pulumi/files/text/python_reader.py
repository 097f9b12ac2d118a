"""Reads Python's mappings, lists and scalars into a tree. A location is the path to a field."""

import os
import re
from collections.abc import Mapping

from ...core.problems import Location, Report, error, quote
from ...core.tree import Map, Node, Null, Seq, Text
from .yaml_reader import MAX_DEPTH

_HINTS = {
    "float": "write it as text: a float does not keep its digits",
    "bytes": 'pass it in "inputs", and read it with a provider of type pulumi',
    "Output": 'pass it in "inputs", and read it with a provider of type pulumi',
    "set": "use a list",
}


def from_python(value: object, place: str, report: Report, depth: int = 0) -> Node:
    """Convert `value`. Booleans and integers become the text that YAML has for them."""
    at = Location(place)
    if depth > MAX_DEPTH:
        raise error(at, f"this holds itself, or is nested deeper than {MAX_DEPTH} levels")
    node: Map | Seq
    if isinstance(value, Mapping):
        node = Map()
        for key, child in value.items():
            if (name := _text(key)) is None:
                report.error(at, f"a key must be text, not {type(key).__name__}")
                continue
            inner = place + (f".{name}" if re.fullmatch(r"[\w-]+", name) else f"[{quote(name)}]")
            if name in node:
                report.error(Location(inner), f"duplicate key {quote(name)}", "keep one of them")
            node[Text.of(name, Location(inner))] = from_python(child, inner, report, depth + 1)
    elif isinstance(value, list | tuple):
        node = Seq()
        for index, child in enumerate(value):
            node.append(from_python(child, f"{place}[{index}]", report, depth + 1))
    elif value is None:
        return Null(at)
    else:
        return _scalar(value, at, report)
    node.at = at
    return node


def _text(value: object) -> str | None:
    value = os.fspath(value) if isinstance(value, os.PathLike) else value
    if isinstance(value, str):
        # An enumeration's own `str` gives its member's name.
        return str.__str__(value)
    if isinstance(value, int):
        return str(value).lower() if isinstance(value, bool) else int.__repr__(value)
    return None


def _scalar(value: object, at: Location, report: Report) -> Node:
    text, kind = _text(value), type(value).__name__
    if text is None:
        report.error(at, f"this must be plain text, not {kind}", _HINTS.get(kind, ""))
    elif re.search("[\ud800-\udfff]", text):
        report.error(at, "this is not valid Unicode text")
    else:
        return Text.of(text, at)
    return Null(at)
