"""What template expressions evaluate to.

Templates work on text, and carry bytes that are not UTF-8 through it as lone surrogates.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

from ..core.values import UNKNOWN, Unknown
from .json_text import Number

MAX_LENGTH = 16 * 1024 * 1024


class TemplateError(Exception):
    """A mistake in a template, which the evaluator locates. It never quotes an operand."""

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message)
        self.hint = hint


class UndefinedVariable(TemplateError):
    """A variable that is not set, which is wrong whatever the sources hold."""


class Written(str):
    """A string that stands in the template. It is no secret, so a message may show it."""


class AmbiguousNumber(Number):
    """A number from YAML that Go would not print as it was written. It has JSON's digits."""


class Absent:
    """A missing member. It is false, and `default` replaces it; any other use raises."""

    def __init__(self, explain: Callable[[], TemplateError], *, optional: bool = False) -> None:
        self.explain = explain
        self.optional = optional
        """Whether `.KEY` may name it without an error, as `index` always may."""


class Scope(ABC):
    """A mapping whose members are looked up one by one: the dot, or the variables."""

    @abstractmethod
    def get(self, name: str) -> "Operand": ...

    def index(self, name: str) -> "Operand":
        """Look up a member for the function `index`, which by default sees what `.name` does."""
        return self.get(name)

    def members(self) -> "dict[str, Operand] | Unknown":
        raise TemplateError("the template cannot use the bare dot here")


Operand: TypeAlias = str | bool | dict[str, Any] | list[Any] | Scope | Absent | Unknown | None
"""A number is a `Number`, and None is JSON's null."""


class Function(NamedTuple):
    call: Callable[..., Operand]
    takes: tuple[Callable[[Operand], object], ...]
    """Converts each argument, or raises."""
    more: Callable[[Operand], object] | None = None
    """Converts any further arguments."""
    check: Callable[..., object] | None = None
    """Called in place of `call` when some arguments are UNKNOWN."""
    located: bool = False
    """Whether `call` takes the action's Location first."""
    metered: bool = False
    """Whether `call` and `check` take the template's `Steps` first, to count their own work."""
    steps: int = 0
    """What one call counts, if it is slow whatever its arguments are."""


def from_bytes(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def to_bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def check_length(length: int) -> None:
    if length > MAX_LENGTH:
        raise TemplateError(f"the template's output passes the limit of {MAX_LENGTH >> 20} MiB")


def require_utf8(text: str, use: str) -> str:
    try:
        text.encode()
    except UnicodeEncodeError:
        raise TemplateError(f"a value that is not UTF-8 cannot be {use}") from None
    return text


def is_text(value: object) -> bool:
    return isinstance(value, str) and not isinstance(value, Number)


def is_true(value: Operand) -> bool:
    if isinstance(value, Number):
        return float(value) != 0
    return not isinstance(value, Absent) and bool(value)


def unchanged(value: Operand) -> Operand:
    return value


def as_text(value: Operand) -> str:
    if isinstance(value, AmbiguousNumber):
        message = 'Go would not print this number from "fromYaml" as it is written'
        raise TemplateError(message, 'put it in quotes in the YAML, or pass it through "toJson"')
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Absent):
        raise value.explain()
    if value is None:
        raise TemplateError("the template cannot print a JSON null", 'pass it through "default"')
    what = "the bare dot or .Vars" if isinstance(value, Scope) else "a mapping or a list"
    raise TemplateError(f"the template cannot print {what}", 'name one member, or use "toJson"')


def plain_text(value: Operand) -> str:
    """Convert to text that no longer counts as a number."""
    return str.__str__(as_text(value))


def as_data(value: Operand) -> Operand:
    """Convert to something that JSON can hold, or to UNKNOWN."""
    if isinstance(value, Absent):
        raise value.explain()
    if not isinstance(value, Scope):
        return value
    members = value.members()
    return UNKNOWN if members is UNKNOWN or UNKNOWN in members.values() else members
