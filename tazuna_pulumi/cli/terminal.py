"""Problems, progress and tables, as every command shows them."""

import sys
import time
from collections.abc import Iterator, Sequence
from itertools import count
from typing import TypeVar

from ..core.problems import Report

T = TypeVar("T")

QUIET_SECONDS = 2.0


def show_problems(report: Report) -> None:
    show_progress("")
    for problem in report.problems():
        print(problem, file=sys.stderr)


def show_progress(message: str) -> None:
    """On a terminal only, in the place of the last such message."""
    if sys.stderr.isatty():
        print(f"\r\x1b[K{message}", end="", file=sys.stderr, flush=True)


def log_progress(message: str) -> None:
    """Like `show_progress`, and elsewhere as a line of its own, so that a log shows it too."""
    if sys.stderr.isatty():
        show_progress(message)
    else:
        print(message, file=sys.stderr, flush=True)


class Progress:
    """Counts steps, also from several threads, and shows the count every two seconds."""

    def __init__(self, doing: str, total: int) -> None:
        self._doing = doing
        self._total = total
        self._steps = count(1)
        self._due = time.monotonic() + QUIET_SECONDS

    def step(self) -> None:
        number = next(self._steps)
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + QUIET_SECONDS
            log_progress(f"{self._doing} {number} of {self._total}")


def with_progress(doing: str, items: Sequence[T]) -> Iterator[T]:
    progress = Progress(doing, len(items))
    for item in items:
        progress.step()
        yield item


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
