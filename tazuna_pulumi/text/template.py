"""Evaluates a parsed template."""

from collections.abc import Callable, Iterator, Mapping
from enum import Enum
from typing import NamedTuple, TypeAlias

from ..problems import Location, error, quote
from .template_syntax import Action, Call, Expression, Field, If, Literal, Part


class Special(Enum):
    UNKNOWN = "a value that was not read"
    ABSENT = "an optional key that the source lacks"
    DOT = "the bare dot"


Operand: TypeAlias = str | bool | Special


class Function(NamedTuple):
    arguments: int
    call: Callable[..., Operand]
    """Takes the action's Location, then the arguments."""


class Piece(NamedTuple):
    """Rendered text, and the offset of the part that gave it."""

    offset: int
    text: str | None
    """None when it depends on an unknown value."""
    role: type[Literal] | type[Action] | type[If]


class Evaluator:
    def __init__(
        self,
        field: Callable[[Location, str], Operand],
        functions: Mapping[str, Function],
        locate: Callable[[int], Location],
    ) -> None:
        self._field = field
        self._functions = functions
        self._locate = locate

    def render(self, parts: list[Part]) -> Iterator[Piece]:
        """The output in order. A condition that is unknown gives one piece and counts as false."""
        for part in parts:
            if isinstance(part, Literal):
                yield Piece(part.offset, part.text, Literal)
            elif isinstance(part, Action):
                at = self._locate(part.offset)
                value = self._evaluate(part.expression, at)
                text = None if value is Special.UNKNOWN else _as_text(value, at)
                yield Piece(part.offset, text, Action)
            else:
                for (offset, condition), body in part.branches:
                    value = self._evaluate(condition, self._locate(max(offset, 0)))
                    if value is Special.UNKNOWN:
                        yield Piece(offset, None, If)
                    elif _is_true(value):
                        yield from self.render(body)
                        break

    def _evaluate(self, expression: Expression, at: Location) -> Operand:
        if isinstance(expression, Field):
            return self._field(at, expression.name) if expression.name else Special.DOT
        if not isinstance(expression, Call):
            return expression
        name, arguments = expression
        least, most = self._arity(name)
        if not least <= len(arguments) <= (most or len(arguments)):
            amount = f"{least}" if most else f"at least {least}"
            raise error(at, f"{quote(name)} takes {amount} argument(s), not {len(arguments)}")
        if name in ("and", "or"):
            for argument in arguments:
                value = self._evaluate(argument, at)
                if value is Special.UNKNOWN or _is_true(value) == (name == "or"):
                    break
            return value
        values = [self._evaluate(argument, at) for argument in arguments]
        return Special.UNKNOWN if Special.UNKNOWN in values else self._call(name, values, at)

    def _arity(self, name: str) -> tuple[int, int | None]:
        if name in self._functions:
            return self._functions[name].arguments, self._functions[name].arguments
        return {"eq": (2, None), "ne": (2, 2), "not": (1, 1), "index": (2, 2)}.get(name, (1, None))

    def _call(self, name: str, values: list[Operand], at: Location) -> Operand:
        if name == "not":
            return not _is_true(values[0])
        if name in ("eq", "ne"):
            if len({isinstance(value, bool) for value in values}) > 1:
                raise error(at, f"{quote(name)} cannot compare text with true or false")
            return (values[0] in values[1:]) == (name == "eq")
        if name == "index":
            if values[0] is not Special.DOT:
                raise error(at, '"index" takes the dot and a key', 'write {{ index . "tls.crt" }}')
            return self._field(at, _as_text(values[1], at))
        return self._functions[name].call(at, *(_as_text(value, at) for value in values))


def _is_true(value: Operand) -> bool:
    return value is not Special.ABSENT and bool(value)


def _as_text(value: Operand, at: Location) -> str:
    if isinstance(value, Special):
        hint = "wrap its use in {{ if .KEY }} ... {{ end }}" if value is Special.ABSENT else ""
        raise error(at, f"the template cannot print {value.value}", hint)
    return value if isinstance(value, str) else str(value).lower()
