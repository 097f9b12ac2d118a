"""The component's memory in Pulumi's state: its cluster, its owner id and its revision key.

Part of the stored format. State refers to `tazuna_pulumi.infra.anchor.AnchorProvider` by that
path, and holds the inputs that `check` returns and the outputs of `create` and `update`.
"""

import secrets
from collections.abc import Iterator, Mapping
from typing import Any, TypedDict

import pulumi
from pulumi import dynamic

from ..cluster.annotations import OWNER_ANNOTATION
from ..problems import listing, quote


class Intent(TypedDict):
    """What this run is about to do. Only the first four fields are stored."""

    server: str | None
    """None in a preview that cannot tell."""
    clusterId: str | None
    ownProvider: bool
    secrets: list[str]
    moving: bool
    """The user has consented to a move to this very cluster."""
    marks: dict[str, str]
    """The owner ids found on live Secrets."""
    refusals: list[str]


class AnchorProvider(dynamic.ResourceProvider):
    serialize_as_secret_always = False

    def check(self, _olds: dict[str, Any], news: dict[str, Any]) -> dynamic.CheckResult:
        """Refuses here, before the state or the Kubernetes provider can change."""
        intent: Intent = news["intent"]
        owner = _olds.get("owner") or news["owner"]
        reasons = list(_breaks_with(_olds, intent)) if _olds else []
        reasons = reasons or [*intent["refusals"], *foreign_owners(intent["marks"], owner)]
        cluster: Any = intent if intent.get("server") else _olds
        stored = {
            "owner": owner,
            "server": cluster.get("server"),
            "clusterId": cluster.get("clusterId"),
            "ownProvider": intent["ownProvider"],
            "secrets": intent["secrets"],
        }
        return dynamic.CheckResult(stored, [dynamic.CheckFailure("", each) for each in reasons])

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


def identity(cluster: Mapping[str, Any]) -> str | None:
    return cluster.get("clusterId") or cluster.get("server")


def _breaks_with(stored: dict[str, Any], intent: Intent) -> Iterator[str]:
    if stored["ownProvider"] != intent["ownProvider"]:
        was = "its own" if stored["ownProvider"] else "the caller's"
        yield (
            f"this component was deployed with {was} Kubernetes provider, and changing that would "
            "replace its Secrets\n"
            "  undo the change, or hand the Secrets over: retain, remove, release, adopt "
            "(docs/operations.md)"
        )
    now = {"server": intent.get("server"), "clusterId": intent.get("clusterId")}
    by = "clusterId" if stored.get("clusterId") and now["clusterId"] else "server"
    if not now["server"] or stored.get(by) in (None, now[by]):
        return
    if not intent["moving"]:
        yield (
            f"these Secrets were deployed to {_describe(stored)}, "
            f"but the kubeconfig now points at {_describe(now)}\n"
            "  switch the context back, or, to create the Secrets there, set move_to_cluster "
            f"(moveToCluster in stack config) to {quote(identity(now) or '')}"
        )
    elif dropped := sorted(set(stored["secrets"]).difference(intent["secrets"])):
        yield (
            f"this update both moves to another cluster and removes {listing(dropped)}, "
            "which Pulumi would delete by name in the new cluster\n"
            "  move first, and remove them in a later update"
        )


def _describe(cluster: dict[str, Any]) -> str:
    name = cluster.get("clusterId")
    return f"{quote(name)} ({cluster['server']})" if name else str(cluster["server"])


def foreign_owners(marks: dict[str, str], owner: object) -> Iterator[str]:
    for secret, mark in sorted(marks.items()):
        if mark != owner:
            namespace, _, name = secret.partition("/")
            yield (
                f"the Secret {quote(secret)} belongs to another stack or component\n"
                "  if this component was renamed, restore its name, run `pulumi up`, then rename "
                "it with an alias\n"
                "  if no other stack manages the Secret any more, release it: "
                f"kubectl -n {namespace} annotate secret {name} {OWNER_ANNOTATION}-"
            )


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
