"""The Secrets that the stack's state holds, which are what Pulumi would update or delete."""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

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


NO_HISTORY = History(Remembered(records=None), {})


class StackState:
    """Read once for all components of a run: at once if `eager`, else when it is first needed."""

    def __init__(self, *, eager: bool) -> None:
        shared = sdk.run_state()
        if "state" not in shared:
            shared["state"] = cache(partial(sdk.state_reader(), _OUTPUTS))
        self._read: Callable[[], sdk.StoredOutputs] = shared["state"]
        if eager:
            self._read()

    async def history(self, component_urn: str, cluster: str | None) -> History:
        if (stored := await self._read()) is None:
            return NO_HISTORY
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
