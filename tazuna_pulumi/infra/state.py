"""Reads what the stack's state holds: the things that Pulumi would update or delete."""

import json
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from types import MappingProxyType
from typing import Any, NamedTuple

import pulumi

from ..core.annotations import OWNER_ANNOTATION
from ..core.desired import Object, is_merge, merge_body
from ..core.workloads import KINDS
from ..safety.facts import Remembered, StoredSecret
from . import sdk
from .merged_keys import merged_data
from .names import Names
from .own_resources import dynamic_type, served_type

COMPONENT_TYPE = "tazuna:index:Secrets"
FORGOTTEN = "forgotten"
"""Ends the name of a Secret that the state has as retained, and that the next update drops."""
_ANCHOR = dynamic_type("Anchor")
_SECRET = "kubernetes:core/v1:Secret"
_VALUE = dynamic_type("GeneratedValue")
_MERGED = dynamic_type("MergedKeys")
_GUARD = dynamic_type("DeleteGuard")
_PROVIDER = "pulumi:providers:kubernetes"
_STACK = "pulumi:pulumi:Stack"
_RELEASE = "kubernetes:helm.sh/v3:Release"
_WORKLOADS = [
    f"kubernetes:{'' if '/' in version else 'core/'}{version}:{title}"
    for title, version, *_ in KINDS.values()
]
_MARK = f"metadata.annotations.{OWNER_ANNOTATION}"
OUTPUTS = {
    _VALUE: ("madeFor", "kept"),
    _ANCHOR: ("owner", "cluster", "key"),
    _GUARD: ("uids",),
    _MERGED: ("secret", "owner", "values", "metadata.uid"),
    _PROVIDER: ("clusterIdentifier", "kubeconfig", "context", "cluster"),
    _SECRET: ("metadata.namespace", "metadata.name", "metadata.uid", _MARK, "__inputs"),
    _RELEASE: ("status.namespace", "status.name"),
    **dict.fromkeys(_WORKLOADS, ("metadata.uid",)),
}
"""The outputs that `read_history` needs, by resource type."""
_SERVED = {
    served_type(kind): dynamic_type(kind)
    for kind in ("Anchor", "DeleteGuard", "GeneratedValue", "MergedKeys")
}


@dataclass(frozen=True, repr=False)
class StoredProvider:
    """The settings by which the plugin decides whether another provider may take its Secrets."""

    identifier: str | None
    kubeconfig: str | None
    context: str | None
    cluster: str | None


class StoredValue(NamedTuple):
    """The resource of a generated value."""

    rotation: str
    kept: Any


class History(NamedTuple):
    """The state as one component sees it."""

    remembered: Remembered
    deployed: dict[str, Object]
    """By Secret that may be this component's, the body that the plugin was last given."""
    generated: Mapping[str, StoredValue] = MappingProxyType({})
    may_inherit_values: bool = False
    """The component is new to the state, and an alias may make others' generated values its own."""
    own_provider: StoredProvider | None = None
    providers: Mapping[str, StoredProvider] = MappingProxyType({})
    """All Kubernetes providers of the stack, by URN."""
    key: str = ""
    """The key of the revisions. It is empty if the state lacks the component's anchor."""
    workloads: frozenset[str] = frozenset()
    """The UIDs of the stack's workloads, and its Helm releases as "<namespace>/<name>"."""

    def __repr__(self) -> str:
        return f"History({self.remembered!r})"


NO_HISTORY = History(Remembered(storedSecrets=None), {})


@dataclass(frozen=True, repr=False)
class LastUpdate:
    """What a component's updates have left, for a run with `only` that is to keep it."""

    deployed: Mapping[str, Object]
    """By Secret, the body that the plugin was last given."""
    key: str
    """The key of the revisions."""
    stack_outputs: Mapping[str, Any]


