"""What every provider type implements, and the run that it is given."""

import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from ..core.problems import ProblemError, quote
from ..core.tree import Text
from ..core.versions import Version
from ..files.text.models import Model, frozen
from ..files.text.reading import MAX_BYTES, File, read_bytes, read_text
from ..net.failure import Cause, Failure
from ..net.limits import time_limit
from ._answers import Answer, Request

C = TypeVar("C", bound=Model)
T = TypeVar("T")


class Run:
    """One command, or one component's part in a Pulumi run. A provider is given it.

    Its constructor, `root`, `offline`, `supplied` and `due_clean_ups` are not public.
    """

    def __init__(self, path: str | os.PathLike[str], *, offline: bool = False) -> None:
        """Raises ProblemError when the time limit that the environment sets is not valid."""
        self.root = File.root(path)
        """The file that relative paths start from."""
        self.offline = offline
        """If true, no source is read."""
        self.supplied: dict[str, Any] = {}
        """By provider type, what a Pulumi program holds for the types that read no source."""
        self.wants_versions = False
        """Whether the versions of items that are not locked are worth a request of their own."""
        self.wants_expiries = False
        """Whether the items' expiry dates are worth a request of their own."""
        self.timeout = time_limit()
        """The seconds that one call to a source may take."""
        self._lock = threading.Lock()
        self._locks: dict[Hashable, threading.Lock] = {}
        self._results: dict[Hashable, Any] = {}
        self._clean_ups: list[Callable[[], None]] = []

    def once(self, key: Hashable, make: Callable[[], T]) -> T:
        """Call `make` at most once for `key`. Each caller gets its result, or its failure."""
        with self._lock:
            lock = self._locks.setdefault(key, threading.Lock())
        with lock:
            if key not in self._results:
                try:
                    self._results[key] = make()
                except ProblemError as failure:
                    self._results[key] = failure
        result: T = self._results[key]
        if isinstance(result, ProblemError):
            raise result
        return result

    def claim_secret(self, variable: str, identity: str, setting: str) -> None:
        """Raise a Failure if another provider would log in as someone else with this variable.

        One of the two logins would be refused, and after a few runs lock an identity that others
        use. `setting` is the one that names another variable. Call this from a constructor where
        the login is certain: no provider has logged in by then.
        """
        if self.once((Run.claim_secret, variable), lambda: identity) != identity:
            message = f"two providers would log in as different identities with {variable}"
            hint = f"give each secret a variable of its own, and name that in {quote(setting)}"
            raise Failure(Cause.INVALID, message, hint)

    def afterwards(self, clean_up: Callable[[], None]) -> None:
        """Have `clean_up` called once all sources have answered. Its Failure is a warning."""
        self._clean_ups.append(clean_up)

    def due_clean_ups(self) -> Iterator[Callable[[], None]]:
        """Hand out what providers have left for afterwards, each once."""
        while self._clean_ups:
            yield self._clean_ups.pop()

    def file(self, path: str) -> File:
        """Resolve a path in a setting, which starts from the folder of the root tazuna.yaml."""
        return self.root.beside(path if isinstance(path, Text) else Text.of(path))

    def read_text(self, file: File) -> str:
        """Read a file, dropping a byte order mark and turning CRLF to LF. Raises ProblemError."""
        # A named pipe gives its text once, however many providers name it.
        return self.once((File, file.path), lambda: read_text(file, self.timeout))

    def read_bytes(self, file: File, *, limit: int = MAX_BYTES) -> bytes:
        """Read a file of at most `limit` bytes. Raises ProblemError."""
        return read_bytes(file, limit, self.timeout)


class Starter(NamedTuple):
    """The smallest use of a provider type, which `init --source` writes."""

    block: str = ""
    """The provider's block, as one line of YAML."""
    uri: str = ""
    field: str = "password"
    """The name of the value in the source."""
    spec: str = ""
    """Further fields of the `spec` of tazuna.yaml, as YAML."""
    inputs: str = ""
    """The program's argument `inputs`, as Python that may use the module `pulumi`."""
    files: Mapping[str, str] = MappingProxyType({})
    """The text of each file that is to hold values, and so stays out of Git."""
    first_step: str = ""
    """What the user has to do first, if anything."""
    commands: tuple[str, ...] = ()
    """The commands to run in the project before `pulumi up`."""


class Provider(ABC, Generic[C]):
    """One declared source. Constructing and checking it read nothing."""

    Config: ClassVar[type[Model]] = Model
    """The model of the block that is named after the type. By default it has no fields."""
    local: ClassVar[bool] = False
    """Reading costs no quota and no prompt, so it is worth doing when files have errors."""
    pip_extra: ClassVar[str] = ""
    """The extra of tazuna-pulumi that installs the SDK of a built-in type."""
    starter: ClassVar[Starter] = Starter()
    """What `init --source` writes for a built-in type."""
    locked: Mapping[str, Version] = MappingProxyType({})
    """The versions to read, by the items' names. It is set after the constructor has run."""

    def __init__(self, name: str, config: C, run: Run) -> None:
        self.name = name
        self.config = config
        self.run = run

    def identity(self) -> Hashable:
        """Return a key that is equal for providers that read the same source."""
        return type(self), frozen(self.config)

    def check(self, request: Request) -> None:
        """Raise a Failure for a request that can never work, such as one with a wrong `uri`."""

    def check_key(self, request: Request, key: str) -> None:
        """Raise a Failure for a key that can never work. NOT_FOUND spares an optional key."""

    @abstractmethod
    def fetch(self, requests: Sequence[Request]) -> Mapping[Request, Answer]:
        """Answer all of a run's requests that passed the checks, reading each item once.

        Every call to the source has a timeout. A Failure or ProblemError that is raised
        answers every request.
        """

    def item_names(self, request: Request) -> Collection[str]:
        """Name the items with versions that a checked request may read, without reading any.

        A name is written like a uri, and is stored in the lock, so it must never change. One that
        ends in "/" stands for all that start with it. A source without versions gives none.
        """
        return ()

    def history(self, item: str) -> Iterable[Version]:
        """Give the versions of an item that can be read, the newest first. Raises Failure.

        The caller stops when it has the one that it wants, so a generator saves requests.
        """
        message = f"the source of {quote(item)} cannot serve an older version"
        hint = "restore the value in the source, and then run `tazuna-pulumi lock`"
        raise Failure(Cause.INVALID, message, hint)
