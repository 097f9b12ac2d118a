"""What the providers of one run share."""

import math
import os
import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from ..problems import NOWHERE, ProblemError, error
from ..text.files import File
from .answers import Failure, attempt

T = TypeVar("T")

TIMEOUT_VARIABLE = "TAZUNA_PULUMI_TIMEOUT"
TIMEOUT_HINT = f"{TIMEOUT_VARIABLE} sets the limit in seconds"
_DEFAULT_TIMEOUT = "60"


class Run:
    """Raises ProblemError when the time limit that the environment sets is not valid."""

    def __init__(self, path: str | os.PathLike[str], *, offline: bool = False) -> None:
        self.root = File.root(path)
        """The file that relative paths start from."""
        self.offline = offline
        """No source is read."""
        self.timeout = time_limit()
        """Seconds for one call to a source."""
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


def time_limit() -> float:
    try:
        seconds = float(os.environ.get(TIMEOUT_VARIABLE) or _DEFAULT_TIMEOUT)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds <= 86400:
        raise error(NOWHERE, f"{TIMEOUT_VARIABLE} must be a number of seconds, at most a day")
    return seconds
