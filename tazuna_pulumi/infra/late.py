"""Turns the answers that providers give later into Outputs."""

import asyncio
from collections.abc import Generator, Iterable
from typing import Any

import pulumi

from ..core.values import UNKNOWN
from ..resolve.resolved import Resolved, Waiting
from . import sdk
from .diagnostics import Diagnostics, as_run_error

# A value can hang on a resource that takes an hour, or on a Secret that the error holds up.
_PATIENCE_SECONDS = 60.0


class Sealed:
    """Carries a result through an Output, which would take a tuple apart."""

    def __init__(self, result: Resolved) -> None:
        self.result = result


class Promise:
    """Something to await that comes only once the run is accepted. The checks see its forecast."""

    def __init__(self) -> None:
        self.forecast: object = UNKNOWN
        self._output: asyncio.Future[pulumi.Output[Any]] = asyncio.Future()

    def keep(self, output: pulumi.Output[Any]) -> None:
        """Only the first call counts."""
        if not self._output.done():
            self._output.set_result(output)

    def __await__(self) -> Generator[Any, None, pulumi.Output[Any]]:
        return self._output.__await__()


def has_promises(waiting: Waiting) -> bool:
    return any(isinstance(each, Promise) for each in waiting.awaited)


class LateValues:
    """Those of one component. After an error in one, no Secret that still waits is written."""

    def __init__(self, diagnostics: Diagnostics) -> None:
        self._diagnostics = diagnostics
        # By id: a coroutine can be awaited only once, however many manifests use it.
        self._outputs: dict[int, pulumi.Output[Any]] = {}
        self._arrivals: dict[int, asyncio.Future[Resolved]] = {}
        self._independent: list[asyncio.Future[Resolved]] = []
        """The arrivals that an error of this component does not hold up for good."""
        self._patience: asyncio.Future[object] | None = None

    def expect(self, results: Iterable[Resolved]) -> None:
        """Start to wait. The problems of what arrives go to the component's report."""
        for waiting in filter(None, (result.waiting for result in results)):
            arrival = self._arrive(waiting, self._parts(waiting))
            self._arrivals[id(waiting)] = asyncio.ensure_future(arrival)
            if not has_promises(waiting):
                self._independent.append(self._arrivals[id(waiting)])

    async def foresee(self, waiting: Waiting) -> Resolved:
        """An expected result, with the forecast of each promise in it. Raises its errors."""

        async def settle(awaited: object, part: pulumi.Output[Any]) -> object:
            return awaited.forecast if isinstance(awaited, Promise) else await sdk.settle(part)

        arrived = await asyncio.gather(*map(settle, waiting.awaited, self._parts(waiting)))
        result = waiting.finish(arrived)
        self._diagnostics.log()
        await self.raise_errors()
        return result

    def output(self, waiting: Waiting) -> pulumi.Output[Sealed]:
        """An expected result. It depends on where its values come from, and is not a secret."""

        async def checked() -> Sealed:
            result = await self._arrivals[id(waiting)]
            await self.raise_errors()
            return Sealed(result)

        return sdk.depending_on(self._parts(waiting), asyncio.ensure_future(checked()))

    async def raise_errors(self) -> None:
        """If there is an error, raise it together with those of the values still on their way."""
        report = self._diagnostics.report
        if report.failed and self._independent:
            self._patience = self._patience or asyncio.ensure_future(
                asyncio.wait(self._independent, timeout=_PATIENCE_SECONDS)
            )
            await self._patience
        with as_run_error():
            report.raise_errors()

    def _parts(self, waiting: Waiting) -> list[pulumi.Output[Any]]:
        for awaited in waiting.awaited:
            if id(awaited) not in self._outputs:
                self._outputs[id(awaited)] = pulumi.Output.from_input(awaited)
        return [self._outputs[id(awaited)] for awaited in waiting.awaited]

    async def _arrive(self, waiting: Waiting, parts: list[pulumi.Output[Any]]) -> Resolved:
        # Each by itself: in a preview, one unknown part leaves the others known.
        result = waiting.finish(await asyncio.gather(*map(sdk.settle, parts)))
        self._diagnostics.log()
        return result
