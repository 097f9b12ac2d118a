"""`dialect: external-secrets`: JSON read as the External Secrets Operator reads it.

Strings come out the same either way. The operator differs for null, numbers and nested values, and
has one rule for a value that it is asked for by name and another for those that it extracts.
"""

import json
import re
from collections.abc import Mapping
from math import isinf
from typing import Annotated, Any

from pydantic import Field as ModelField

from ..contract import Cause, Failure, Field, Fields, Request, Text, Value, text_value
from ..contract.config import OneOf
from ..contract.json_values import Number, broken_json, go_json, parse_json

DIALECT = "external-secrets"
Dialect = Annotated[
    Text,
    OneOf(DIALECT),
    ModelField(description="Give the bytes that the External Secrets Operator gives."),
]

_GAP = re.compile(r"[ \t\r\n,:]*")
_DECODER = json.JSONDecoder(parse_int=Number, parse_float=Number)


def text_fields(
    origin: str, stored: str | bytes, request: Request, *, path_first: bool = False
) -> Fields:
    """Answer for a source that holds text. A nested value keeps the spelling that it has there."""
    whole = text_value(stored) if isinstance(stored, str) else Value(stored)
    text = (whole.text() if isinstance(whole, Value) else None) or ""
    text = text.removeprefix("\ufeff")
    members = _members(text)
    values = {name: _extracted_value(raw) for name, raw in members}
    rest: dict[str, Field] | Failure = dict(values)
    literal, broken = dict(reversed(members)), None if members else broken_json(text)
    for key in request.keys:
        name, dot, path = key.partition(".")
        exact, nested = literal.get(key), dot and _follow(literal.get(name, ""), path)
        if raw := (nested or exact) if path_first else (exact or nested):
            values[key] = _named_value(raw)
        elif broken:
            values[key] = broken
    if request.all and not (text.lstrip().startswith("{") and parse_json(text) is not None):
        rest = broken or Failure(Cause.UNREADABLE, "is no JSON object", 'take it with "whole"')
    hint = "" if members else 'it is no JSON object: take it as it is with "whole"'
    return Fields(origin, values, rest, dict.fromkeys(request.keys, hint), whole=whole)


def vault_fields(origin: str, document: Mapping[str, Any], request: Request) -> Fields:
    """Answer for Vault. The operator writes its JSON anew, and extracts numbers through floats."""
    text = go_json(document)
    values = {name: _extracted_value(go_json(node)) for name, node in document.items()}
    for key in request.keys:
        if key not in values and (raw := _follow(text, key)):
            values[key] = _named_value(raw)
    rest = {
        name: _float_value(node)
        if isinstance(node, Number)
        else _extracted_value(go_json(_with_floats(node)))
        for name, node in (document.items() if request.all else ())
    }
    return Fields(origin, values, rest, whole=text_value(text))


def secret_fields(fields: Fields, request: Request) -> Fields:
    """Answer for a Kubernetes Secret, where a name may go on as a path into the JSON of a key."""
    values = dict(fields.values)
    for key in request.keys:
        name, _, path = key.partition(".")
        holder = fields.values.get(name)
        text = holder.text() if key not in values and isinstance(holder, Value) else None
        if text and (raw := _follow(text, path)):
            values[key] = _named_value(raw)
        elif text and (broken := broken_json(text)):
            values[key] = broken
    whole = fields.whole
    if isinstance(whole, Value):
        escaped = whole.reveal().replace("\u2028".encode(), rb"\u2028")
        whole = Value(escaped.replace("\u2029".encode(), rb"\u2029"))
    return fields._replace(values=values, rest=fields.values, whole=whole)


def _members(text: str) -> list[tuple[str, str]]:
    """List the members of a JSON object or list as they are written. Other text has none."""
    if not isinstance(node := parse_json(text), dict | list):
        return []
    inside = text.removeprefix("\ufeff").strip()[1:-1]
    pieces, end = [], 0
    while (gap := _GAP.match(inside, end)) and gap.end() < len(inside):
        end = _DECODER.raw_decode(inside, gap.end())[1]
        pieces.append(inside[gap.end() : end])
    if isinstance(node, list):
        return [(str(index), raw) for index, raw in enumerate(pieces)]
    return list(zip(map(json.loads, pieces[::2]), pieces[1::2], strict=True))


def _follow(text: str, path: str) -> str:
    """Return the JSON text at `path`, or nothing. Of a repeated name, the first counts."""
    for step in path.split("."):
        text = dict(reversed(_members(text))).get(step, "")
    return text


def _extracted_value(raw: str) -> Field:
    if raw == "null":
        return text_value("")
    return text_value(json.loads(raw) if raw.startswith('"') else raw)


def _named_value(raw: str) -> Field:
    return _float_value(raw) if re.fullmatch(r"-?[0-9]+[.eE].*", raw) else _extracted_value(raw)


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
