"""What template expressions evaluate to.

Templates work on text, and carry bytes that are not UTF-8 through it as lone surrogates.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

from ..core.values import UNKNOWN, Unknown
from .json_text import Number

MAX_LENGTH = 16 * 1024 * 1024


class Misuse(Exception):
    """A message and a hint, which the evaluator locates. Neither holds any part of an operand."""

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message)
        self.hint = hint


class Undefined(Misuse):
    """A variable that is not set, which is wrong whatever the sources hold."""


class Absent:
    """What is not there. It is false, and `default` replaces it; any other use raises."""

    def __init__(self, explain: Callable[[], Misuse], *, optional: bool = False) -> None:
        self.explain = explain
        self.optional = optional
        """Also `.KEY` may name it, and not only `index`."""


class Scope(ABC):
    """A mapping whose members are looked up one by one: the dot, or the variables."""

    @abstractmethod
    def get(self, name: str) -> "Operand": ...

    def index(self, name: str) -> "Operand":
        """Look up a member for the function `index`, which by default sees what `.name` does."""
        return self.get(name)

    def members(self) -> "dict[str, Operand] | Unknown":
        raise Misuse("the template cannot use the bare dot here")


Operand: TypeAlias = str | bool | dict[str, Any] | list[Any] | Scope | Absent | Unknown | None
"""A number is a `Number`, and None is JSON's null."""


class Function(NamedTuple):
    call: Callable[..., Operand]
    takes: tuple[Callable[[Operand], object], ...]
    """Converts each argument, or raises."""
    more: Callable[[Operand], object] | None = None
    """Converts any further ones."""
    check: Callable[..., object] | None = None
    """Called in place of `call` when some arguments are UNKNOWN."""
    located: bool = False
    """`call` takes the action's Location first."""


def from_bytes(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def to_bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def within_limit(length: int) -> None:
    if length > MAX_LENGTH:
        raise Misuse(f"the template's output passes the limit of {MAX_LENGTH >> 20} MiB")


def size(value: object) -> int:
    if isinstance(value, dict):
        return sum(len(key) + size(item) for key, item in value.items())
    if isinstance(value, list):
        return sum(1 + size(item) for item in value)
    return len(value) if isinstance(value, str) else 0


def is_true(value: Operand) -> bool:
    if isinstance(value, Number):
        return float(value) != 0
    return not isinstance(value, Absent) and bool(value)


def as_it_is(value: Operand) -> Operand:
    return value


def as_text(value: Operand) -> str:
    if isinstance(value, str | bool):
        return value if isinstance(value, str) else str(value).lower()
    if isinstance(value, Absent):
        raise value.explain()
    if value is None:
        raise Misuse("the template cannot print a JSON null", 'pass it through "default"')
    what = "the bare dot or .Vars" if isinstance(value, Scope) else "a mapping or a list"
    raise Misuse(f"the template cannot print {what}", 'name one member, or use "toJson"')


def as_data(value: Operand) -> Operand:
    """Something that JSON can hold, or UNKNOWN."""
    if isinstance(value, Absent):
        raise value.explain()
    if not isinstance(value, Scope):
        return value
    members = value.members()
    return UNKNOWN if members is UNKNOWN or UNKNOWN in members.values() else members
