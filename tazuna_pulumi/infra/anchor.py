"""The component's memory in Pulumi's state: its cluster, its owner id and its revision key.

Part of the stored format. State refers to `tazuna_pulumi.infra.anchor.AnchorProvider` by that
path, and holds the inputs that `check` returns and the outputs of `create` and `update`.
"""

import json
import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, TypedDict, cast

import pulumi
from pulumi import dynamic

from ..kube.kubeconfig import find_connection
from ..safety.facts import Desired, Facts, Live, Remembered, cluster_name, own_secrets
from ..safety.losses import kept_values
from ..safety.rotations import note_restores
from ..safety.rules import decide, shape
from . import sdk
from .own_resources import OwnProvider, OwnResource, Props

RouteSettings = tuple[str | None, str | None, str | None]
"""The Kubernetes plugin's kubeconfig, context and cluster."""


class Accepted(NamedTuple):
    desired: Desired
    route: RouteSettings


ACCEPTED: dict[str, Accepted] = {}
"""By owner id, the updates that `check` has accepted in this run, for the deletes that follow."""
_REFRESHED: set[str] = set()
"""The owner ids whose anchor the engine has refreshed in this run, as under `up --refresh`."""


class Intent(TypedDict):
    """What the program gives `check` to judge. The state does not keep it."""

    facts: Facts
    """What the program has observed. The anchor's own inputs take precedence over it."""
    route: RouteSettings | None
    """None if the run has no cluster."""
    receipt: str
    """The file that `check` writes its Receipt to. Nothing else tells the program that it ran."""


class Receipt(NamedTuple):
    """The facts that only `check` knows."""

    remembered: Remembered
    live: Live

    def added_to(self, facts: Facts) -> Facts:
        return Facts(facts.remembered | self.remembered, facts.desired, facts.live | self.live)


def find_refusals(facts: Facts) -> Sequence[str]:
    """Ask the rules. The anchor and the delete guard ask them here and nowhere else."""
    return decide(facts).refusals


class AnchorProvider(OwnProvider):
    def check(self, _olds: Props, news: Props) -> dynamic.CheckResult:
        """Refuse an update before the state or the Kubernetes provider can change.

        Unlike a failed write, a failed check also stops the deletes under --continue-on-error.
        A preview changes nothing, so there it only tells the program what it knows.
        """
        intent: Intent = json.loads(news["intent"])
        observed = Facts(*intent["facts"])
        # Under --replace there are no old inputs.
        recalled = {**_olds, **json.loads(_olds.get("notes") or "{}")}
        receipt = Receipt(cast(Remembered, recalled), Live())
        if (observed.remembered | receipt.remembered).get("owner") in _REFRESHED:
            receipt.remembered["refreshed"] = True
        if intent["route"]:
            # This process is a plugin too, so it sees what the Kubernetes plugin sees.
            receipt.live["pluginServer"] = find_connection(*intent["route"]).server
        facts = receipt.added_to(observed)
        remembered, desired, _ = facts
        preview = desired["operation"] == "preview"
        refusals = [] if preview else find_refusals(facts)
        if not refusals:
            Path(intent["receipt"]).write_text(json.dumps(receipt))
        if not (refusals or preview):
            route = intent["route"] or (None, None, None)
            ACCEPTED[remembered.get("owner") or ""] = Accepted(desired, route)

        cluster = desired if desired["server"] else remembered
        stored = {
            "owner": remembered.get("owner") or news["owner"],
            "server": cluster.get("server"),
            "clusterId": cluster.get("clusterId"),
            "secrets": list(desired["secrets"]),
            "retained": desired["retained"] or None,
            # A preview knows less than its update, and a plan lets only an unknown input change.
            "notes": news["notes"] if preview else _notes(remembered, desired),
        }
        if generated := kept_values(remembered, desired):
            stored["generated"] = generated
        failures = [dynamic.CheckFailure("", reason) for reason in refusals]
        return dynamic.CheckResult(stored, failures)

    def create(self, props: Props) -> dynamic.CreateResult:
        outputs = {
            "owner": props["owner"],
            "key": secrets.token_hex(32),
            "cluster": cluster_name(props),
        }
        return dynamic.CreateResult(props["owner"], outputs)

    def read(self, id_: str, props: Props) -> dynamic.ReadResult:
        _REFRESHED.add(props["owner"])
        return dynamic.ReadResult(id_, props)

    def diff(self, _id: str, _olds: Props, _news: Props) -> dynamic.DiffResult:
        # An update makes the key unknown in a preview, so only a move is one. Other new inputs
        # are stored anyway.
        return dynamic.DiffResult(changes=_olds["cluster"] != cluster_name(_news))

    def update(self, _id: str, _olds: Props, _news: Props) -> dynamic.UpdateResult:
        kept = {"owner": _olds["owner"], "key": _olds["key"]}
        return dynamic.UpdateResult({**kept, "cluster": cluster_name(_news)})


def _notes(remembered: Remembered, desired: Desired) -> str:
    """Write down, as JSON, what later runs cannot find in the state."""
    before = remembered.get("named", {})
    deployed = {secret: each["keys"] for secret, each in own_secrets(remembered).items()}
    # With "only", the files of the other manifests are not what is deployed.
    named = dict(before) if desired.get("only") else {}
    for secret, summary in desired["secrets"].items():
        if summary["named"] is not None:
            # This update may fail before it removes a key that has left the files.
            leaving = set(deployed.get(secret, ())).difference(summary["keys"] or ())
            named[secret] = sorted({*summary["named"], *leaving & set(before.get(secret, ()))})
    notes = Remembered(named=named, shape=shape(desired))
    if "identifier" in remembered:
        notes["identifier"] = remembered["identifier"]
    if restores := note_restores(remembered, desired):
        notes["withoutRestore"] = restores
    return json.dumps(notes, sort_keys=True)


class Anchor(OwnResource, module="tazuna", name="Anchor"):
    owner: pulumi.Output[str]
    key: pulumi.Output[str]
    cluster: pulumi.Output[str]
    """The id or address of the cluster that `check` last accepted."""

    def __init__(
        self, name: str, intent: pulumi.Input[str], opts: pulumi.ResourceOptions, *, preview: bool
    ) -> None:
        # Retaining it lets `destroy` work without this library installed.
        own = pulumi.ResourceOptions(retain_on_delete=True, additional_secret_outputs=["key"])
        inputs = {
            # It is JSON, which the SDK passes on far faster than thousands of fields. It may hold
            # a kubeconfig's credentials.
            "intent": pulumi.Output.secret(intent),
            # It becomes the owner id unless the state has one.
            "owner": sdk.unknown() if preview else secrets.token_hex(16),
            "notes": sdk.unknown() if preview else "",
            "key": None,
            "cluster": None,
        }
        super().__init__(AnchorProvider(), name, inputs, pulumi.ResourceOptions.merge(opts, own))
