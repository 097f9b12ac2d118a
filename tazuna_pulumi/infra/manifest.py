"""One manifest's values, as far as they are known at each step of a run."""

from collections.abc import Callable
from typing import Any

import pulumi

from ..resolve.resolved import Resolved
from . import sdk
from .gates import Gate, Gates
from .late import LateValues, Promise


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
        waiting = self.early.waiting
        return await self._late_values.final(waiting) if waiting else self.early

    async def forecast(self) -> Resolved:
        """Do as `final`, but with a forecast of each generated value, as those await the checks."""
        waiting = self.early.waiting
        return await self._late_values.forecast(waiting) if waiting else self.early

    def when_known(self, pick: Callable[[Resolved], object]) -> pulumi.Output[Any]:
        """Return a plain Output of what `pick` makes of the released values, if all are known."""
        return self.released.output(lambda result: pick(result) if result.known else sdk.unknown())
