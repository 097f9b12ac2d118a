"""A manifest's values, as far as they are known at each step of a run.

A late value is one that its provider can give only after an Output has resolved.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from typing import Any

import pulumi

from ..core.values import UNKNOWN
from ..resolve.resolved import Resolved, Waiting
from . import sdk
from .diagnostics import ComponentReport, as_run_error
from .gates import Gate, Gates

# After an error, other late values get this long to arrive, so that all errors show together.
# There is a limit because one can wait for a slow resource, or for a Secret that is not written.
_PATIENCE_SECONDS = 60.0


class Promise(Gate[pulumi.Output[Any]]):
    """A late value that comes only once the run is accepted. The checks see its forecast."""

    forecast: object = UNKNOWN


class LateValues:
    """The late values of one component. After an error in one, no Secret that waits is written."""

    def __init__(self, report: ComponentReport) -> None:
        self._report = report
        # By id: a coroutine can be awaited only once, however many manifests use it.
        self._outputs: dict[int, pulumi.Output[Any]] = {}
        self._arrivals: dict[int, asyncio.Future[Resolved]] = {}
        self._independent: list[asyncio.Future[Resolved]] = []
        """The arrivals that can still come after an error, as they need no generated value."""
        self._patience: asyncio.Future[object] | None = None

    def expect(self, results: Iterable[Resolved]) -> None:
        """Start to wait. The problems of what arrives go to the component's report."""
        for waiting in filter(None, (result.waiting for result in results)):
            arrival = self._arrive(waiting, self._parts(waiting))
            self._arrivals[id(waiting)] = asyncio.ensure_future(arrival)
            if not _has_promises(waiting):
                self._independent.append(self._arrivals[id(waiting)])

    async def final(self, waiting: Waiting) -> Resolved:
        """Wait for an expected result, and raise the component's errors if it has any."""
        result = await self._arrivals[id(waiting)]
        await self.raise_errors()
        return result

    async def forecast(self, waiting: Waiting) -> Resolved:
        """Do as `final`, but with the forecast of each promise in place of its value."""

        async def settle(awaited: object, part: pulumi.Output[Any]) -> object:
            return awaited.forecast if isinstance(awaited, Promise) else await sdk.settle(part)

        if not _has_promises(waiting):
            return await self.final(waiting)
        arrived = await asyncio.gather(*map(settle, waiting.awaited, self._parts(waiting)))
        result = waiting.finish(arrived)
        self._report.log()
        await self.raise_errors()
        return result

    def arrival(self, waiting: Waiting) -> pulumi.Output[None]:
        """Return an Output that depends on the resources that a result's values come from.

        It fails the program as soon as the result has an error, whichever step is running.
        """

        async def arrive() -> None:
            await self.final(waiting)

        return sdk.depending_on(self._parts(waiting), asyncio.ensure_future(arrive()))

    async def raise_errors(self) -> None:
        """If there is an error, raise it together with those of the values still on their way."""
        if self._report.failed and self._independent:
            self._patience = self._patience or asyncio.ensure_future(
                asyncio.wait(self._independent, timeout=_PATIENCE_SECONDS)
            )
            await self._patience
        with as_run_error():
            self._report.raise_errors()

    def _parts(self, waiting: Waiting) -> list[pulumi.Output[Any]]:
        for awaited in waiting.awaited:
            if id(awaited) not in self._outputs:
                self._outputs[id(awaited)] = pulumi.Output.from_input(awaited)
        return [self._outputs[id(awaited)] for awaited in waiting.awaited]

    async def _arrive(self, waiting: Waiting, parts: list[pulumi.Output[Any]]) -> Resolved:
        # Each part is settled by itself: in a preview, one unknown part leaves the others known.
        result = waiting.finish(await asyncio.gather(*map(sdk.settle, parts)))
        self._report.log()
        return result


def _has_promises(waiting: Waiting) -> bool:
    return any(isinstance(each, Promise) for each in waiting.awaited)


class Manifest:
    def __init__(self, early: Resolved, late_values: LateValues, gates: Gates) -> None:
        self.definition = early.definition
        self.name = early.definition.name.reveal()
        self.early = early
        """What the sources gave at once. Late values are unknown in it."""
        self._late_values = late_values
        self._awaited = early.waiting.awaited if early.waiting else ()
        arrival = [late_values.arrival(early.waiting)] if early.waiting else []
        self.released: Gate[Resolved] = gates.new(depends_on=arrival)
        """Opens with the values once the run is accepted. Pulumi gets them in no other way."""

    @property
    def waits_for_resources(self) -> bool:
        """Tell whether a value comes from a resource other than the component's generated ones."""
        return not all(isinstance(each, Promise) for each in self._awaited)

    async def final(self) -> Resolved:
        """Wait for the late values. In a preview, some may stay unknown."""
        return await self._wait(self._late_values.final)

    async def forecast(self) -> Resolved:
        """Do as `final`, but with a forecast of each generated value, as those await the checks."""
        return await self._wait(self._late_values.forecast)

    async def _wait(self, arrival: Callable[[Waiting], Awaitable[Resolved]]) -> Resolved:
        if not self.early.waiting:
            return self.early
        # What arrives still has the Secrets that the run hands over.
        return (await arrival(self.early.waiting))._replace(definition=self.definition)

    def when_known(self, pick: Callable[[Resolved], object]) -> pulumi.Output[Any]:
        """Return a secret Output of what `pick` makes of the released values, if all are known."""
        return self.released.output(
            lambda result: pick(result) if result.known else sdk.unknown(), secret=True
        )
