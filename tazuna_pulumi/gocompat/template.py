"""Renders a parsed template, also where values are not known yet."""

import re
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from typing import NamedTuple, TypeAlias

from ..core.problems import Location, error
from ..core.values import UNKNOWN, Unknown
from .json_text import Number
from .template_expressions import Expressions
from .template_limits import TooManySteps
from .template_tree import ROOT, Action, Assignment, If, Jump, Literal, Part, Range
from .template_values import (
    Absent,
    Function,
    Operand,
    Scope,
    TemplateError,
    as_text,
    is_true,
    to_bytes,
    unchanged,
)


class Piece(NamedTuple):
    """Rendered text, and the offset of the part that gave it."""

    offset: int
    text: str | None
    """None when it depends on an unknown value."""
    role: type[Literal] | type[Action] | type[If]


_Pieces: TypeAlias = Generator[Piece, None, Jump | None]
"""Ends with the `break` or `continue` that cut it short, if there was one."""
_Turn: TypeAlias = tuple[Operand, Operand]
"""The position or key of a member, and the member."""


class Evaluator:
    """Renders one template once.

    A block that depends on an unknown value gives a piece without text. Its parts may never be
    reached, so they are run only to find variables that are not set, and `=` there gives UNKNOWN.
    """

    def __init__(
        self, dot: Scope, functions: Mapping[str, Function], locate: Callable[[int], Location]
    ) -> None:
        self._expressions = Expressions(dot, functions, lambda: locate(self._offset))
        self._steps = self._expressions.steps
        self._variables = self._expressions.variables
        self._locate = locate
        self._offset = 0
        self._has_guessed = False
        """Whether it has run parts that may never be reached."""
        self._may_have_jumped = False
        """Whether an unknown condition holds a `break` or `continue` of the current loop."""

    def render(self, parts: list[Part]) -> Iterator[Piece]:
        """Yield the output in order. An unknown condition gives one piece and counts as false."""
        try:
            yield from self._render(parts, self._variables[ROOT], sure=True)
        except TemplateError as failure:
            # The run that knows the values may take fewer steps.
            if not (isinstance(failure, TooManySteps) and self._has_guessed):
                raise error(self._locate(self._offset), str(failure), failure.hint) from None

    def _render(self, parts: list[Part], dot: Operand, sure: bool) -> _Pieces:
        for part in parts:
            self._steps.take()
            sure = sure and not self._may_have_jumped
            jump = None
            if isinstance(part, Literal):
                yield Piece(part.offset, part.text, Literal)
            elif isinstance(part, Action):
                text = self._evaluate(part, dot, sure, as_text)
                yield Piece(part.offset, text if isinstance(text, str) else None, Action)
            elif isinstance(part, Assignment):
                # It prints nothing, but once known it may fail, or move the salts of later hashes.
                if self._evaluate(part, dot, sure) is UNKNOWN:
                    yield Piece(part.offset, None, Action)
            elif isinstance(part, If):
                jump = yield from self._render_if(part, dot, sure)
            elif isinstance(part, Range):
                jump = yield from self._render_range(part, dot, sure)
            else:
                jump = part
            if jump:
                return jump
        return None

    def _render_if(self, block: If, dot: Operand, sure: bool) -> _Pieces:
        decided = True
        for condition, body, sets_dot in block.branches:
            self._steps.take()
            value = self._evaluate(condition, dot, sure and decided)
            inner = value if sets_dot else dot
            if value is UNKNOWN:
                decided = False
                yield self._guess(condition)
                self._check(body, inner)
            elif is_true(value):
                jump = yield from self._render(body, inner, sure and decided)
                if decided:
                    return jump
                self._may_have_jumped |= bool(jump)
                break
        return None

    def _render_range(self, block: Range, dot: Operand, sure: bool) -> _Pieces:
        subject = self._evaluate(block.head, dot, sure)
        turns: Iterable[_Turn] | Unknown = UNKNOWN
        try:
            turns = self._turns(block, subject)
        except TemplateError as failure:
            if sure:
                raise
            self._expressions.forgive(failure)
        if turns is UNKNOWN:
            yield self._guess(block.head)
            self._check_turn(block)
            self._check(block.otherwise, dot)
            return None
        outer, self._may_have_jumped = self._may_have_jumped, False
        empty = True
        for turn in turns:
            empty = False
            self._start_turn(block, turn, sure)
            jump = yield from self._render(block.body, turn[1], sure)
            if self._may_have_jumped:
                self._check_turn(block)
            if self._may_have_jumped or (jump and jump.ends_loop):
                break
        self._may_have_jumped = outer
        if not empty:
            return None
        jump = yield from self._render(block.otherwise, dot, sure)
        # In Go, a `break` here ends only this `else`, while a `continue` reaches the outer loop.
        return None if jump and jump.ends_loop else jump

    def _turns(self, block: Range, subject: Operand) -> Iterable[_Turn] | Unknown:
        subject = subject.members() if isinstance(subject, Scope) else subject
        if subject is UNKNOWN:
            return UNKNOWN
        if subject is None or isinstance(subject, Absent):
            return ()
        if isinstance(subject, dict):
            self._steps.take_for_keys(subject)
            return [(key, subject[key]) for key in sorted(subject, key=to_bytes)]
        if isinstance(subject, list):
            return ((Number(position), member) for position, member in enumerate(subject))
        if not (isinstance(subject, Number) and re.fullmatch("-?[0-9]{1,18}", subject)):
            hint = 'use "fromJson", "fromYaml" or "splitList" on text first'
            raise TemplateError('"range" takes a list, a mapping or a whole number', hint)
        if isinstance(block.head, Assignment) and len(block.head.variables) > 1:
            raise TemplateError('"range" over a number takes only one variable')
        return ((None, Number(number)) for number in range(int(subject)))

    def _start_turn(self, block: Range, turn: _Turn, sure: bool) -> None:
        self._offset = block.head.offset
        self._steps.take()
        if isinstance(block.head, Assignment):
            self._assign(block.head, turn[-len(block.head.variables) :], sure)

    def _guess(self, head: Action | Assignment) -> Piece:
        self._has_guessed = True
        return Piece(head.offset, None, If)

    def _check(self, parts: list[Part], dot: Operand) -> None:
        """Run parts that may not be reached, and drop their output."""
        pieces = self._render(parts, dot, sure=False)
        try:
            while True:
                next(pieces)
        except StopIteration as end:
            self._may_have_jumped |= bool(end.value)

    def _check_turn(self, block: Range) -> None:
        """Run the body once, for any number of turns with unknown members."""
        before = self._may_have_jumped
        self._steps.take(len(block.changes))
        self._variables.update(dict.fromkeys(block.changes, UNKNOWN))
        self._start_turn(block, (UNKNOWN, UNKNOWN), sure=False)
        self._check(block.body, UNKNOWN)
        self._may_have_jumped = before

    def _evaluate(
        self,
        action: Action | Assignment,
        dot: Operand,
        sure: bool,
        convert: Callable[[Operand], Operand] = unchanged,
    ) -> Operand:
        self._offset = action.offset
        try:
            value = self._expressions.evaluate(action.expression, dot)
            value = value if value is UNKNOWN else convert(value)
        except TemplateError as failure:
            if sure:
                raise
            value = self._expressions.forgive(failure)
        if isinstance(action, Assignment):
            self._assign(action, [value] * len(action.variables), sure)
        return value

    def _assign(self, assignment: Assignment, values: Iterable[Operand], sure: bool) -> None:
        for variable, value in zip(assignment.variables, values, strict=True):
            self._variables[variable] = value if sure or assignment.declares else UNKNOWN
