"""Evaluates a parsed template."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from itertools import chain, repeat
from typing import NamedTuple

from ..core.problems import Location, error, quote
from ..core.values import UNKNOWN
from .json_text import Number
from .template_syntax import Action, Call, Dot, Expression, Field, If, Literal, Part
from .template_values import (
    Absent,
    Function,
    Operand,
    Scope,
    TemplateError,
    UndefinedVariable,
    as_text,
    check_length,
    is_true,
    size,
    unchanged,
)


class Piece(NamedTuple):
    """Rendered text, and the offset of the part that gave it."""

    offset: int
    text: str | None
    """None when it depends on an unknown value."""
    role: type[Literal] | type[Action] | type[If]


class Evaluator:
    def __init__(
        self, dot: Scope, functions: Mapping[str, Function], locate: Callable[[int], Location]
    ) -> None:
        self._dot = dot
        self._functions = {**_COMPARISONS, **functions}
        self._locate = locate
        self._offset = 0

    def render(self, parts: list[Part], *, sure: bool = True) -> Iterator[Piece]:
        """Yield the output in order. An unknown condition gives one piece and counts as false.

        Unless the parts are `sure` to be reached, only undefined variables raise.
        """
        for part in parts:
            if isinstance(part, Literal):
                yield Piece(part.offset, part.text, Literal)
            elif isinstance(part, Action):
                text = self._evaluate_action(part, sure, as_text)
                yield Piece(part.offset, text if isinstance(text, str) else None, Action)
            else:
                yield from self._render_if(part, sure)

    def _render_if(self, block: If, sure: bool) -> Iterator[Piece]:
        for condition, body in block.branches:
            value = self._evaluate_action(condition, sure, is_true)
            if value is UNKNOWN:
                sure = False
                yield Piece(condition.offset, None, If)
                for _ in self.render(body, sure=False):
                    pass
            elif value:
                yield from self.render(body, sure=sure)
                break

    def _evaluate_action(
        self, action: Action, sure: bool, convert: Callable[[Operand], Operand]
    ) -> Operand:
        self._offset = action.offset
        try:
            value = self._evaluate(action.expression, 0)
            return value if value is UNKNOWN else convert(value)
        except TemplateError as failure:
            if sure or isinstance(failure, UndefinedVariable):
                raise error(self._locate(action.offset), str(failure), failure.hint) from None
            return UNKNOWN

    def _evaluate(self, expression: Expression, held: int) -> Operand:
        """Evaluate `expression`. Outer calls hold arguments of the size `held` meanwhile."""
        if isinstance(expression, Dot):
            return self._dot
        if isinstance(expression, Field):
            of = self._evaluate(expression.of, held)
            name = expression.name
            value = of.get(name) if isinstance(of, Scope) else _member(of, name, written=True)
            if isinstance(value, Absent) and not value.optional:
                raise value.explain()
            return value
        if not isinstance(expression, Call):
            return expression
        name, arguments = expression
        if name in ("and", "or"):
            _require_arguments(expression, 1, open_ended=True)
            for argument in arguments:
                value = self._evaluate(argument, held)
                if value is UNKNOWN or is_true(value) == (name == "or"):
                    break
            return value
        if name == "index":
            _require_arguments(expression, 2, open_ended=True)
            return self._index(arguments, held)
        return self._call(expression, held)

    def _index(self, arguments: tuple[Expression, ...], held: int) -> Operand:
        value = self._evaluate(arguments[0], held)
        for argument in arguments[1:]:
            if (key := self._evaluate(argument, held + size(value))) is UNKNOWN:
                return UNKNOWN
            value = _member(value, as_text(key), written=isinstance(argument, str))
        return value

    def _call(self, call: Call, held: int) -> Operand:
        function = self._functions[call.function]
        _require_arguments(call, len(function.takes), open_ended=function.more is not None)
        values: list[object] = []
        converters = chain(function.takes, repeat(function.more or unchanged))
        for argument, convert in zip(call.arguments, converters, strict=False):
            value = self._evaluate(argument, held)
            values.append(value if value is UNKNOWN else convert(value))
            held += size(values[-1])
            # Twice the limit leaves room for one full argument beside others.
            check_length(held // 2)
        if any(value is UNKNOWN for value in values):
            if function.check:
                function.check(*values)
            return UNKNOWN
        place = [self._locate(self._offset)] if function.located else []
        result = function.call(*place, *values)
        check_length(size(result))
        return result


def _require_arguments(call: Call, least: int, *, open_ended: bool) -> None:
    given = len(call.arguments)
    if given < least or (given > least and not open_ended):
        amount = f"at least {least}" if open_ended else f"{least}"
        raise TemplateError(f"{quote(call.function)} takes {amount} argument(s), not {given}")


def _member(value: Operand, key: str, *, written: bool) -> Operand:
    """Look up `key`. One that is not `written` in the template may be secret, and is not shown."""
    if value is UNKNOWN or isinstance(value, Absent):
        return value
    if isinstance(value, list):
        value = {str(index): each for index, each in enumerate(value)}
    found: Operand
    if isinstance(value, Scope):
        found = value.index(key)
    elif isinstance(value, dict):
        # Its keys are parts of a value, so none is suggested.
        message = f"{quote(key)} is not in the mapping or list"
        found = value.get(key, Absent(lambda: TemplateError(message)))
    else:
        hint = 'write {{ index . "tls.crt" }} for a key, and use "fromJson" on text that is JSON'
        raise TemplateError("only the dot, .Vars, a mapping or a list has members", hint)
    if isinstance(found, Absent) and not written:
        return Absent(
            lambda: TemplateError('the key that the template computes for "index" is absent')
        )
    return found


def _comparable(value: Operand) -> object:
    if isinstance(value, Number):
        from decimal import Decimal

        with suppress(ArithmeticError):
            return Decimal(value)
    return None if isinstance(value, Absent) else value


def _equal(first: object, *others: object) -> bool:
    given = [each for each in (first, *others) if each is not None]
    if any(isinstance(each, dict | list) for each in given):
        raise TemplateError("a template cannot compare mappings or lists")
    if len({isinstance(each, bool) for each in given}) > 1:
        raise TemplateError('"eq" and "ne" cannot compare text with true or false')
    if len({isinstance(each, str) for each in given}) > 1:
        raise TemplateError('"eq" and "ne" cannot compare text with a number', "put it in quotes")
    return first in others


_COMPARISONS = {
    "eq": Function(_equal, (_comparable, _comparable), _comparable),
    "ne": Function(lambda one, other: not _equal(one, other), (_comparable, _comparable)),
    "not": Function(lambda value: not value, (is_true,)),
}
