"""Checks the live cluster before deletes that the program has no say in, as under `destroy`.

Pulumi deletes a resource before those that it depends on, and stops if that fails.

Part of the stored format. State refers to `tazuna_pulumi.infra.delete_guard.GuardProvider` by that
path, and holds the fields of `Guarded`.
"""

import json
from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import partial
from typing import Any, TypedDict, cast

import pulumi
from pulumi import dynamic

from ..core.arguments import Spelling
from ..kube.kubeconfig import find_connection
from ..safety.facts import Desired, Facts, Live, Remembered, former_cluster
from ..safety.ownership import stored_secret
from .anchor import ACCEPTED, find_refusals
from .gates import Gate
from .own_resources import OwnProvider, OwnResource, Props, hide_credentials, refuse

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


class GuardProvider(OwnProvider):
    def create(self, props: Props) -> dynamic.CreateResult:
        return dynamic.CreateResult("guard", _guarded(props))

    def diff(self, _id: str, _olds: Props, _news: Props) -> dynamic.DiffResult:
        # A preview without a cluster cannot tell.
        if "server" not in _news:
            return dynamic.DiffResult(changes=False)
        # Nor does any preview know the UIDs. An outdated one can only cause a refusal.
        ignored = {"uids": None, "spelling": None}
        if _news.get("clusterId"):
            # The id names the cluster, whose address may be new in every run.
            ignored["server"] = None
        return dynamic.DiffResult(changes=_guarded(_olds | ignored) != _guarded(_news | ignored))

    def update(self, _id: str, _olds: Props, _news: Props) -> dynamic.UpdateResult:
        return dynamic.UpdateResult(_guarded(_news))

    def delete(self, _id: str, _props: Props) -> None:
        # If the component is still there, the guard was turned off, and the anchor has checked.
        if _props["owner"] not in ACCEPTED and (refusals := _refusals(cast(Guarded, _props))):
            refuse("\n".join([*refusals, _WAY_OUT]))


class DeleteGuard(OwnResource, module="tazuna", name="DeleteGuard"):
    def __init__(
        self,
        name: str,
        owner: pulumi.Input[str],
        secrets: list[str],
        the_rest: Gate[Mapping[str, Any]],
        opts: pulumi.ResourceOptions,
    ) -> None:
        """`the_rest` opens with the other fields of `Guarded`."""
        inputs: dict[str, Any] = {"owner": owner, "secrets": secrets}
        for field in Guarded.__annotations__:
            if field not in inputs:
                inputs[field] = the_rest.output(partial(_input, field))
        super().__init__(GuardProvider(), name, inputs, opts)


def _input(field: str, guarded: Mapping[str, Any]) -> Any:
    return hide_credentials({field: guarded.get(field)}).get(field)


def _guarded(props: Mapping[str, Any]) -> dict[str, Any]:
    return {name: props[name] for name in Guarded.__annotations__ if props.get(name) is not None}


def _refusals(guarded: Guarded) -> Sequence[str]:
    from ..kube.client import SecretsApi
    from .observer import Observer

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
        storedSecrets=[
            stored_secret(secret, guarded["owner"])
            | {"keys": keys.get(secret, []), "ownUid": uids.get(secret) or ""}
            for secret in guarded["secrets"]
        ],
    )
    desired = Desired(
        server=connection.server,
        clusterId=guarded.get("clusterId"),
        secrets={},
        operation="destroy",
        adopt=False,
        moving=False,
        overwrites=False,
        retained=False,
        # Without the keys, all would count as another's.
        allowRemoval=guarded.get("allowRemoval", []) if "keys" in guarded else ["*"],
        spelling=guarded.get("spelling", "python"),
    )
    live = Live()
    # The wrong cluster is refused without being asked.
    if not former_cluster(remembered, desired):
        with closing(SecretsApi(connection)) as api:
            observer = Observer(api, [], {secret: {} for secret in guarded["secrets"]})
            live = observer.observe(desired)
    return find_refusals(Facts(remembered, desired, live))