class StackState:
    """Asks the engine once for all components: at once if `eager`, else when it is first needed."""

    def __init__(self, *, eager: bool) -> None:
        shared = sdk.run_state()
        if "state" not in shared:
            shared["state"] = cache(partial(sdk.state_reader(), _with_served(OUTPUTS)))
        self._read: Callable[[], sdk.StoredOutputs] = shared["state"]
        if eager:
            self._read()

    async def history(self, component_urn: str, names: Names, cluster: str | None) -> History:
        if (stored := await self._read()) is None:
            return NO_HISTORY
        return read_history(stored, component_urn, names, cluster)

    def last_update(self, component: pulumi.Resource, names: Names) -> LastUpdate | None:
        """Wait for the state. None means that it is not shown, or lacks the component."""

        async def read() -> LastUpdate | None:
            history = await self.history(await sdk.urn_of(component), names, None)
            if not history.key:
                return None
            # This is a second request, as no other run needs every exported value.
            (stack,) = (await sdk.state_reader()({_STACK: ("",)}) or {}).values()
            return LastUpdate(history.deployed, history.key, stack[""])

        return sdk.wait_for(read())


def read_history(
    stored: sdk.Outputs, component_urn: str, names: Names, cluster: str | None
) -> History:
    """Pick one component's history from the state. `cluster` is the one that the run goes to."""
    by_dynamic_urn = {_as_dynamic(urn): urn for urn in stored}
    renames = _renamed(by_dynamic_urn, component_urn, names)
    urn_in_state = {urn: by_dynamic_urn[former] for urn, former in renames.items()}
    # From here on, each URN is as this run will register it.
    stored = {urn: stored[former] for urn, former in urn_in_state.items()}

    def child_urn(child_type: str) -> str:
        return component_urn.replace(f"{COMPONENT_TYPE}::", _below(child_type), 1)

    anchor, guard = stored.get(child_urn(_ANCHOR)), stored.get(child_urn(_GUARD))
    guarded_uids = json.loads(guard["uids"] or "{}") if guard else {}
    secrets, deployed = [], {}
    # A failed update can leave both resources for one Secret. The whole one is read last, and wins.
    merged = [urn for urn in stored if _below(_MERGED) in urn]
    whole = [urn for urn in stored if f"{_SECRET}::" in urn and not _is_forgotten(urn, stored[urn])]
    for urn in (*merged, *whole):
        if _below(_MERGED) in urn:
            secret, body = _read_merged(urn, stored, cluster)
        else:
            secret, body = _read_secret(urn, stored, guarded_uids, cluster), stored[urn]["__inputs"]
        secret["urn"] = urn_in_state[urn]
        secrets.append(secret)
        # A component that is not in the state may have an alias that only the engine sees.
        if secret["owner"] == anchor["owner"] if anchor else secret["cluster"] == cluster:
            deployed[secret["secret"]] = body

    all_values = {urn: outputs for urn, outputs in stored.items() if _below(_VALUE) in urn}
    prefix = child_urn(_VALUE) + "/"
    generated = {
        name: StoredValue(outputs["madeFor"], outputs["kept"])
        for urn, outputs in all_values.items()
        # The name of another component may start with this one's and a slash.
        if urn.startswith(prefix) and (name := urn.removeprefix(prefix)).count("/") == 1
    }
    providers = {
        urn: StoredProvider(*(outputs[path] for path in OUTPUTS[_PROVIDER]))
        for urn, outputs in stored.items()
        if f"{_PROVIDER}::" in urn
    }

    remembered = Remembered(storedSecrets=secrets)
    if anchor or generated:
        remembered["storedValues"] = list(generated)
    if anchor:
        remembered["owner"], remembered["acceptedCluster"] = anchor["owner"], anchor["cluster"]
    return History(
        remembered,
        deployed,
        generated,
        may_inherit_values=bool(all_values) and not anchor,
        own_provider=providers.get(child_urn(_PROVIDER)),
        providers=providers,
        key=anchor["key"] if anchor else "",
        workloads=frozenset(_workloads(stored)),
    )


def with_only_merged_keys(history: History, merged: Mapping[str, Collection[str]]) -> History:
    """Keep only these keys of each Secret that the state has whole, and that now has `merge`.

    Its other keys stay in the cluster, and are no longer ours.
    """
    whole = {s for s in merged if s in history.deployed and not is_merge(history.deployed[s])}
    if not whole:
        return history
    deployed = dict(history.deployed)
    for secret in whole:
        data = deployed[secret].get("data") or {}
        kept = {key: data[key] for key in merged[secret] if key in data}
        deployed[secret] = deployed[secret] | {"data": kept}
    remembered = history.remembered.copy()
    if stored_secrets := remembered.get("storedSecrets"):
        remembered["storedSecrets"] = [
            each | {"keys": list(deployed[each["secret"]]["data"])}
            if each["secret"] in whole and each["owner"] == remembered.get("owner")
            else each
            for each in stored_secrets
        ]
    return history._replace(remembered=remembered, deployed=deployed)


