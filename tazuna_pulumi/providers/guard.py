"""Running a provider's code, which may be anyone's, so that a mistake in it shows no value."""

import re
from collections.abc import Callable
from traceback import walk_tb
from typing import Any, TypeVar

from ..contract import Cause, Failure, quote
from ..core.problems import NOWHERE, Location, Problem, ProblemError, Report, error

T = TypeVar("T")


def guarded(
    name: str, module: str, call: Callable[..., T], *arguments: Any
) -> T | Failure | ProblemError:
    """The result of the provider's code in `module`, or its failure, whatever it raises."""
    try:
        return call(*arguments)
    except (Failure, ProblemError) as failure:
        return failure
    except (Exception, SystemExit) as unexpected:
        message = f"the provider {quote(name)} failed with {describe(unexpected, module)}"
        hint = "the exception's text is not shown, as it may hold a value; check the provider's "
        return Failure(Cause.UNAVAILABLE, message, f"{hint}settings and its source")


def describe(exception: BaseException, module: str) -> str:
    """Its type, and its last place in the package of `module`. Never its text or a line of code."""
    package = re.split("[.:]", module)[0]
    places = [
        f"{frame.f_code.co_filename}:{line}"
        for frame, line in walk_tb(exception.__traceback__)
        if str(frame.f_globals.get("__name__")).partition(".")[0] == package
    ]
    if isinstance(exception, SyntaxError) and str(exception.filename).endswith(".py"):
        places.append(f"{exception.filename}:{exception.lineno}")
    kind = type(exception).__name__
    if isinstance(exception, ImportError) and exception.name:
        kind += f" for {quote(exception.name)}"
    return f"{kind} at {places[-1]}" if places else kind


def report_failure(failure: Failure | ProblemError, at: Location, report: Report) -> None:
    """Always as an error. What has no place of its own is put at `at`."""
    if isinstance(failure, Failure):
        failure = error(failure.at, failure.message, failure.hint)
    for problem in failure.problems or [Problem(at, "the provider failed, and gave no reason")]:
        report.error(at if problem.at == NOWHERE else problem.at, problem.message, problem.hint)
