"""Checks the live cluster before deletes that the program has no say in, as under `destroy`.

Pulumi deletes a resource before those that it depends on, and stops if that fails.

Part of the stored format. State refers to `tazuna_pulumi.infra.delete_guard.GuardProvider` by that
path, and holds the fields of `Guarded`.
"""

import sys
from collections.abc import Mapping
from typing import Any, TypedDict, cast

import pulumi
from pulumi import dynamic

from ..cluster.facts import Live, Remembered, Wanted
from ..cluster.kubeconfig import find_connection
from ..cluster.rules import decide
from .anchor import ACCEPTED
from .own_resources import OwnResource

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


class DeleteRefused(Exception):
    __module__ = "builtins"  # Pulumi prints the qualified name.


class GuardProvider(dynamic.ResourceProvider):
    serialize_as_secret_always = False

    def create(self, props: dict[str, Any]) -> dynamic.CreateResult:
        return dynamic.CreateResult("guard", _guarded(props))

    def diff(self, _id: str, _olds: dict[str, Any], _news: dict[str, Any]) -> dynamic.DiffResult:
        # A preview without a cluster cannot tell.
        return dynamic.DiffResult(changes="server" in _news and _guarded(_olds) != _guarded(_news))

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


def _guarded(props: Mapping[str, Any]) -> dict[str, Any]:
    return {name: props[name] for name in Guarded.__annotations__ if props.get(name) is not None}


def _refusals(guarded: Guarded) -> list[str]:
    from ..cluster.survey import Survey

    connection = find_connection(
        guarded.get("kubeconfig"), guarded.get("context"), guarded.get("cluster")
    )
    if not connection.server:
        return [f"the live Secrets could not be examined: {connection.obstacle}"]
    remembered = Remembered(
        owner=guarded["owner"],
        server=guarded["server"],
        clusterId=guarded.get("clusterId"),
        secrets=guarded["secrets"],
    )
    wanted = Wanted(
        server=connection.server,
        clusterId=guarded.get("clusterId"),
        ownProvider=True,
        secrets={},
        action="destroy",
        adopt=False,
        moving=False,
        overwrites=False,
        guarded=True,
        retained=False,
    )
    # The wrong cluster is not even asked.
    if refusals := decide(remembered, wanted, Live()).refusals:
        return refusals
    live = Survey(connection, [], guarded["secrets"]).look(writing=False)
    return decide(remembered, wanted, live).refusals
