"""Small tools for working with Pulumi's Outputs, log and failures."""

import asyncio
import sys
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NoReturn, TypeVar
from weakref import WeakKeyDictionary

import pulumi
from pulumi.runtime.settings import get_monitor

from ..problems import ProblemError, Report, quote
from ..values import UNKNOWN

T = TypeVar("T")

_RUNS: WeakKeyDictionary[object, dict[str, Any]] = WeakKeyDictionary()


def under_mocks() -> bool:
    """Whether this is a unit test under `pulumi.runtime.set_mocks`, which has no cluster."""
    mocks = sys.modules.get("pulumi.runtime.mocks")
    return mocks is not None and isinstance(get_monitor(), mocks.MockMonitor)


def run_state() -> dict[str, Any]:
    """A place for data that lives as long as this run of the program."""
    return _RUNS.setdefault(get_monitor(), {})


async def settle(value: object) -> Any:
    """The value of an Input, or UNKNOWN. Drops its secrecy and its dependencies."""
    output: pulumi.Output[Any] = pulumi.Output.from_input(value)
    return await output.future() if await output.is_known() else UNKNOWN


def unknown() -> pulumi.Output[Any]:
    return pulumi.Output(set(), _ready(None), _ready(False))


def _ready(value: T) -> asyncio.Future[T]:
    future: asyncio.Future[T] = asyncio.Future()
    future.set_result(value)
    return future


def log(report: Report) -> None:
    """Show warnings and notices. Errors must be raised: after a logged one, Secrets are deleted."""
    for problem in report.problems("warning"):
        pulumi.log.warn(str(problem).replace("warning: ", "", 1))
    for problem in report.problems("notice"):
        pulumi.log.info(str(problem))


@contextmanager
def as_run_error() -> Iterator[None]:
    """Pulumi prints a RunError without a traceback."""
    try:
        yield
    except ProblemError as raised:
        lead = "" if len(raised.problems) == 1 else f"{len(raised.problems)} problems\n"
        raise pulumi.RunError(f"{lead}{raised}".removeprefix("error: ")) from None


class _Failing:
    def __init__(self, failure: BaseException) -> None:
        self._failure = failure

    def __await__(self) -> Generator[Any, None, NoReturn]:
        raise self._failure
        yield


@contextmanager
def failing_the_update() -> Iterator[None]:
    """Make an error in the block fail the update, and leave the stack's outputs as they were.

    When a program raises, the SDK still registers the outputs exported so far, which erases the
    rest. It registers nothing if one of them fails. That output also stops a program that catches
    the error from succeeding, whereupon the engine would delete the Secrets.
    """
    try:
        with as_run_error():
            yield
    except Exception as failure:
        if pulumi.runtime.get_root_resource() and not under_mocks():
            pulumi.export("tazuna-pulumi-failure", _Failing(failure))
        raise


class LazyOutputs(Mapping[str, pulumi.Output[str]]):
    """Makes each Output on first use: most are never read, and a thousand slow a preview."""

    def __init__(
        self,
        keys: list[str],
        make: Callable[[str], pulumi.Output[str]],
        noun: str,
        *,
        any_key: bool = False,
    ) -> None:
        self._outputs: dict[str, pulumi.Output[str] | None] = dict.fromkeys(keys)
        self._make = make
        self._noun = noun
        self._any_key = any_key

    def __getitem__(self, key: str) -> pulumi.Output[str]:
        if key not in self._outputs:
            if self._any_key:
                return self._make(key)
            hint = Report().choices(key, self._outputs, "there are").replace("\n", " ")
            raise KeyError(f"{quote(key)} is not {self._noun}; {hint}")
        output = self._outputs[key]
        if output is None:
            output = self._outputs[key] = self._make(key)
        return output

    def __contains__(self, key: object) -> bool:
        return key in self._outputs

    def __iter__(self) -> Iterator[str]:
        return iter(self._outputs)

    def __len__(self) -> int:
        return len(self._outputs)
