"""`dialect: external-secrets`: JSON read as the External Secrets Operator reads it.

Strings come out the same either way. The operator differs for null, numbers and nested values, and
has one rule for a value that it is asked for by name and another for those that it extracts.
"""

import json
import re
from collections.abc import Iterable, Mapping
from math import isinf
from typing import Annotated, Any
from urllib.parse import unquote

from pydantic import Field as ModelField

from ..contract import (
    Cause,
    Caution,
    Failure,
    Field,
    Fields,
    Request,
    Text,
    Value,
    quote,
    text_value,
)
from ..contract.config import OneOf
from ..contract.json_values import Number, broken_json, compact_json, go_json, parse_json
from .lenient_json import find, unquoted

DIALECT = "external-secrets"
Dialect = Annotated[
    Text,
    OneOf(DIALECT),
    ModelField(description="Give the bytes that the External Secrets Operator gives."),
]

_GAP = re.compile(r"[ \t\r\n,:]*")
_DECODER = json.JSONDecoder(parse_int=Number, parse_float=Number)
_IN_DOUBT = Caution(
    "stands in JSON that is broken there, so the operator may have read a wrong or partial value",
    "mend the JSON",
)


def item_uri(request: Request) -> str:
    """Return the uri without its `#<property>`."""
    return request.uri.partition("#")[0]


def require_dialect(request: Request, dialect: str, *, has_own_option: bool = False) -> None:
    """Refuse the forms of a uri that only the dialect has."""
    if not dialect and (has_own_option or "#" in request.uri):
        message = f'a uri of this form needs "dialect: {DIALECT}" on its provider'
        raise Failure(Cause.INVALID, message, 'the keys to take go under "items"')


def text_fields(
    origin: str,
    stored: str | bytes,
    request: Request,
    *,
    path_first: bool = False,
    strict: bool = False,
) -> Fields:
    """Answer for a source that holds text. A nested value keeps the spelling that it has there.

    Unless it is `strict`, a value is found by its name also in JSON that is not valid.
    """

    def look_up(holder: Field, key: str) -> tuple[Field | None, list[Caution]]:
        paths = [key.split("."), [key]] if path_first else [[key], key.split(".")]
        return _look_up(holder, paths, strict=strict)

    whole: Field = text_value(stored) if isinstance(stored, str) else Value(stored)
    item_warnings: list[Caution] = []
    if name := _property(request):
        inner, item_warnings = look_up(whole, name)
        if not isinstance(inner, Value):
            return _without_property(origin, name, inner)
        origin, whole = f"{quote(name)} in {origin}", inner
    text = _text(whole)
    members = _members(text)
    values = {name: _extracted_value(raw) for name, raw in members or ()}
    rest: dict[str, Field] | Failure = dict(values)
    warnings = {}
    for key in request.keys:
        found, warnings[key] = look_up(whole, key)
        if found is not None:
            values[key] = found
    if request.all and members is None:
        no_object = Failure(Cause.UNREADABLE, "is no JSON object", 'take it with "whole"')
        rest = broken_json(text) or no_object
    hint = "" if members else 'it is no JSON object: take it as it is with "whole"'
    hints = dict.fromkeys(request.keys, hint)
    return Fields(origin, values, rest, hints, warnings, item_warnings, whole)


def vault_fields(origin: str, document: Mapping[str, Any], request: Request) -> Fields:
    """Answer for Vault. The operator writes its JSON anew, and extracts numbers through floats."""
    whole = text_value(go_json(document))

    def look_up(key: str) -> Field | None:
        if key in document:
            return _extracted_value(go_json(document[key]))
        return _look_up(whole, [key.split(".")])[0]

    if name := _property(request):
        inner = look_up(name)
        if not isinstance(node := parse_json(_text(inner)), dict):
            return _without_property(origin, name, inner)
        return vault_fields(f"{quote(name)} in {origin}", node, request._replace(uri=""))
    values = {key: each for key in (*document, *request.keys) if (each := look_up(key)) is not None}
    rest = {
        name: _float_value(node)
        if isinstance(node, Number)
        else _extracted_value(go_json(_with_floats(node)))
        for name, node in (document.items() if request.all else ())
    }
    return Fields(origin, values, rest, whole=whole)


