"""`toYaml` and `fromYaml`, with the results of External Secrets' functions or an error.

Go's YAML library is a port of libyaml, so libyaml's scanner and layout give its results. What
scalars mean, their quotes and the order of keys are Go's own.
"""

import io
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cmp_to_key
from itertools import chain, takewhile
from math import isfinite
from os.path import commonprefix

import yaml

from .json_text import Number, go_json
from .template_limits import Steps, check_depth, measure, measured
from .template_values import (
    AmbiguousNumber,
    Function,
    Operand,
    TemplateError,
    as_data,
    check_length,
    is_text,
    plain_text,
    require_utf8,
)
from .yaml_scalars import needs_quotes, resolve

_STEPS_PER_NODE = 4
# Go passes the value through JSON, which it then reads as YAML. That loses or changes most of
# these. The two separators it lays out differently from libyaml.
_UNWRITABLE = "[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]"
_MAX_KEY_LENGTH = 1000


def _require_libyaml() -> None:
    if not yaml.__with_libyaml__:
        message = '"toYaml" and "fromYaml" need a PyYAML that was built with libyaml'
        raise TemplateError(message, "install PyYAML from one of its wheels")


def _as_float(number: str) -> float:
    """Convert to the float64 that Go would hold, unless that is another number."""
    from decimal import Decimal

    value = float(number)
    with suppress(ArithmeticError):
        if isfinite(value) and Decimal(repr(value)) == Decimal(number):
            return value
    hint = "put it in quotes, so that it is text"
    raise TemplateError("YAML in Go cannot hold one of these numbers exactly", hint)


def _as_go_prints(value: float) -> str:
    if value == 0 or 1e-4 <= abs(value) < 1e6:
        return repr(value).removesuffix(".0")
    digits = Number(repr(value)).as_go_decimal().replace(".", "").strip("-0")
    return f"{value:.{len(digits) - 1}e}"


class _Output(io.StringIO):
    def write(self, text: str) -> int:
        check_length(self.tell() + len(text))
        return super().write(text)


def _to_yaml(steps: Steps, value: Operand) -> str:
    _require_libyaml()
    steps.take(_STEPS_PER_NODE * (1 + measure(value).members))
    output = _Output()
    emitter = yaml.CSafeDumper(output, allow_unicode=True)
    start = (yaml.StreamStartEvent(), yaml.DocumentStartEvent())
    # The end of the stream is left out: after some scalars libyaml writes "...", and Go does not.
    for event in chain(start, _events(value, steps), [yaml.DocumentEndEvent()]):
        emitter.emit(event)
    return output.getvalue().removesuffix("\n")


def _events(value: Operand, steps: Steps) -> Iterator[yaml.Event]:
    if isinstance(value, dict):
        yield yaml.MappingStartEvent(None, None, True)
        for key in _sorted_keys(value, steps):
            yield _scalar_event(key)
            yield from _events(value[key], steps)
        yield yaml.MappingEndEvent()
    elif isinstance(value, list):
        yield yaml.SequenceStartEvent(None, None, True)
        for member in value:
            yield from _events(member, steps)
        yield yaml.SequenceEndEvent()
    else:
        yield _scalar_event(value)


def _scalar_event(value: Operand) -> yaml.ScalarEvent:
    style = None
    if isinstance(value, Number):
        number = _as_float(value)
        whole = resolve(value.as_go_json())
        text = str(whole) if isinstance(whole, int) else _as_go_prints(number)
    elif isinstance(value, str):
        text = require_utf8(plain_text(value), "put into YAML")
        if re.search(_UNWRITABLE, text):
            message = '"toYaml" was given a control character that it cannot write as Go does'
            raise TemplateError(message, 'use "quote" or "b64enc"')
        if "\n" in text:
            style = "|"
        elif needs_quotes(text):
            style = '"'
    else:
        text = go_json(value)
    return yaml.ScalarEvent(None, None, (True, True), text, style=style)


