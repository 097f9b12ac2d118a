"""Evaluates the expressions of a template: fields, variables and calls."""

import re
from collections.abc import Callable, Mapping
from itertools import chain, repeat

from ..core.problems import Location, quote
from ..core.values import UNKNOWN
from .json_text import Number
from .template_comparisons import COMPARISONS
from .template_limits import CountedScope, Steps, TooManySteps, measure, measured
from .template_tree import ROOT, Call, Dot, Expression, Field, Variable
from .template_values import (
    Absent,
    Function,
    Operand,
    Scope,
    TemplateError,
    UndefinedVariable,
    Written,
    as_text,
    check_length,
    is_true,
    unchanged,
)

# A hint may take as long to make as this many steps.
_STEPS_PER_FAILURE = 100
_NO_MEMBER_HINT = (
    'for one that may be absent, write {{ index . "name" | default "" }};\n'
    'inside "range" and "with", a key of the GenesisSecret is {{ $.KEY }}'
)


class Expressions:
    """Holds the variables of one rendering. Raises TemplateError, which the caller locates."""

    def __init__(
        self, dot: Scope, functions: Mapping[str, Function], here: Callable[[], Location]
    ) -> None:
        self.steps = Steps()
        self.variables: dict[Variable, Operand] = {ROOT: CountedScope(dot, self.steps)}
        self._functions = {**COMPARISONS, **functions}
        self._here = here

    def evaluate(self, expression: Expression, dot: Operand, held: int = 0) -> Operand:
        """Evaluate `expression`. Outer calls hold arguments of the size `held` meanwhile."""
        value = self._value(expression, dot, held)
        if isinstance(value, Number):
            # Unlike text, a number has to be read to tell whether it is true.
            self.steps.take_for(value)
        return value

    def _value(self, expression: Expression, dot: Operand, held: int) -> Operand:
        if isinstance(expression, Dot):
            return dot
        self.steps.take()
        if isinstance(expression, Variable):
            return self.variables.get(expression, UNKNOWN)
        if isinstance(expression, Field):
            return self._field(self.evaluate(expression.of, dot, held), expression.name)
        if not isinstance(expression, Call):
            return expression
        self.steps.take(len(expression.arguments))
        if expression.function in ("and", "or"):
            return self._logic(expression, dot, held)
        if expression.function == "index":
            return self._index(expression, dot, held)
        return self._call(expression, dot, held)

    def forgive(self, failure: TemplateError) -> Operand:
        """Pass over a failure in a place that may not be reached, unless it is wrong anywhere."""
        if isinstance(failure, UndefinedVariable | TooManySteps):
            raise failure
        self.steps.take(_STEPS_PER_FAILURE)
        return UNKNOWN

    def _field(self, of: Operand, name: str) -> Operand:
        self.steps.take_for(name)
        value = of.get(name) if isinstance(of, Scope) else _member(of, Written(name))
        if isinstance(value, Absent) and not value.optional:
            raise value.explain()
        return value

    def _logic(self, call: Call, dot: Operand, held: int) -> Operand:
        """Evaluate `and` or `or`. After an unknown argument, the others are only checked."""
        _require_arguments(call, 1, open_ended=True)
        known = True
        for argument in call.arguments:
            try:
                value = self.evaluate(argument, dot, held)
            except TemplateError as failure:
                if known:
                    raise
                value = self.forgive(failure)
            if value is UNKNOWN:
                known = False
            elif is_true(value) == (call.function == "or"):
                break
        return value if known else UNKNOWN

    def _index(self, call: Call, dot: Operand, held: int) -> Operand:
        _require_arguments(call, 2, open_ended=True)
        value = self.evaluate(call.arguments[0], dot, held)
        for argument in call.arguments[1:]:
            key = self.evaluate(argument, dot, held + measure(value).size)
            if key is UNKNOWN:
                return UNKNOWN
            self.steps.take_for(key)
            value = _member(value, Written(key) if isinstance(argument, str) else as_text(key))
        return value

    def _call(self, call: Call, dot: Operand, held: int) -> Operand:
        function = self._functions[call.function]
        _require_arguments(call, len(function.takes), open_ended=function.more is not None)
        values: list[object] = []
        converters = chain(function.takes, repeat(function.more or unchanged))
        for argument, convert in zip(call.arguments, converters, strict=False):
            value = self.evaluate(argument, dot, held)
            self.steps.take_for(value)
            values.append(value if value is UNKNOWN else measured(convert(value), self.steps))
            held += measure(values[-1]).size
            # Twice the limit leaves room for one full argument beside others.
            check_length(held // 2)
        if function.metered:
            values.insert(0, self.steps)
        if any(value is UNKNOWN for value in values):
            if function.check:
                function.check(*values)
            return UNKNOWN
        self.steps.take(function.steps)
        if function.located:
            values.insert(0, self._here())
        result: Operand = measured(function.call(*values), self.steps)
        check_length(measure(result).size)
        self.steps.take_for(result)
        return result


def _require_arguments(call: Call, least: int, *, open_ended: bool) -> None:
    given = len(call.arguments)
    if given < least or (given > least and not open_ended):
        amount = f"at least {least}" if open_ended else f"{least}"
        raise TemplateError(f"{quote(call.function)} takes {amount} argument(s), not {given}")


def _member(value: Operand, key: str) -> Operand:
    """Look up `key`. One that is not written in the template may be secret, and is not shown."""
    if value is UNKNOWN or isinstance(value, Absent):
        return value
    # The keys of a mapping are parts of a value, so none is suggested.
    found: Operand = Absent(
        lambda: TemplateError(f"{quote(key)} is not in the mapping or list", _NO_MEMBER_HINT)
    )
    if isinstance(value, Scope):
        found = value.index(key)
    elif isinstance(value, dict):
        found = value.get(key, found)
    elif not isinstance(value, list):
        hint = (
            'write {{ index . "tls.crt" }} for a key, and use "fromJson" on text that is JSON;\n'
            'inside "range" and "with", a key is {{ $.KEY }}'
        )
        raise TemplateError("only the dot, .Vars, a mapping or a list has members", hint)
    elif re.fullmatch("0|[1-9][0-9]{0,17}", key) and int(key) < len(value):
        found = value[int(key)]
    if isinstance(found, Absent) and not isinstance(key, Written):
        return Absent(
            lambda: TemplateError('the key that the template computes for "index" is absent')
        )
    return found
