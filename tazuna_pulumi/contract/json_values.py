"""Turns parts of a source's JSON into values."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ..core.problems import quote, suggest
from ..core.values import UNKNOWN, Value
from ..gocompat.json_text import Number, compact_json, go_json, parse_json
from ..net.failure import Cause, Failure
from ._answers import Caution, Field, Fields, Request, text_value

__all__ = [
    "NullField",
    "Number",
    "broken_json",
    "compact_json",
    "go_json",
    "json_fields",
    "json_object",
    "json_value",
    "parse_json",
    "stored_fields",
    "with_paths",
]

# Text that a person would take for a JSON object, and that a random password or key is not.
_LIKE_AN_OBJECT = re.compile(
    r"""\{ (?!.*[\0-\x08\x0e-\x1f]) (?:
      \r?\n [ \t]+ ["'\u201c\w/\#]                                     # an indented line
    | \s*+ ["'\u201c] [\w\ ./-]* ["'\u201d] \s*[:=]\s* ["'\u201c{\[\s]  # a key in quotes
    | \s*+ "\w+":\w+[,}]
    | \s*+ ".*" [\s,]*+ \} \s*\Z
    | \s*+ [A-Za-z_]\w*: (?:\ | [^,]*+,[^:]*+:) .* \} \s*\Z             # keys without quotes
    )""",
    re.DOTALL | re.VERBOSE,
)


def broken_json(stored: str | bytes, *, surely: bool = False) -> Failure | None:
    """Return a failure if the text starts as a JSON object does, and is not JSON.

    Where no key of it is named, the text may be a password, so it must `surely` be meant as JSON.
    """
    text = stored if isinstance(stored, str) else stored.decode(errors="replace")
    start = text.removeprefix("\ufeff").lstrip()
    meant = _LIKE_AN_OBJECT.match(start) if surely else start.startswith("{")
    if not meant or parse_json(stored) is not None:
        return None
    hint = 'mend it, as by removing a last comma, or take the text as it is with "whole"'
    return Failure(Cause.UNREADABLE, "cannot be read, because its JSON is broken", hint)


def json_value(node: object, *, sort: bool = False) -> Value | Failure:
    """Make a value of a string as it is, and of anything else as compact JSON."""
    if node is None:
        return NullField()
    return text_value(node if isinstance(node, str) else compact_json(node, sort=sort))


def json_object(fields: Mapping[str, Field]) -> Field:
    """Make one value of an item that has no stored text."""
    texts = {}
    for name, field in fields.items():
        if isinstance(field, Failure):
            return Failure(field.cause, f"needs {quote(name)}, which {field.message}", field.hint)
        if field is UNKNOWN:
            return UNKNOWN
        if (text := field.text()) is None:
            return Failure(Cause.UNREADABLE, f"needs {quote(name)}, which JSON cannot hold")
        texts[name] = text
    return text_value(compact_json(texts, sort=True))


class NullField(Failure):
    """A JSON null: an error when it is asked for by name, and an empty field to `all`."""

    def __init__(self) -> None:
        super().__init__(Cause.UNREADABLE, "is null", "give it a value, or leave it out of items")


def json_fields(origin: str, document: Mapping[str, Any], request: Request) -> Fields:
    """Answer for an item that is a JSON object, and has no stored text."""
    values: dict[str, Field] = {key: json_value(node) for key, node in document.items()}
    whole = json_value(document, sort=True) if request.whole else None
    return with_paths(Fields(origin, values, whole=whole), document, request)


def stored_fields(origin: str, stored: str | bytes, request: Request) -> Fields:
    """Answer for an item that is one value, with the keys of a JSON object or else `value`."""
    whole = text_value(stored) if isinstance(stored, str) else Value(stored)
    document = parse_json(stored)
    if isinstance(document, dict):
        fields = json_fields(origin, document, request._replace(whole=False))
        fields = fields._replace(warnings=_set_twice(stored, document))
        hints = {"value": 'it is a JSON object: name its keys, or take it as it is with "whole"'}
    else:
        broken = broken_json(stored)
        values: dict[str, Field] = dict.fromkeys(request.keys, broken) if broken else {}
        fields = with_paths(Fields(origin, {**values, "value": whole}), document, request)
        if broken:
            fields = fields._replace(rest=broken_json(stored, surely=True) or {"value": whole})
        hints = dict.fromkeys(request.keys, 'it is no JSON object, so it has the one key "value"')
    return fields._replace(whole=whole, hints={**fields.hints, **hints})


def _set_twice(stored: str | bytes, document: Mapping[str, Any]) -> dict[str, list[Caution]]:
    """Find the keys to which the JSON object gives two different values."""
    members = parse_json(stored, as_pairs=True)
    if len(members) == len(document):
        return {}
    last = dict(members)
    twice = Caution("is set twice in its JSON", "remove one; otherwise the last counts")
    return {key: [twice] for key, node in members if node != last[key]}


def with_paths(fields: Fields, document: object, request: Request) -> Fields:
    """Add the requested keys that `fields` lacks and that are dotted paths into `document`."""
    values, hints = dict(fields.values), dict(fields.hints)
    for key in request.keys:
        if key not in values:
            passed: list[str] = []
            for node in _follow(document, key.split("."), "", passed):
                values[key] = node if isinstance(node, Failure) else json_value(node)
                break
            else:
                hints[key] = suggest(key, passed) if "." in key else ""
    return fields._replace(values=values, hints=hints)


def _follow(node: object, steps: list[str], above: str, passed: list[str]) -> Iterator[object]:
    """Yield what the path can mean, longer literal keys first.

    The paths that exist along the way are added to `passed`, for suggestions.
    """
    if not steps:
        yield node
        return
    if isinstance(node, str):
        # `vault kv put` and SSM store JSON as text. It is a value, so its keys are not noted.
        text, node, passed = node, parse_json(node), []
        if node is None and (broken := broken_json(text)):
            yield broken
    if isinstance(node, list):
        node = {str(index): child for index, child in enumerate(node)}
    if isinstance(node, Mapping):
        passed.extend(above + name for name in node)
        for taken in range(len(steps), 0, -1):
            if (name := ".".join(steps[:taken])) in node:
                yield from _follow(node[name], steps[taken:], f"{above}{name}.", passed)