def secret_fields(fields: Fields, request: Request) -> Fields:
    """Answer for a Kubernetes Secret, where a name may go on as a path into the JSON of a key."""
    if name := _property(request):
        if not isinstance(node := parse_json(_text(fields.values.get(name))), dict):
            refusal = _without_property(fields.origin, name, fields.values.get(name))
            return refusal._replace(uid=fields.uid)
        # Here the operator gives each value as JSON, so that a string keeps its quotes.
        members = {key: _unescaped_json(_with_floats(each)) for key, each in node.items()}
        origin = f"{quote(name)} in {fields.origin}"
        return Fields(origin, members, whole=fields.values[name], uid=fields.uid)
    values, warnings = dict(fields.values), {}
    for key in request.keys:
        name, _, path = key.partition(".")
        if key not in values and name in fields.values:
            found, warnings[key] = _look_up(fields.values[name], [path.split(".")])
            if found is not None:
                values[key] = found
    whole = fields.whole
    if isinstance(whole, Value):
        whole = _unescaped_json(parse_json(whole.reveal()))
    return fields._replace(values=values, rest=fields.values, warnings=warnings, whole=whole)


def _property(request: Request) -> str:
    return unquote(request.uri.partition("#")[2])


def _without_property(origin: str, name: str, found: Field | None) -> Fields:
    """Answer for an item in which the property is absent, or is of no use."""
    if found is None:
        failure = Failure(Cause.NOT_FOUND, f"has no property {quote(name)}")
    else:
        failure = Failure(Cause.UNREADABLE, f"has no JSON object in the property {quote(name)}")
    return Fields(origin, {}, failure, whole=failure)


def _text(field: Field | None) -> str:
    return ((field.text() if isinstance(field, Value) else None) or "").removeprefix("\ufeff")


def _members(text: str) -> list[tuple[str, str]] | None:
    """List the members of a JSON object as they are written. Return None for other text."""
    if not isinstance(parse_json(text), dict):
        return None
    inside = text.removeprefix("\ufeff").strip()[1:-1]
    pieces, end = [], 0
    while (gap := _GAP.match(inside, end)) and gap.end() < len(inside):
        end = _DECODER.raw_decode(inside, gap.end())[1]
        pieces.append(inside[gap.end() : end])
    return list(zip(map(json.loads, pieces[::2]), pieces[1::2], strict=True))


def _look_up(
    holder: Field, paths: Iterable[list[str]], *, strict: bool = False
) -> tuple[Field | None, list[Caution]]:
    """Return the value at the first of the paths that has one, and the doubts about it."""
    if not isinstance(holder, Value):
        return None, []
    data = holder.reveal()
    if not strict or parse_json(data) is not None:
        for path in paths:
            if found := find(data, path):
                return _named_value(found.json), [_IN_DOUBT] if found.in_doubt else []
    return broken_json(data), []


def _unescaped_json(node: object) -> Field:
    """Write JSON as Go does without its HTML escapes."""
    text = compact_json(node, sort=True)
    return text_value(text.replace("\u2028", r"\u2028").replace("\u2029", r"\u2029"))


def _extracted_value(raw: str) -> Field:
    if raw == "null":
        return text_value("")
    return text_value(json.loads(raw) if raw.startswith('"') else raw)


def _named_value(raw: bytes) -> Field:
    if re.fullmatch(rb'"(?:[^\\]++|\\[^u]|\\u[0-9a-fA-F]{4})*+', raw):
        return Value(unquoted(raw))
    if re.fullmatch(rb"[{\[].*|-?[0-9]*", raw, re.DOTALL):
        return Value(raw)
    if word := re.fullmatch(rb"(?=[tf]|nu)([a-z])[a-z]*", raw):
        return Value({b"t": b"true", b"f": b"false"}.get(word[1], b""))
    if re.fullmatch(rb"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?", raw):
        return _float_value(raw.decode())
    return Failure(Cause.UNREADABLE, "is no valid value of JSON", "mend it")


def _float_value(number: str) -> Field:
    if isinf(float(number)):
        return Failure(Cause.UNREADABLE, "is a number that is too large for a float")
    return text_value(Number(number).as_go_decimal())


def _with_floats(node: object) -> object:
    if isinstance(node, dict):
        return {name: _with_floats(each) for name, each in node.items()}
    if isinstance(node, list):
        return list(map(_with_floats, node))
    return node.as_go_json() if isinstance(node, Number) else node
