"""The component's memory in Pulumi's state: its cluster, its owner id and its revision key.

Part of the stored format. State refers to `tazuna_pulumi.infra.anchor.AnchorProvider` by that
path, and holds the inputs that `check` returns and the outputs of `create` and `update`.
"""

import json
import secrets
from pathlib import Path
from typing import Any, TypedDict, cast

import pulumi
from pulumi import dynamic

from ..cluster.facts import Live, Remembered, Wanted, identity
from ..cluster.generated_values import kept_values
from ..cluster.kubeconfig import find_connection
from ..cluster.rules import decide
from .names import Names
from .own_resources import OwnResource

ACCEPTED: set[str] = set()
"""The owner ids whose update `check` has accepted. This process lasts for one run."""


class Intent(TypedDict):
    """What `check` judges. It stores only the cluster, two flags, and names."""

    remembered: Remembered
    """What the program found in the state. The anchor's own inputs take precedence."""
    wanted: Wanted
    live: Live
    route: tuple[str | None, str | None, str | None] | None
    """The plugin's kubeconfig, context and cluster, if its environment has a say in them."""
    receipt: str
    """The file for the answer. Nothing else tells the program that `check` ran."""


class AnchorProvider(dynamic.ResourceProvider):
    serialize_as_secret_always = False

    def check(self, _olds: dict[str, Any], news: dict[str, Any]) -> dynamic.CheckResult:
        """Refuses here, before the state or the Kubernetes provider can change.

        Unlike a failed write, a failed check also stops the deletes under --continue-on-error.
        A preview changes nothing, so there it only tells the program what it knows.
        """
        intent: Intent = json.loads(news["intent"])
        wanted, live = intent["wanted"], intent["live"]
        # Under --replace there are no old inputs.
        remembered = cast(Remembered, {**intent["remembered"], **_olds})
        route, receipt = intent["route"], Path(intent["receipt"])
        # This process is a plugin too, so it sees what the Kubernetes plugin sees.
        here = Live(pluginServer=find_connection(*route).server) if route else Live()
        refusals: list[str] = []
        if wanted["action"] == "preview":
            receipt.write_text(json.dumps([_olds, here]))
        else:
            decision = decide(remembered, wanted, live | here)
            if not (refusals := decision.refusals):
                receipt.write_text(json.dumps(decision))
                ACCEPTED.add(remembered.get("owner") or "")

        cluster = wanted if wanted["server"] else remembered
        stored = {
            "owner": remembered.get("owner") or news["owner"],
            "server": cluster.get("server"),
            "clusterId": cluster.get("clusterId"),
            "ownProvider": wanted["ownProvider"],
            "secrets": list(wanted["secrets"]),
            "retained": wanted["retained"] or None,
        }
        if generated := kept_values(remembered, wanted):
            stored["generated"] = generated
        failures = [dynamic.CheckFailure("", reason) for reason in refusals]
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


class Anchor(OwnResource, module="tazuna", name="Anchor"):
    owner: pulumi.Output[str]
    key: pulumi.Output[str]
    cluster: pulumi.Output[str]
    """The id or address of the cluster that `check` last accepted."""

    def __init__(
        self,
        names: Names,
        intent: pulumi.Input[str],
        first_owner: pulumi.Input[str],
        parent: pulumi.Resource,
        provider: pulumi.ProviderResource | None,
    ) -> None:
        """`intent` is JSON, which the SDK passes on far faster than thousands of fields.

        `first_owner` becomes the owner id unless the state has one.
        """
        name, opts = names.child(
            pulumi.ResourceOptions(
                parent=parent,
                provider=provider,
                # So that `destroy` works without this library installed.
                retain_on_delete=True,
                additional_secret_outputs=["key"],
            )
        )
        inputs = {"intent": intent, "owner": first_owner, "key": None, "cluster": None}
        super().__init__(AnchorProvider(), name, inputs, opts)
