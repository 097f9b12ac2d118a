"""What every provider type implements."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from enum import Enum
from importlib import import_module
from types import MappingProxyType
from typing import Any, ClassVar, Generic, NamedTuple, TypeAlias, TypeVar

from ..formats.tazuna.genesis_secret import Entry
from ..formats.tazuna.tazuna_file import TfState
from ..problems import NOWHERE, Location, ProblemError, Report
from ..text.files import File
from ..text.models import Model
from ..values import UNKNOWN, Unknown, Value

T = TypeVar("T")
C = TypeVar("C", bound=Model)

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
    """What one entry of spec.secrets asks for."""

    uri: str
    keys: tuple[str, ...]
    prefer_label: bool = False
    all: bool = False

    @classmethod
    def of(cls, entry: Entry) -> "Request":
        return cls(entry.uri, tuple(entry.items), entry.prefer_label, entry.all)


Field: TypeAlias = Value | Unknown | Failure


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
    warnings: Mapping[str, str] = _NOTHING
    """For keys that are used; each continues a sentence that starts with the key."""

    @classmethod
    def unknown(cls, request: Request) -> "Fields":
        return cls("", dict.fromkeys(request.keys, UNKNOWN), UNKNOWN)


Answer: TypeAlias = Fields | Failure | ProblemError
"""A ProblemError holds problems located in the source's own file."""


class Run:
    """What the providers of one run share."""

    def __init__(self, root: File, timeout: float, inputs: object = None) -> None:
        self.root = root
        self.inputs = inputs
        """What a Pulumi program passed in; None outside of one."""
        self.timeout = timeout
        """Seconds for one call to a source."""
        self.states: dict[str, TfState] = {}
        self._lock = threading.Lock()
        self._locks: dict[Hashable, threading.Lock] = {}
        self._results: dict[Hashable, Any] = {}

    def once(self, key: Hashable, make: Callable[[], T]) -> T:
        """The result of `make`, or its failure, computed at most once for `key`."""
        with self._lock:
            lock = self._locks.setdefault(key, threading.Lock())
        with lock:
            if key not in self._results:
                self._results[key] = attempt(make)
        result: T = self._results[key]
        if isinstance(result, Failure | ProblemError):
            raise result
        return result


class Provider(ABC, Generic[C]):
    """One declared source. Constructing and checking it read nothing."""

    Config: ClassVar[type[Model]]
    """The model of the block that is named after the type."""
    local: ClassVar[bool] = False
    """Reading costs no quota and no prompt, so it is worth doing when files have errors."""

    def __init__(self, name: str, config: C, run: Run) -> None:
        self.name = name
        self.config = config
        self.run = run

    def identity(self) -> Hashable:
        """Equal for providers that read the same source."""
        return type(self), tuple(value for name, value in self.config if name != "at")

    def check_config(self, report: Report) -> None:
        """Report what the config model cannot know."""

    def check_entry(self, entry: Entry, report: Report) -> None:
        """Report a `uri` or key that can never work."""

    @abstractmethod
    def fetch(self, requests: Sequence[Request]) -> Mapping[Request, Answer]:
        """Answer all of a run's requests, reading each item once.

        Every call to the source has a timeout. A Failure or ProblemError that is raised
        answers every request.
        """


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


def import_sdk(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        message = f'the package {module} is not installed; it comes with the extra "{extra}"'
        hint = (
            f'install tazuna-pulumi[{extra}], for example: pip install ".[{extra}]" in its folder'
        )
        raise Failure(Cause.UNAVAILABLE, message, hint) from None
