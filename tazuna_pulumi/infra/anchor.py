"""The component's memory in Pulumi's state: its cluster, its owner id and its revision key.

Part of the stored format. State refers to `tazuna_pulumi.infra.anchor.AnchorProvider` by that
path, and holds the inputs that `check` returns and the outputs of `create` and `update`.
"""

import secrets
from typing import Any, TypedDict, cast

import pulumi
from pulumi import dynamic

from ..cluster.rules import Live, Remembered, Wanted, decide, identity


class Intent(TypedDict):
    """What `check` judges. It stores only the cluster, `ownProvider` and the Secrets' ids."""

    wanted: Wanted
    live: Live


class AnchorProvider(dynamic.ResourceProvider):
    serialize_as_secret_always = False

    def check(self, _olds: dict[str, Any], news: dict[str, Any]) -> dynamic.CheckResult:
        """Refuses here, before the state or the Kubernetes provider can change."""
        intent: Intent = news["intent"]
        wanted, owner = intent["wanted"], _olds.get("owner") or news["owner"]
        decision = decide(cast(Remembered, {**_olds, "owner": owner}), wanted, intent["live"])
        cluster = wanted if wanted.get("server") else _olds
        stored = {
            "owner": owner,
            "server": cluster.get("server"),
            "clusterId": cluster.get("clusterId"),
            "ownProvider": wanted["ownProvider"],
            "secrets": wanted["secrets"],
        }
        failures = [dynamic.CheckFailure("", reason) for reason in decision.refusals]
        return dynamic.CheckResult(stored, failures)

    def create(self, props: dict[str, Any]) -> dynamic.CreateResult:
        outputs = {
            "owner": props["owner"],
            "key": secrets.token_hex(32),
            "cluster": identity(props),
        }
        return dynamic.CreateResult(props["owner"], outputs)

    def diff(self, _id: str, _olds: dict[str, Any], _news: dict[str, Any]) -> dynamic.DiffResult:
        # An update makes the key unknown in a preview, so only a move is one. Other new inputs
        # are stored anyway.
        return dynamic.DiffResult(changes=_olds["cluster"] != identity(_news))

    def update(
        self, _id: str, _olds: dict[str, Any], _news: dict[str, Any]
    ) -> dynamic.UpdateResult:
        kept = {"owner": _olds["owner"], "key": _olds["key"]}
        return dynamic.UpdateResult({**kept, "cluster": identity(_news)})


class Anchor(dynamic.Resource, module="tazuna", name="Anchor"):
    owner: pulumi.Output[str]
    key: pulumi.Output[str]
    cluster: pulumi.Output[str]
    """The id or address of the cluster that `check` last accepted."""

    def __init__(
        self,
        name: str,
        intent: pulumi.Input[Intent],
        first_owner: pulumi.Input[str],
        parent: pulumi.Resource,
    ) -> None:
        """`first_owner` becomes the owner id unless the state has one."""
        super().__init__(
            AnchorProvider(),
            name,
            {"intent": intent, "owner": first_owner, "key": None, "cluster": None},
            # Retained, so that `destroy` works without this library installed.
            pulumi.ResourceOptions(
                parent=parent, retain_on_delete=True, additional_secret_outputs=["key"]
            ),
        )
