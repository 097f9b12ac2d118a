"""Lets a coroutine decide when Pulumi may go on with the resources that a constructor declared.

A Pulumi program declares its resources at once, and the engine gets each when all of its inputs are
there. A gate is an input that is not there until a step opens it.
"""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Generator, Iterable, Sequence
from functools import cached_property
from typing import Any, Generic, TypeVar

import pulumi

from . import sdk

T = TypeVar("T")


class Gate(Generic[T]):
    """A value that a step will give. Awaiting the gate returns that value."""

    _value: T

    def __init__(self, depends_on: Sequence[pulumi.Output[Any]] = ()) -> None:
        self.depends_on = depends_on
        # The value stays out of the future, because an Output would search all of it for unknowns.
        self._opened: asyncio.Future[None] = asyncio.Future()

    def open(self, value: T) -> None:
        """Give the value, unless the gate has been opened or has failed already."""
        if not self._opened.done():
            self._value = value
            self._opened.set_result(None)

    def open_with(self, coming: Awaitable[T]) -> None:
        """Open the gate when `coming` has a result, and do not wait for that."""

        async def follow() -> None:
            try:
                self.open(await coming)
            except Exception as failure:
                self.fail(failure)

        self._follower = asyncio.ensure_future(follow())

    def fail(self, failure: Exception) -> None:
        """Make all that waits here raise, unless the gate is open already."""
        if not self._opened.done():
            self._opened.set_exception(failure)
            self._opened.exception()  # Otherwise asyncio logs it if nothing waits here.

    @property
    def has_failed(self) -> bool:
        return self._opened.done() and self._opened.exception() is not None

    def output(self, pick: Callable[[T], Any], *, secret: bool = False) -> pulumi.Output[Any]:
        """Return an Output of what `pick` makes of the value."""
        # Marking the result instead would make an Output of each of its items.
        signal: pulumi.Output[Any] = self._signal
        if secret:
            signal = pulumi.Output.secret(signal)
        return signal.apply(lambda _: pick(self._value))

    @cached_property
    def _signal(self) -> pulumi.Output[None]:
        return sdk.depending_on(self.depends_on, self._opened)

    def __await__(self) -> Generator[Any, None, T]:
        yield from self._opened.__await__()
        return self._value


class Gates:
    """Makes the gates of one run. An error in its `with` block fails those that are still shut."""

    def __init__(self) -> None:
        self.on_failure: list[Callable[[Exception], None]] = []

    def new(self, depends_on: Sequence[pulumi.Output[Any]] = ()) -> Gate[Any]:
        """Make a gate whose Outputs depend on the same resources as `depends_on`."""
        gate: Gate[Any] = Gate(depends_on)
        self.on_failure.append(gate.fail)
        return gate

    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: object, failure: BaseException | None, _traceback: object) -> None:
        if isinstance(failure, Exception):
            for callback in self.on_failure:
                callback(failure)


def output_of(
    coming: Awaitable[object], depends_on: Sequence[pulumi.Output[Any]], *, secret: bool = False
) -> pulumi.Output[Any]:
    """Make an Output of a result that may be, or may hold, unknown Outputs."""
    gate: Gate[object] = Gate(depends_on)
    gate.open_with(coming)
    return gate.output(lambda result: result, secret=secret)


def open_in_turn(gates: Iterable[tuple[Gate[T], T]]) -> None:
    """Open these gates in the background, one in each round of the event loop.

    Opened at once, their resources would advance in step, and the engine would get the first of
    them only when the last was ready.
    """

    async def open_each() -> None:
        for gate, value in gates:
            gate.open(value)
            await asyncio.sleep(0)

    sdk.finish_later(open_each())


def start(steps: Coroutine[Any, Any, None]) -> None:
    """Run the steps up to their `constructor_returns()` now, and the rest in the background."""
    steps.send(None)
    sdk.finish_later(steps)


async def constructor_returns() -> None:
    """Hand control back to the caller of `start`. This must be the first wait of the steps."""
    await asyncio.sleep(0)
