"""The Secrets and generated values in the stack's state: what Pulumi would update or delete."""

import json
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache, partial
from types import MappingProxyType
from typing import Any, NamedTuple

import pulumi

from ..core.annotations import OWNER_ANNOTATION
from ..core.desired import Object
from ..safety.facts import Record, Remembered
from . import sdk
from .names import Names
from .own_resources import dynamic_type, served_type

COMPONENT_TYPE = "tazuna:index:Secrets"
_ANCHOR = dynamic_type("Anchor")
_SECRET = "kubernetes:core/v1:Secret"
_VALUE = dynamic_type("GeneratedValue")
_GUARD = dynamic_type("DeleteGuard")
_PROVIDER = "pulumi:providers:kubernetes"
_STACK = "pulumi:pulumi:Stack"
_OUTPUTS = {
    _VALUE: ("madeFor", "kept"),
    _ANCHOR: ("owner", "cluster"),
    _GUARD: ("uids",),
    _PROVIDER: ("clusterIdentifier", "kubeconfig", "context", "cluster"),
    _SECRET: (
        "metadata.namespace",
        "metadata.name",
        "metadata.uid",
        f"metadata.annotations.{OWNER_ANNOTATION}",
        "__inputs",
    ),
}
_SERVED = {
    served_type(kind): dynamic_type(kind) for kind in ("Anchor", "DeleteGuard", "GeneratedValue")
}


class StoredProvider(NamedTuple):
    """The settings by which the plugin decides whether another provider may take its Secrets."""

    identifier: str | None
    kubeconfig: str | None
    context: str | None
    cluster: str | None

    def __repr__(self) -> str:
        return f"StoredProvider({self.identifier!r})"


class History(NamedTuple):
    """The state as one component sees it."""

    remembered: Remembered
    inputs: dict[str, Object]
    """By Secret that may be this component's, what the Kubernetes plugin was last given."""
    generated: Mapping[str, Sequence[Any]] = MappingProxyType({})
    """By generated value of this component, its rotation and what is kept of it."""
    foreign: bool = False
    """The component is new to the state, and an alias may make others' generated values its own."""
    own_provider: StoredProvider | None = None
    providers: Mapping[str, StoredProvider] = MappingProxyType({})
    """All Kubernetes providers of the stack, by URN."""

    def __repr__(self) -> str:
        return f"History({self.remembered!r})"


NO_HISTORY = History(Remembered(records=None), {})


class Deployed(NamedTuple):
    """What a component's last updates have left, for a run that is to keep it."""

    inputs: Mapping[str, Object]
    """As in History."""
    key: str
    """That of its revisions."""
    stack_outputs: Mapping[str, Any]

    def __repr__(self) -> str:
        return f"Deployed({list(self.inputs)})"


