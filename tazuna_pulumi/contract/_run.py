"""What the providers of one run share."""

import os
import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from ..core.problems import ProblemError
from ..core.tree import Text
from ..files.text.reading import MAX_BYTES, File, read_bytes, read_text
from ..net.failure import Failure
from ..net.limits import time_limit

T = TypeVar("T")


class Run:
    """One command, or one component's part in a Pulumi run. A provider is given it.

    Its constructor, `root` and `offline` are not public.
    """

    def __init__(self, path: str | os.PathLike[str], *, offline: bool = False) -> None:
        """Raises ProblemError when the time limit that the environment sets is not valid."""
        self.root = File.root(path)
        """The file that relative paths start from."""
        self.offline = offline
        """If true, no source is read."""
        self.timeout = time_limit()
        """The seconds that one call to a source may take."""
        self._lock = threading.Lock()
        self._locks: dict[Hashable, threading.Lock] = {}
        self._results: dict[Hashable, Any] = {}

    def once(self, key: Hashable, make: Callable[[], T]) -> T:
        """Call `make` at most once for `key`. Each caller gets its result, or its failure."""
        with self._lock:
            lock = self._locks.setdefault(key, threading.Lock())
        with lock:
            if key not in self._results:
                try:
                    self._results[key] = make()
                except (Failure, ProblemError) as failure:
                    self._results[key] = failure
        result: T = self._results[key]
        if isinstance(result, Failure | ProblemError):
            raise result
        return result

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
