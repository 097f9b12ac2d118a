"""What a provider is asked, and what it can answer."""

from collections.abc import Callable, Mapping, Sequence
from enum import Enum
from types import MappingProxyType
from typing import Any, NamedTuple, TypeAlias, TypeVar

from ..model import Entry
from ..problems import NOWHERE, Location, ProblemError
from ..values import UNKNOWN, Unknown, Value

T = TypeVar("T")

_NOTHING: Mapping[str, Any] = MappingProxyType({})


class Cause(Enum):
    NOT_FOUND = "not found"
    AMBIGUOUS = "ambiguous"
    NOT_SIGNED_IN = "not signed in"
    RATE_LIMITED = "rate limited"
    UNAVAILABLE = "unavailable"
    UNREADABLE = "unreadable"


class Failure(Exception):
    """Why an item or a field cannot be had. Never holds a value or a source's own output."""

    def __init__(self, cause: Cause, message: str, hint: str = "", at: Location = NOWHERE) -> None:
        super().__init__(message)
        self.cause = cause
        self.message = message
        self.hint = hint
        self.at = at


class Request(NamedTuple):
    """What one entry asks for."""

    uri: str
    keys: tuple[str, ...]
    prefer_label: bool = False
    all: bool = False
    whole: bool = False

    @classmethod
    def of(cls, entry: Entry) -> "Request":
        return cls(
            entry.uri, tuple(entry.items), entry.prefer_label, bool(entry.all), bool(entry.whole)
        )


Field: TypeAlias = Value | Unknown | Failure


class Caution(NamedTuple):
    """A warning about what was read. Like a Failure, it never holds a value."""

    message: str
    hint: str = ""


class Fields(NamedTuple):
    """The answer to a request whose item exists."""

    origin: str
    """The item in the user's words, to follow "is not in"."""
    values: Mapping[str, Field]
    """At least the requested keys that exist. The other names feed suggestions."""
    rest: Mapping[str, Field] | Unknown | None = None
    """What `all` adds to the requested keys; by default, the other `values`."""
    hints: Mapping[str, str] = _NOTHING
    """For absent keys, where the provider knows better than the nearest names."""
    warnings: Mapping[str, Sequence[Caution]] = _NOTHING
    """For keys that are asked for; each continues a sentence that starts with the key."""
    item_warnings: Sequence[Caution] = ()
    """Each continues a sentence that starts with `origin`."""
    whole: Field | None = None
    """The item as one value, if that is requested: its stored text, or else its compact JSON."""

    @classmethod
    def unknown(cls, request: Request) -> "Fields":
        return cls("", dict.fromkeys(request.keys, UNKNOWN), UNKNOWN, whole=UNKNOWN)


class Later(NamedTuple):
    """An answer that has to wait for something in the Pulumi program."""

    meanwhile: Fields
    """What is known already, with UNKNOWN for the rest. Its keys are checked at once."""
    awaited: Sequence[object]
    """Awaitables or Pulumi Inputs. The Secrets that use the answer depend on these."""
    then: Callable[[Sequence[object]], Fields | Failure]
    """Takes their results in order, with UNKNOWN for each that a preview cannot know."""


Answer: TypeAlias = Fields | Later | Failure | ProblemError
"""A ProblemError holds problems located in the source's own file."""


def attempt(action: Callable[..., T], *arguments: Any) -> T | Failure | ProblemError:
    try:
        return action(*arguments)
    except (Failure, ProblemError) as failure:
        return failure


def encoded(text: str) -> Value | Failure:
    try:
        return Value(text.encode())
    except UnicodeEncodeError:
        return Failure(Cause.UNREADABLE, "is not valid Unicode text")
