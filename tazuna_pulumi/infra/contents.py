"""One manifest's values, as far as they are known at each step of a run."""

from collections.abc import Sequence

import pulumi

from ..core.problems import listing
from ..resolve.resolved import Resolved
from . import sdk
from .late import LateValues, Promise, has_promises


class Contents:
    def __init__(self, early: Resolved, late: LateValues) -> None:
        """`early` is what could be resolved before any Output."""
        self.definition = early.definition
        self.early = early
        self._late_values = late
        self.late = late.output(early.waiting) if early.waiting else None
        """Depends on the resources that the late values come from."""

    async def settled(self) -> Resolved:
        return self.early if self.late is None else (await sdk.settle(self.late)).result

    async def foreseen(self) -> Resolved:
        """Like `settled`, for the checks, which generated values have to wait for."""
        waiting = self.early.waiting
        if waiting and has_promises(waiting):
            return await self._late_values.foresee(waiting)
        return await self.settled()

    @property
    def foreseen_at_once(self) -> bool:
        """Whether it waits for no resource other than the component's own generated values."""
        awaited = self.early.waiting.awaited if self.early.waiting else ()
        return all(isinstance(each, Promise) for each in awaited)


def explain_unknown_keys(contents: Sequence[Contents], component: pulumi.Resource) -> None:
    """Log one line for the Secrets whose preview cannot help looking like a deletion."""

    async def explain() -> None:
        results = [await each.settled() for each in contents]
        if secrets := [t.id for r in results if not r.complete for t in r.definition.targets]:
            pulumi.log.info(
                f"the keys of {listing(secrets)} are not known yet; where this preview shows all "
                "keys as removed, `pulumi up` keeps every one that the sources still have",
                component,
            )

    # The program waits for an Output, but not for a task.
    pulumi.Output.all(explain())