class StackState:
    """Read once for all components of a run: at once if `eager`, else when it is first needed."""

    def __init__(self, *, eager: bool) -> None:
        shared = sdk.run_state()
        if "state" not in shared:
            shared["state"] = cache(partial(sdk.state_reader(), _with_served(_OUTPUTS)))
        self._read: Callable[[], sdk.StoredOutputs] = shared["state"]
        if eager:
            self._read()

    def deployed(self, component: pulumi.Resource, names: Names) -> Deployed | None:
        """Waits for it. None if the state is not shown, or lacks the component."""

        async def read() -> Deployed | None:
            urn = await sdk.settle(component.urn)
            history = await self.history(urn, names, None)
            if not (owner := history.remembered.get("owner")):
                return None
            # Apart, as no other run needs every exported value.
            paths = _with_served({_ANCHOR: ("owner", "key"), _STACK: ("",)})
            more = await sdk.state_reader()(paths) or {}
            key = next(each[1] for each in more.values() if each[0] == owner)
            outputs = next(each[0] for urn, each in more.items() if f"::{_STACK}::" in urn)
            return Deployed(history.inputs, key, outputs)

        return sdk.wait_for(read())

    async def history(self, component_urn: str, names: Names, cluster: str | None) -> History:
        if (stored := await self._read()) is None:
            return NO_HISTORY
        spelt = {_as_dynamic(urn): urn for urn in stored}
        before = {urn: spelt[old] for urn, old in _renamed(spelt, component_urn, names).items()}
        stored = {urn: stored[old] for urn, old in before.items()}

        def child(kind: str) -> str:
            return component_urn.replace(f"{COMPONENT_TYPE}::", _below(kind), 1)

        own = stored.get(child(_ANCHOR))
        guarded_uids = json.loads(stored.get(child(_GUARD), [None])[0] or "{}")
        records, inputs = [], {}
        for urn, outputs in stored.items():
            if f"{_SECRET}::" not in urn:
                continue
            namespace, name, uid, mark, given = outputs
            secret = f"{namespace}/{name}"
            # Not by the owner mark in the state: a refresh copies a stranger's into it.
            anchor = urn.replace(_below(_SECRET), _below(_ANCHOR), 1).removesuffix(f"/{secret}")
            owner, where = "", ""
            if _below(_SECRET) in urn:
                # A failed update can rename an anchor and not its Secrets. They may well be here.
                owner, where = stored.get(anchor, ("", cluster or ""))
            records.append(
                Record(
                    secret=secret,
                    urn=before[urn],
                    uid=uid or "",
                    ownUid=uid if mark and mark == owner else guarded_uids.get(secret, ""),
                    keys=list((given or {}).get("data") or ()),
                    type=(given or {}).get("type") or "",
                    owner=owner,
                    cluster=where,
                )
            )
            # A component that is not in the state may have an alias that only the engine sees.
            if owner == own[0] if own else where == cluster:
                inputs[secret] = given
        values = {urn: outputs for urn, outputs in stored.items() if _below(_VALUE) in urn}
        prefix = child(_VALUE) + "/"
        generated = {
            name: outputs
            for urn, outputs in values.items()
            # The name of another component may start with this one's and a slash.
            if urn.startswith(prefix) and (name := urn.removeprefix(prefix)).count("/") == 1
        }
        remembered = Remembered(records=records)
        if own or generated:
            remembered["stored"] = list(generated)
        if own:
            remembered["owner"], remembered["accepted"] = own
        if guard := before.get(child(_GUARD)):
            remembered["guard"] = guard
        providers = {
            urn: StoredProvider(*each) for urn, each in stored.items() if f"{_PROVIDER}::" in urn
        }
        foreign = bool(values) and not own
        own_provider = providers.get(child(_PROVIDER))
        return History(remembered, inputs, generated, foreign, own_provider, providers)


def _with_served(paths: Mapping[str, Sequence[str]]) -> dict[str, Sequence[str]]:
    return {**paths, **{served: paths[own] for served, own in _SERVED.items() if own in paths}}


def _as_dynamic(urn: str) -> str:
    """One spelling for a resource of ours, whether the class or the package registered it."""
    for served, own in _SERVED.items():
        urn = urn.replace(_below(served), _below(own), 1)
    return urn


def _renamed(urns: Collection[str], component_urn: str, names: Names) -> dict[str, str]:
    """Each URN as the component's aliases will make it, with the one that it has now."""
    head = component_urn.removesuffix(f"::{names.present}") + "$"
    found = {}
    for urn in urns:
        kind, _, name = urn.removeprefix(head).partition("::")
        component, *below = name.rsplit("/", 2 if kind in (_SECRET, _VALUE) else 0)
        renamed = "/".join([f"{head}{kind}::{names.present}", *below])
        applies = urn.startswith(head) and component in names.former and renamed not in urns
        found[renamed if applies else urn] = urn
    return found


def _below(child_type: str) -> str:
    return f"{COMPONENT_TYPE}${child_type}::"
