"""What a provider is asked, and what it can answer."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from ..core.plan import Entry
from ..core.problems import ProblemError, quote, unquoted
from ..core.values import UNKNOWN, Unknown, Value
from ..core.versions import Version
from ..gocompat.patterns import SECONDS, compile_pattern
from ..net.failure import Cause, Failure

if TYPE_CHECKING:
    from regex import Pattern

_NOTHING: Mapping[str, Any] = MappingProxyType({})


class Request(NamedTuple):
    """What one entry of a GenesisSecret asks for."""

    uri: str
    """Empty if the entry has none."""
    keys: tuple[str, ...]
    """The names under `items`."""
    prefer_label: bool = False
    all: bool = False
    whole: bool = False
    match: "Pattern[str] | None" = None
    """What `all` is narrowed by. A provider need not apply it."""

    def wants(self, name: str) -> bool:
        """Return whether the answer needs this field, for a source in which each costs a read."""
        if self.whole or name in self.keys:
            return True
        try:
            return self.all and bool(not self.match or self.match.search(name, timeout=SECONDS))
        except TimeoutError:
            return True


def request_of(entry: Entry) -> Request:
    keys = tuple(entry.items)
    match = compile_pattern(entry.all.match) if entry.all and entry.all.match else None
    return Request(entry.uri, keys, entry.prefer_label, bool(entry.all), bool(entry.whole), match)


Field: TypeAlias = Value | Unknown | Failure
"""A Failure counts only if the field is used. It continues a sentence about the field."""


class Caution(NamedTuple):
    """A doubt about what was read: an error, unless the files say `verbatim: true`.

    Like a Failure, it never holds a value.
    """

    message: str
    hint: str = ""
    advisory: bool = False
    """The value is right today and needs attention later, so this is only a warning."""


class Fields(NamedTuple):
    """The answer to a request whose item exists."""

    origin: str
    """The item in the user's words, to follow "is not in"."""
    values: Mapping[str, Field]
    """At least the requested keys that exist. The other names feed suggestions."""
    rest: Mapping[str, Field] | Unknown | Failure | None = None
    """What `all` adds to the requested keys; by default, the other `values`.

    A Failure says why the item has no keys to offer, in a sentence that starts with `origin`.
    """
    hints: Mapping[str, str] = _NOTHING
    """For absent keys, where the provider knows better than the nearest names."""
    warnings: Mapping[str, Sequence[Caution]] = _NOTHING
    """For keys that are asked for; each continues a sentence that starts with the key."""
    item_warnings: Sequence[Caution] = ()
    """Each continues a sentence that starts with `origin`."""
    whole: Field | None = None
    """The item as one value, if that is requested: its stored text, or else its compact JSON."""
    uid: str = ""
    """If the item is a Kubernetes Secret, its UID. The component will not write that Secret."""
    versions: Mapping[str, Version] = _NOTHING
    """The version that was served of each item that was read, by its name in the lock.

    An item whose version the uri itself fixes is left out.
    """
    expiries: Mapping[str, datetime | None] = _NOTHING
    """When the source says that something read here ends, by its name in the user's words.

    None stands for a date that the source may have, but would not tell.
    """

    @classmethod
    def unknown(cls, request: Request) -> "Fields":
        """Make the fields for a `Later` that knows nothing yet."""
        return cls("", dict.fromkeys(request.keys, UNKNOWN), UNKNOWN, whole=UNKNOWN)


class VersionGone(Failure):
    """The answer when the version that the lock lists is deleted, disabled or no longer kept."""

    def __init__(self, item: str, version: Version) -> None:
        message = f"version {unquoted(version.id)} of {quote(item)} can no longer be read"
        super().__init__(Cause.UNREADABLE, message)
        self.item = item


class Later(NamedTuple):
    """An answer that has to wait for something in the Pulumi program."""

    meanwhile: Fields
    """What is known already, with UNKNOWN for the rest. Its keys are checked at once."""
    awaited: Sequence[object]
    """Awaitables or Pulumi Inputs. The Secrets that use the answer depend on these."""
    then: Callable[[Sequence[object]], Fields | ProblemError]
    """Takes their results in order, with UNKNOWN for each that a preview cannot know."""


Answer: TypeAlias = Fields | Later | ProblemError
"""A Failure is one kind of ProblemError. Any other holds problems in the source's own file."""


def text_value(text: str) -> Value | Failure:
    """Encode the text as UTF-8."""
    try:
        return Value(text.encode())
    except UnicodeEncodeError:
        return Failure(Cause.UNREADABLE, "is not valid Unicode text")
