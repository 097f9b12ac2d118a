"""The comparisons of templates. Unlike Go's, they compare a whole number with a fraction."""

import operator
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from .json_text import Number
from .template_values import Absent, Function, Operand, TemplateError, is_true, to_bytes, unchanged


def _comparable(value: Operand) -> object:
    if isinstance(value, Number):
        from decimal import Decimal

        with suppress(ArithmeticError):
            return Decimal(value)
    return None if isinstance(value, Absent) else value


def _require_alike(*values: object) -> None:
    if any(isinstance(each, dict | list) for each in values):
        raise TemplateError("a template cannot compare mappings or lists")
    if len({isinstance(each, bool) for each in values}) > 1:
        raise TemplateError("a template cannot compare text with true or false")
    if len({isinstance(each, str) for each in values}) > 1:
        hint = 'put the number in quotes, or read the text with "fromJson"'
        raise TemplateError("a template cannot compare text with a number", hint)


def _equal(first: object, *others: object) -> bool:
    _require_alike(*(each for each in (first, *others) if each is not None))
    return first in others


def _orderable(value: Operand) -> Operand:
    if isinstance(value, Absent):
        raise value.explain()
    if not isinstance(value, str):
        raise TemplateError('"lt", "le", "gt" and "ge" compare only text or numbers')
    return value


def _in_order(holds: Callable[[Any, Any], bool], *values: str) -> bool:
    one, other = map(_comparable, values)
    _require_alike(one, other)
    if isinstance(one, str) and isinstance(other, str):
        return holds(to_bytes(one), to_bytes(other))
    return holds(one, other)


COMPARISONS = {
    "eq": Function(
        lambda *values: _equal(*map(_comparable, values)), (unchanged, unchanged), unchanged
    ),
    "ne": Function(lambda *values: not _equal(*map(_comparable, values)), (unchanged, unchanged)),
    "not": Function(lambda value: not value, (is_true,)),
}
"""Those that tazuna.yaml has too."""

ORDERINGS = {
    name: Function(partial(_in_order, getattr(operator, name)), (_orderable, _orderable))
    for name in ("lt", "le", "gt", "ge")
}
