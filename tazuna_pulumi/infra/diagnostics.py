"""Problems as Pulumi shows them: warnings in its log, errors as the failure of the run."""

from collections.abc import Awaitable, Callable, Generator, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

import pulumi

from ..core.problems import Problem, ProblemError, Report
from .mode import Mode


class Diagnostics:
    """The report of one component, which grows as late values arrive."""

    def __init__(self) -> None:
        self.report = Report()
        self._logged: set[Problem] = set()

    def log(self) -> None:
        """Show new warnings and notices. Never errors: after a logged one, Secrets are deleted."""
        for problem in self.report.problems("warning"):
            if problem not in self._logged:
                pulumi.log.warn(str(problem).replace("warning: ", "", 1))
        for problem in self.report.problems("notice"):
            if problem not in self._logged:
                pulumi.log.info(str(problem))
        self._logged.update(self.report.problems())


@contextmanager
def as_run_error() -> Iterator[None]:
    """Pulumi prints a RunError without a traceback."""
    try:
        yield
    except ProblemError as raised:
        lead = "" if len(raised.problems) == 1 else f"{len(raised.problems)} problems\n"
        raise pulumi.RunError(f"{lead}{raised}".removeprefix("error: ")) from None


@contextmanager
def failing_the_update(
    mode: Mode, fuller: Callable[[], Awaitable[None]] | None = None
) -> Iterator[None]:
    """Make an error in the block fail the update, even if the program catches it.

    `fuller` is awaited after such an error, and may raise one that says more in its place.
    """
    try:
        with as_run_error():
            yield
    except Exception as failure:
        mode.fail(_Failing(failure, fuller))
        raise


class _Failing:
    """Not a coroutine, which would warn where nothing awaits it."""

    def __init__(self, failure: Exception, fuller: Callable[[], Awaitable[None]] | None) -> None:
        self._failure = failure
        self._fuller = fuller

    def __await__(self) -> Generator[Any, None, NoReturn]:
        if self._fuller:
            yield from self._fuller().__await__()
        raise self._failure
