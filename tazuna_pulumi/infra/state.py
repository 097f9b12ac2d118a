"""The Secrets that the stack's state holds, which are what Pulumi would update or delete."""

import asyncio
from typing import Any, NamedTuple

from ..cluster.compare import Object
from ..cluster.facts import Record, Remembered
from . import sdk

COMPONENT_TYPE = "tazuna:index:Secrets"
_ANCHOR = "pulumi-python:dynamic/tazuna:Anchor"
_SECRET = "kubernetes:core/v1:Secret"
_OUTPUTS = {
    _ANCHOR: ("owner", "cluster"),
    _SECRET: ("metadata.namespace", "metadata.name", "metadata.uid", "__inputs"),
}


class History(NamedTuple):
    """The state as one component sees it."""

    remembered: Remembered
    inputs: dict[str, Object]
    """By Secret that may be this component's, what the Kubernetes plugin was last given."""


class StackState:
    """Starts to read when it is constructed, once for all components of a run."""

    def __init__(self) -> None:
        shared = sdk.run_state()
        if "state" not in shared:
            shared["state"] = sdk.stored_outputs(_OUTPUTS)
        self._stored: asyncio.Future[dict[str, list[Any]] | None] = shared["state"]

    async def history(self, component_urn: str, cluster: str | None) -> History:
        if (stored := await self._stored) is None:
            return History(Remembered(records=None), {})
        own = stored.get(component_urn.replace(f"{COMPONENT_TYPE}::", _below(_ANCHOR), 1))
        records, inputs = [], {}
        for urn, outputs in stored.items():
            if f"{_SECRET}::" not in urn:
                continue
            namespace, name, uid, given = outputs
            secret = f"{namespace}/{name}"
            # Not by the owner mark in the state: a refresh copies a stranger's into it.
            anchor = urn.replace(_below(_SECRET), _below(_ANCHOR), 1).removesuffix(f"/{secret}")
            owner, where = stored.get(anchor, ("", "")) if _below(_SECRET) in urn else ("", "")
            keys = list((given or {}).get("data") or ())
            records.append(
                Record(secret=secret, urn=urn, uid=uid or "", keys=keys, owner=owner, cluster=where)
            )
            # A component that is not in the state may have an alias, which only the engine sees.
            if owner == own[0] if own else where == cluster:
                inputs[secret] = given
        remembered = Remembered(records=records)
        if own:
            remembered["owner"], remembered["accepted"] = own
        return History(remembered, inputs)


def _below(child_type: str) -> str:
    return f"{COMPONENT_TYPE}${child_type}::"
