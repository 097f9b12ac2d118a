"""Remembers the restarts that an update owes, in case it ends between its writes and those.

Before the writes, `due` gets digests of the values that the pods hold, and a random id of the run.
After the restarts, `done` gets that id. While the two ids differ, the next update takes up the
noted values. Both are components, because the engine stores their outputs even under --target.

Part of the stored format: their type, names and outputs.
"""

import json
from collections.abc import Mapping, Sequence
from secrets import token_hex

import pulumi

from ..core.values import UNKNOWN
from ..safety.impact import Snapshot
from . import sdk
from .names import Names
from .own_resources import served_type

Held = Mapping[str, Sequence[Snapshot]]
"""By Secret, each version of its data that running pods may have read."""


class RestartLog:
    def __init__(self, component: pulumi.Resource, names: Names, *, preview: bool) -> None:
        def child(part: str) -> pulumi.Resource:
            options = pulumi.ResourceOptions(parent=component, protect=False)
            name, options = names.child(options, part)
            return pulumi.ComponentResource(served_type("Restarts"), name, None, options)

        self._due, self._done = child("due"), child("done")
        self._preview = preview
        self._run = ""

    async def unfinished(self) -> Held:
        """Return what earlier updates have noted and not finished. Ask this before `begin`."""
        due, done = await sdk.stored_outputs(self._due), await sdk.stored_outputs(self._done)
        return {} if due.get("run") == done.get("run") else json.loads(due.get("held", "{}"))

    async def begin(self, held: Held) -> None:
        self._run = token_hex(8) if held else ""
        await self._store(self._due, run=self._run, held=json.dumps(held, sort_keys=True))

    async def finish(self) -> None:
        await self._store(self._done, run=self._run)

    async def _store(self, holder: pulumi.Resource, **outputs: str) -> None:
        # A preview knows less than its update, and a plan lets only an unknown output change.
        stored = dict.fromkeys(outputs, UNKNOWN) if self._preview else outputs
        await sdk.register_outputs(holder, stored)
