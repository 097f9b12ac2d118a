"""Checks the live cluster before deletes that the program has no say in, as under `destroy`.

Pulumi deletes a resource before those that it depends on, and stops if that fails.

Part of the stored format. State refers to `tazuna_pulumi.infra.delete_guard.GuardProvider` by that
path, and holds the fields of `Guarded`.
"""

import json
import sys
from collections.abc import Awaitable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypedDict, cast

import pulumi
from pulumi import dynamic

from ..kube.kubeconfig import find_connection, is_path
from ..safety.facts import Live, Remembered, Spelling, Wanted
from ..safety.ownership import bare_record
from ..safety.rules import decide
from . import sdk
from .anchor import ACCEPTED
from .own_resources import OwnResource

if TYPE_CHECKING:
    from .contents import Contents
    from .mode import Mode, Route

_WAY_OUT = (
    "nothing was deleted. To delete without this check, first take the DeleteGuard out of the "
    "state: `pulumi stack --show-urns`, then `pulumi state delete <its URN>`"
)


class Guarded(TypedDict, total=False):
    owner: str
    server: str
    clusterId: str
    secrets: list[str]
    kubeconfig: str
    """This, `context` and `cluster` are the Kubernetes provider's settings."""
    context: str
    cluster: str
    keys: str
    """As JSON, the component's keys in each Secret. Early stacks have neither this nor the rest."""
    uids: str
    """As JSON, each Secret's UID."""
    allowRemoval: list[str]
    spelling: Spelling


class DeleteRefused(Exception):
    __module__ = "builtins"  # Pulumi prints the qualified name.


class GuardProvider(dynamic.ResourceProvider):
    serialize_as_secret_always = False

    def create(self, props: dict[str, Any]) -> dynamic.CreateResult:
        return dynamic.CreateResult("guard", _guarded(props))

    def diff(self, _id: str, _olds: dict[str, Any], _news: dict[str, Any]) -> dynamic.DiffResult:
        # A preview without a cluster cannot tell.
        if "server" not in _news:
            return dynamic.DiffResult(changes=False)
        # Nor does any preview know the UIDs. An outdated one can only cause a refusal.
        ignored = {"uids": None, "spelling": None}
        if _news.get("clusterId"):
            # The id names the cluster, whose address may be new in every run.
            ignored["server"] = None
        return dynamic.DiffResult(changes=_guarded(_olds | ignored) != _guarded(_news | ignored))

    def update(
        self, _id: str, _olds: dict[str, Any], _news: dict[str, Any]
    ) -> dynamic.UpdateResult:
        return dynamic.UpdateResult(_guarded(_news))

    def delete(self, _id: str, _props: dict[str, Any]) -> None:
        # If the component is still there, the guard was turned off, and the anchor has checked.
        if _props["owner"] not in ACCEPTED and (refusals := _refusals(cast(Guarded, _props))):
            sys.tracebacklimit = 0
            raise DeleteRefused("\n".join([*refusals, _WAY_OUT]))


class DeleteGuard(OwnResource, module="tazuna", name="DeleteGuard"):
    def __init__(
        self, name: str, guarded: Mapping[str, pulumi.Input[Any]], opts: pulumi.ResourceOptions
    ) -> None:
        super().__init__(GuardProvider(), name, dict(guarded), opts)


def guard_inputs(
    accepted: Awaitable[tuple["Route", Wanted]],
    contents: Sequence["Contents"],
    secrets: Mapping[str, Any],
    mode: "Mode",
) -> dict[str, Any]:
    """Give all but the owner. `accepted` is awaited many times, and `secrets` are resources."""

    async def setting(name: str) -> Any:
        route, wanted = await accepted
        value = {**route._asdict(), **wanted}[name] if wanted["server"] else None
        is_text = name == "kubeconfig" and value and not is_path(value)
        return pulumi.Output.secret(value) if is_text else value

    async def keys() -> Any:
        found: dict[str, list[str]] = {}
        for each in contents:
            if not (result := await each.settled()).complete:
                return sdk.unknown()
            # A preview cannot always tell whether an optional key will be there.
            optional = (item.key for item in each.definition.items() if item.optional)
            names = sorted({*result.values, *map(str, optional)})
            found |= {target.id: names for target in each.definition.targets}
        return json.dumps(found, sort_keys=True)

    async def uids() -> str:
        found = {secret: await sdk.settle(each.metadata) for secret, each in secrets.items()}
        return json.dumps(
            {s: each.get("uid") for s, each in found.items() if isinstance(each, dict)}
        )

    settings = (
        "kubeconfig",
        "context",
        "cluster",
        "server",
        "clusterId",
        "allowRemoval",
        "spelling",
    )
    inputs: dict[str, Any] = {name: setting(name) for name in settings}
    inputs |= {"keys": keys(), "uids": sdk.unknown() if mode.preview else uids()}
    # A coroutine would get a warning, if an error left it unawaited.
    outputs = {name: pulumi.Output.from_input(each) for name, each in inputs.items()}
    return {**outputs, "secrets": sorted(secrets)}


def _guarded(props: Mapping[str, Any]) -> dict[str, Any]:
    return {name: props[name] for name in Guarded.__annotations__ if props.get(name) is not None}


def _refusals(guarded: Guarded) -> list[str]:
    from ..kube.client import SecretsApi
    from .survey import Survey

    connection = find_connection(
        guarded.get("kubeconfig"), guarded.get("context"), guarded.get("cluster")
    )
    if not connection.server:
        return [f"the live Secrets could not be examined: {connection.obstacle}"]
    keys, uids = (json.loads(str(guarded.get(name, "{}"))) for name in ("keys", "uids"))
    remembered = Remembered(
        owner=guarded["owner"],
        server=guarded["server"],
        clusterId=guarded.get("clusterId"),
        records=[
            bare_record(secret, guarded["owner"])
            | {"keys": keys.get(secret, []), "ownUid": uids.get(secret) or ""}
            for secret in guarded["secrets"]
        ],
    )
    wanted = Wanted(
        server=connection.server,
        clusterId=guarded.get("clusterId"),
        secrets={},
        action="destroy",
        adopt=False,
        moving=False,
        overwrites=False,
        retained=False,
        # Without the keys, all would count as another's.
        allowRemoval=guarded.get("allowRemoval", []) if "keys" in guarded else ["*"],
        spelling=guarded.get("spelling", "python"),
    )
    # The wrong cluster is not even asked.
    if refusals := decide(remembered, wanted, Live()).refusals:
        return refusals
    with SecretsApi(connection) as api:
        live = Survey(api, [], guarded["secrets"]).look(writing=False)
    return decide(remembered, wanted, live).refusals