def _sorted_keys(mapping: dict[str, Operand], steps: Steps) -> list[str]:
    def compare(one: str, other: str) -> int:
        steps.take(1 + (len(one) + len(other)) // 64)
        return -1 if _comes_first(one, other) else 1

    if any(len(go_json(key)) > _MAX_KEY_LENGTH for key in mapping):
        raise TemplateError(f'"toYaml" takes no key of more than {_MAX_KEY_LENGTH:,} characters')
    # Go's order has cycles, so its result depends on the order that it starts from.
    return sorted(sorted(mapping), key=cmp_to_key(compare))


def _comes_first(one: str, other: str) -> bool:
    """Order keys as Go does: digits by their number, and letters after all else."""
    shared = commonprefix([one, other])  # noqa: RUF071
    one, other = one[len(shared) :], other[len(shared) :]
    if not (one and other):
        return bool(other)
    if one[0].isalpha() or other[0].isalpha():
        return (one[0].isalpha(), one[0]) < (other[0].isalpha(), other[0])
    digits_before = "".join(takewhile(str.isdecimal, reversed(shared)))
    inside_number = "0" in (one[0], other[0]) and bool(digits_before.strip("0"))

    def rank(rest: str) -> tuple[int, int, str]:
        digits, number = list(takewhile(str.isdecimal, rest)), int(inside_number)
        for digit in digits:
            # The sum overflows as an int64 does.
            number = (number * 10 + ord(digit) - ord("0") + 2**63) % 2**64 - 2**63
        return number, len(digits), rest[0]

    return rank(one) < rank(other)


def _from_yaml(steps: Steps, text: str) -> Operand:
    _require_libyaml()
    if "\ufeff" in require_utf8(text, "read as YAML")[1:]:
        raise _unsupported("a byte order mark after its start")
    try:
        documents = _Reader(text, steps).documents()
    except (yaml.YAMLError, UnicodeDecodeError):
        raise TemplateError('"fromYaml" was given something that is not YAML') from None
    first, *others = documents or [None]
    if any(each is not None for each in others):
        raise _unsupported("a second document")
    if not (first is None or isinstance(first, dict)):
        raise TemplateError('"fromYaml" was given YAML that is not a mapping')
    return first or {}


def _unsupported(what: str) -> TemplateError:
    return TemplateError(f'"fromYaml" was given YAML with {what}, which it does not read')


class _Reader:
    """Builds values from the parser's events, so that it stops as soon as a limit is passed."""

    def __init__(self, text: str, steps: Steps) -> None:
        self._events: Iterator[yaml.Event] = yaml.parse(text, yaml.CSafeLoader)
        self._steps = steps
        self._anchors: dict[str, Operand] = {}

    def documents(self) -> list[Operand]:
        nodes = (event for event in self._events if isinstance(event, yaml.NodeEvent))
        return [self._node(event, 1) for event in nodes]

    def _inside(self) -> Iterator[yaml.Event]:
        return takewhile(lambda event: isinstance(event, yaml.NodeEvent), self._events)

    def _node(self, event: yaml.Event, level: int) -> Operand:
        self._steps.take(_STEPS_PER_NODE)
        anchor = getattr(event, "anchor", None) or ""
        if isinstance(event, yaml.AliasEvent):
            if anchor not in self._anchors:
                raise _unsupported("an alias to no anchor, or to one around it")
            return self._anchors[anchor]
        self._anchors.pop(anchor, None)
        tag = getattr(event, "tag", None)
        value: Operand
        if isinstance(event, yaml.ScalarEvent) and tag in (None, "tag:yaml.org,2002:str"):
            value = event.value if tag or event.style else _scalar(event.value)
        elif tag:
            raise _unsupported("a tag other than !!str")
        else:
            check_depth(level)
            if isinstance(event, yaml.MappingStartEvent):
                value = self._mapping(level + 1)
            else:
                value = [self._node(each, level + 1) for each in self._inside()]
            value = measured(value, self._steps)
        if anchor:
            # An anchor of the same name inside this node is the later one.
            self._anchors.setdefault(anchor, value)
        return value

    def _mapping(self, level: int) -> dict[str, Operand]:
        """As in Go, the later of two equal keys wins, also if `<<` brings it in."""
        mapping: dict[str, Operand] = {}
        converted: set[str] = set()
        for event in self._inside():
            key, value = self._node(event, level), self._node(next(self._events), level)
            if key == "<<" and isinstance(event, yaml.ScalarEvent) and event.implicit[0]:
                for merged in reversed(value) if isinstance(value, list) else [value]:
                    if not isinstance(merged, dict):
                        raise _unsupported('a "<<" of something other than mappings')
                    self._steps.take(1 + len(merged))
                    mapping |= merged
            else:
                name = _key(key)
                if not is_text(key):
                    converted.add(name)
                # Of 1 and "1", Go keeps either by chance.
                if name in converted and name in mapping:
                    raise _unsupported("two keys that are the same number or boolean")
                mapping[name] = value
        return mapping


def _scalar(text: str) -> Operand:
    value = resolve(text)
    if value is None or isinstance(value, str | bool):
        return value
    exact = text.replace("_", "") if isinstance(value, float) and isfinite(value) else str(value)
    number = _as_float(exact)
    kind = (
        Number if _as_go_prints(number) == text == Number(exact).as_go_json() else AmbiguousNumber
    )
    return kind(Number(exact).as_go_json())


def _key(key: Operand) -> str:
    if isinstance(key, Number) and not re.fullmatch("0|-?[1-9][0-9]{0,5}", key):
        raise _unsupported("an unquoted key that is a fraction or a number of over six digits")
    if not isinstance(key, str | bool):
        raise _unsupported("a key that is null, a list or a mapping")
    return str.__str__(key) if isinstance(key, str) else plain_text(key)


YAML_FUNCTIONS: Mapping[str, Function] = {
    "toYaml": Function(_to_yaml, (as_data,), metered=True),
    "fromYaml": Function(_from_yaml, (plain_text,), metered=True),
}
