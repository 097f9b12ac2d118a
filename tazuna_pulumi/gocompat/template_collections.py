"""The template functions that make and read lists, mappings and JSON."""

import json
import re
from collections.abc import Callable, Mapping
from typing import Any

from ..core.values import UNKNOWN
from .json_text import Number, compact_json, go_json
from .template_limits import Steps, TooDeep, measure, measured
from .template_values import (
    Absent,
    Function,
    Operand,
    Scope,
    TemplateError,
    as_data,
    as_text,
    check_length,
    from_bytes,
    is_text,
    plain_text,
    require_utf8,
    to_bytes,
)


def _require_pairs(*arguments: object) -> None:
    if len(arguments) % 2:
        raise TemplateError('"dict" takes keys and values in pairs')


def _dict(*arguments: Operand) -> dict[str, Operand]:
    _require_pairs(*arguments)
    return dict(zip(map(plain_text, arguments[::2]), arguments[1::2], strict=True))


def _mapping(value: Operand) -> Operand:
    if isinstance(value, Absent):
        raise value.explain()
    if not isinstance(value, dict | Scope):
        hint = 'use "fromJson" or "fromYaml" on text first'
        raise TemplateError('"keys" and "hasKey" take a mapping', hint)
    return value


def _members(value: Operand) -> Operand:
    """Turn the dot into a mapping. Unlike in `as_data`, its values need not be known."""
    return value.members() if isinstance(value, Scope) else as_data(value)


def _keys(steps: Steps, *mappings: dict[str, Operand]) -> list[str]:
    for mapping in mappings:
        steps.take_for_keys(mapping)
    return [key for mapping in mappings for key in sorted(mapping, key=to_bytes)]


def _has_key(mapping: dict[str, Operand] | Scope, key: str) -> Operand:
    if isinstance(mapping, dict):
        return key in mapping
    found = mapping.index(key)
    return UNKNOWN if found is UNKNOWN else not isinstance(found, Absent)


def _length(value: Operand) -> Number:
    if isinstance(value, dict | list):
        return Number(len(value))
    if not is_text(value):
        raise TemplateError('"len" takes text, a list or a mapping')
    return Number(len(to_bytes(as_text(value))))


def _texts(steps: Steps, value: Operand) -> list[str]:
    """Convert as Sprig does: nulls are left out, and a lone value is a list of one."""
    members = value if isinstance(value, list) else [value]
    steps.take(len(members))
    steps.take_for_length(measure(value).size)
    return [plain_text(each) for each in members if each is not None]


def _join(steps: Steps, separator: str, value: Operand) -> str:
    texts = _texts(steps, value)
    check_length(len(separator) * (len(texts) - 1))
    return separator.join(texts)


def _sorted(steps: Steps, value: Operand) -> list[str]:
    return sorted(_texts(steps, value if isinstance(value, list) else as_text(value)), key=to_bytes)


def _split(steps: Steps, separator: str, text: str) -> list[str]:
    data = to_bytes(text)
    if not separator:
        steps.require(len(text))
        return list(from_bytes(data))
    steps.require(data.count(to_bytes(separator)))
    return [from_bytes(each) for each in data.split(to_bytes(separator))]


def _integer(value: Operand) -> int:
    if not (isinstance(value, Number) and re.fullmatch("-?[0-9]{1,18}", value)):
        raise TemplateError('"untilStep" takes whole numbers')
    return int(value)


def _until_step(steps: Steps, start: int, stop: int, step: int) -> list[Number]:
    numbers = range(start, stop, step) if step else range(0)
    steps.take(len(numbers))
    return list(map(Number, numbers))


def as_json(write: Callable[[object], str], node: object) -> str:
    # Writing a lone number gives that `Number` back.
    return require_utf8(str.__str__(write(node)), "put into JSON")


def _to_json(steps: Steps, value: Operand) -> str:
    steps.take(measure(value).members)
    return as_json(go_json, value)


def _marks(text: str) -> int:
    """Count the characters that start a member in JSON."""
    return sum(map(text.count, ",[{"))


def _from_json(steps: Steps, text: str) -> Any:
    def refuse(_: str) -> None:
        raise ValueError

    if _marks(text) > steps.left:
        # Too many members are refused before they fill the memory. Marks in strings are none.
        steps.require(_marks(re.sub(r'"(?:[^"\\]++|\\.)*+"?', "", text)))
    try:
        node = json.loads(text, parse_int=Number, parse_float=Number, parse_constant=refuse)
    except ValueError:
        raise TemplateError('"fromJson" was given something that is not JSON') from None
    except RecursionError:
        raise TooDeep from None
    node = measured(node, steps)
    require_utf8(compact_json(node), "read as JSON")
    return node


COLLECTION_FUNCTIONS: Mapping[str, Function] = {
    "dict": Function(_dict, (), as_data, check=_require_pairs),
    "list": Function(lambda *members: list(members), (), as_data),
    "keys": Function(_keys, (), lambda value: _members(_mapping(value)), metered=True),
    "hasKey": Function(_has_key, (_mapping, plain_text)),
    "len": Function(_length, (_members,)),
    "join": Function(_join, (plain_text, as_data), metered=True),
    "sortAlpha": Function(_sorted, (as_data,), metered=True),
    "splitList": Function(_split, (plain_text, plain_text), metered=True),
    "untilStep": Function(_until_step, (_integer,) * 3, metered=True),
    "toJson": Function(_to_json, (as_data,), metered=True),
    "fromJson": Function(_from_json, (plain_text,), metered=True),
}