def _workloads(stored: sdk.Outputs) -> Iterator[str]:
    for urn, outputs in stored.items():
        kind = urn.split("::")[2].rpartition("$")[2]
        if kind in (*_WORKLOADS, _RELEASE):
            yield "/".join(str(outputs[path]) for path in OUTPUTS[kind])


def _is_forgotten(urn: str, outputs: Mapping[str, Any]) -> bool:
    secret = f"{outputs['metadata.namespace']}/{outputs['metadata.name']}"
    return _below(_SECRET) in urn and urn.endswith(f"/{secret}/{FORGOTTEN}")


def _read_merged(urn: str, stored: sdk.Outputs, cluster: str | None) -> tuple[StoredSecret, Object]:
    outputs = stored[urn]
    secret, uid, data = outputs["secret"], outputs["metadata.uid"], merged_data(outputs["values"])
    anchor_urn = urn.replace(_below(_MERGED), _below(_ANCHOR), 1).removesuffix(f"/{secret}")
    found = StoredSecret(
        secret=secret,
        urn=urn,
        uid=uid,
        ownUid=uid,
        keys=list(data),
        type="",
        owner=outputs["owner"],
        cluster=stored.get(anchor_urn, {"cluster": cluster or ""})["cluster"],
        merge=True,
    )
    namespace, _, name = secret.partition("/")
    return found, merge_body(namespace, name, data)


def _read_secret(
    urn: str, stored: sdk.Outputs, guarded_uids: Mapping[str, str], cluster: str | None
) -> StoredSecret:
    outputs = stored[urn]
    secret = f"{outputs['metadata.namespace']}/{outputs['metadata.name']}"
    uid, mark, body = outputs["metadata.uid"], outputs[_MARK], outputs["__inputs"] or {}
    anchor = {"owner": "", "cluster": ""}
    if _below(_SECRET) in urn:
        # The URN tells whose it is. The owner mark cannot: a refresh copies a stranger's.
        anchor_urn = urn.replace(_below(_SECRET), _below(_ANCHOR), 1).removesuffix(f"/{secret}")
        # A failed update can rename an anchor and not its Secrets. They may well be here.
        anchor = stored.get(anchor_urn, {"owner": "", "cluster": cluster or ""})
    return StoredSecret(
        secret=secret,
        urn=urn,
        uid=uid or "",
        ownUid=uid if mark and mark == anchor["owner"] else guarded_uids.get(secret, ""),
        keys=list(body.get("data") or ()),
        type=body.get("type") or "",
        owner=anchor["owner"],
        cluster=anchor["cluster"],
    )


def _with_served(paths: Mapping[str, Sequence[str]]) -> dict[str, Sequence[str]]:
    return {**paths, **{served: paths[own] for served, own in _SERVED.items() if own in paths}}


def _as_dynamic(urn: str) -> str:
    """Spell a URN as the class would, whether that or the package registered the resource."""
    for served, own in _SERVED.items():
        urn = urn.replace(_below(served), _below(own), 1)
    return urn


def _renamed(urns: Collection[str], component_urn: str, names: Names) -> dict[str, str]:
    """Map each URN, as the component's aliases will make it, to the one that it has now."""
    head = component_urn.removesuffix(f"::{names.present}") + "$"
    found = {}
    for urn in urns:
        kind, _, name = urn.removeprefix(head).partition("::")
        component, *below = name.rsplit("/", 2 if kind in (_SECRET, _VALUE, _MERGED) else 0)
        renamed = "/".join([f"{head}{kind}::{names.present}", *below])
        applies = urn.startswith(head) and component in names.former and renamed not in urns
        found[renamed if applies else urn] = urn
    return found


def _below(child_type: str) -> str:
    return f"{COMPONENT_TYPE}${child_type}::"
