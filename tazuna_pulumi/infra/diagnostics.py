"""Shows problems through Pulumi: warnings in its log, and errors as the failure of the run."""

from collections.abc import Awaitable, Callable, Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NoReturn

import pulumi

from ..core.problems import Problem, ProblemError, Report
from .mode import Mode


class ComponentReport(Report):
    """The report of one component, which grows as late values arrive."""

    def __init__(self) -> None:
        super().__init__()
        self._logged: set[Problem] = set()

    def log(self) -> None:
        """Show new warnings and notices. Never errors: after a logged one, Secrets are deleted."""
        for problem in self.problems("warning"):
            if problem not in self._logged:
                pulumi.log.warn(str(problem).replace("warning: ", "", 1))
        for problem in self.problems("notice"):
            if problem not in self._logged:
                pulumi.log.info(str(problem))
        self._logged.update(self.problems())


@contextmanager
def as_run_error() -> Iterator[None]:
    """Turn a ProblemError into a RunError, which Pulumi prints without a traceback."""
    try:
        yield
    except ProblemError as raised:
        lead = "" if len(raised.problems) == 1 else f"{len(raised.problems)} problems\n"
        text = lead + "\n".join(map(str, raised.problems))
        raise pulumi.RunError(text.removeprefix("error: ")) from None


@contextmanager
def failing_the_update(
    mode: Mode, more_errors: Callable[[], Awaitable[None]] | None = None
) -> Iterator[None]:
    """Make an error in the block fail the update, even if the program catches it.

    `more_errors` is awaited after such an error, and may raise one that says more instead.
    """
    try:
        with as_run_error():
            yield
    except Exception as failure:
        mode.fail(_Failing(failure, more_errors))
        raise


@dataclass(frozen=True)
class _Failing:
    """Raises when it is awaited. A coroutine would warn where nothing awaits it."""

    failure: Exception
    more_errors: Callable[[], Awaitable[None]] | None

    def __await__(self) -> Generator[Any, None, NoReturn]:
        if self.more_errors:
            yield from self.more_errors().__await__()
        raise self.failure
