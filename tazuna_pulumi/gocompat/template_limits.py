"""Bounds the time and the memory that one template takes."""

from typing import Any, NamedTuple

from ..core.values import Unknown
from .patterns import SECONDS
from .template_values import Operand, Scope, TemplateError, check_length

MAX_DEPTH = 64
MAX_STEPS = 1_000_000
HASH_STEPS = 4_000
"""What a function counts that hashes a password, which is slow by design."""
_CHARACTERS_PER_STEP = 128


class TooManySteps(TemplateError):
    """The template has used up its steps."""


class TooDeep(TemplateError):
    def __init__(self) -> None:
        super().__init__(f"a value is nested deeper than the limit of {MAX_DEPTH} levels")


class Steps:
    """Counts the work of one template. All that it allocates is counted, so this bounds both."""

    def __init__(self) -> None:
        self.left = MAX_STEPS
        self.search_seconds = SECONDS
        """The time that its regular expressions have left: no size tells what one will take."""

    def take(self, count: int = 1) -> None:
        self.require(count)
        self.left -= count

    def require(self, count: int) -> None:
        """Raise unless `count` steps are left. This comes before work that is counted later."""
        if count > self.left:
            message = f"the template passes the limit of {MAX_STEPS:,} steps"
            raise TooManySteps(message, "give a variable what a loop computes again and again")

    def take_for(self, value: object) -> None:
        """Count reading or making a value, if it is text."""
        if isinstance(value, str):
            # Other text may take four bytes for each character.
            self.take_for_length(len(value) * (1 if value.isascii() else 4))

    def take_for_keys(self, mapping: dict[str, Any]) -> None:
        """Count sorting the keys of a mapping."""
        self.take(len(mapping))
        self.take_for_length(sum(map(len, mapping)))

    def take_for_length(self, length: int) -> None:
        self.take(length // _CHARACTERS_PER_STEP)


class CountedScope(Scope):
    """Counts what a template reads from a scope, which may decode a value anew each time."""

    def __init__(self, scope: Scope, steps: Steps) -> None:
        self._scope = scope
        self._steps = steps

    def get(self, name: str) -> Operand:
        return self._counted(self._scope.get(name))

    def index(self, name: str) -> Operand:
        return self._counted(self._scope.index(name))

    def members(self) -> dict[str, Operand] | Unknown:
        members = self._scope.members()
        for each in members.values() if isinstance(members, dict) else ():
            self._steps.take()
            self._counted(each)
        return members

    def _counted(self, value: Operand) -> Operand:
        self._steps.take_for(value)
        return value


class Measure(NamedTuple):
    """Of a value with all that it holds. A part that it holds twice counts twice."""

    size: int
    members: int
    depth: int


class _Mapping(dict[str, Any]):
    __slots__ = ("measure",)
    measure: Measure


class _List(list[Any]):
    __slots__ = ("measure",)
    measure: Measure


def measure(value: object) -> Measure:
    """Return the measure of a value that has passed through `measured`."""
    if isinstance(value, _Mapping | _List):
        return value.measure
    return Measure(len(value) if isinstance(value, str) else 0, 0, 0)


def check_depth(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise TooDeep


def measured(value: Any, steps: Steps, level: int = 1) -> Any:
    """Check a new mapping or list against the limits, and return a copy that knows its measure.

    Each is measured once, so passing it around in a loop takes no time.
    """
    if isinstance(value, _Mapping | _List) or not isinstance(value, dict | list):
        return value
    check_depth(level)
    steps.take(len(value))
    copy: _Mapping | _List
    if isinstance(value, dict):
        copy = _Mapping((key, measured(each, steps, level + 1)) for key, each in value.items())
        size = sum(map(len, copy))
    else:
        copy, size = _List(measured(each, steps, level + 1) for each in value), 0
    members, depth = len(copy), 0
    for each in map(measure, copy.values() if isinstance(copy, dict) else copy):
        size, members, depth = size + 1 + each.size, members + each.members, max(depth, each.depth)
    copy.measure = Measure(size, members, depth + 1)
    check_depth(depth + 1)
    check_length(size)
    return copy
