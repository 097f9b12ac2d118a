"""Runs calls in parallel threads."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

T = TypeVar("T")
R = TypeVar("R")

WORKERS = 24
"""The number of parallel calls to a server that needs no lower limit."""


class Parallel(Generic[T, R]):
    """Maps `function` over `items` in the background.

    Unlike an executor's threads, these do not hold up the exit after Ctrl-C or a cancelled
    update while a source hangs.
    """

    def __init__(self, function: Callable[[T], R], items: Sequence[T], workers: int) -> None:
        self._function = function
        self._pending = deque(enumerate(items))
        self._results: dict[int, R] = {}
        self._errors: list[BaseException] = []
        self._threads = [threading.Thread(target=self._work, daemon=True) for _ in items[:workers]]
        for thread in self._threads:
            thread.start()

    def _work(self) -> None:
        while not self._errors:
            try:
                index, item = self._pending.popleft()
            except IndexError:
                return
            try:
                self._results[index] = self._function(item)
            except BaseException as failure:
                self._errors.append(failure)

    def wait(self, seconds: float | None) -> bool:
        """Wait up to `seconds` for each thread, and tell whether all calls have ended."""
        for thread in self._threads:
            thread.join(seconds)
            if thread.is_alive():
                return False
        return True

    def raise_failure(self) -> None:
        """Raise the first exception of a call, if there has been one so far."""
        if self._errors:
            raise self._errors[0]

    def results(self) -> list[R]:
        for thread in self._threads:
            thread.join()
        self.raise_failure()
        return [self._results[index] for index in range(len(self._results))]


def parallel_map(function: Callable[[T], R], items: Sequence[T], workers: int = WORKERS) -> list[R]:
    """Return the results in order. The first exception ends the work, and is raised."""
    return Parallel(function, items, workers).results()


def in_background(call: Callable[[], R]) -> Parallel[None, R]:
    return Parallel(lambda _: call(), [None], 1)
