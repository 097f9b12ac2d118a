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

from ..kube.kubeconfig import find_connection
from ..safety.facts import Live, Remembered, Wanted, identity
from ..safety.losses import kept_values
from ..safety.rules import decide, shape
from . import sdk
from .names import Names
from .own_resources import OwnResource

ACCEPTED: set[str] = set()
"""The owner ids whose update `check` has accepted. This process lasts for one run."""
_REFRESHED: set[str] = set()
"""The owner ids whose anchor the engine has refreshed in this run, as under `up --refresh`."""


class Intent(TypedDict):
    """What `check` judges. It stores only the cluster, a flag, and names."""

    remembered: Remembered
    """What the program found in the state. The anchor's own inputs take precedence."""
    wanted: Wanted
    live: Live
    route: tuple[str | None, str | None, str | None] | None
    """The plugin's kubeconfig, context and cluster, if its environment has a say in them."""
    receipt: str
    """The file for what only `check` knows. Nothing else tells the program that it ran."""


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
        own = _recalled(_olds)
        remembered = intent["remembered"] | own
        if remembered.get("owner") in _REFRESHED:
            remembered["refreshed"] = own["refreshed"] = True
        route = intent["route"]
        # This process is a plugin too, so it sees what the Kubernetes plugin sees.
        here = Live(pluginServer=find_connection(*route).server) if route else Live()
        preview = wanted["action"] == "preview"
        refusals = [] if preview else decide(remembered, wanted, live | here).refusals
        if not refusals:
            Path(intent["receipt"]).write_text(json.dumps([own, here]))
        if not (refusals or preview):
            ACCEPTED.add(remembered.get("owner") or "")

        cluster = wanted if wanted["server"] else remembered
        stored = {
            "owner": remembered.get("owner") or news["owner"],
            "server": cluster.get("server"),
            "clusterId": cluster.get("clusterId"),
            "secrets": list(wanted["secrets"]),
            "retained": wanted["retained"] or None,
            # A preview knows less than its update, and an update plan allows only an unknown that.
            "notes": news["notes"] if preview else _notes(remembered, wanted),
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

    def read(self, id_: str, props: dict[str, Any]) -> dynamic.ReadResult:
        _REFRESHED.add(props["owner"])
        return dynamic.ReadResult(id_, props)

    def diff(self, _id: str, _olds: dict[str, Any], _news: dict[str, Any]) -> dynamic.DiffResult:
        # An update makes the key unknown in a preview, so only a move is one. Other new inputs
        # are stored anyway.
        return dynamic.DiffResult(changes=_olds["cluster"] != identity(_news))

    def update(
        self, _id: str, _olds: dict[str, Any], _news: dict[str, Any]
    ) -> dynamic.UpdateResult:
        kept = {"owner": _olds["owner"], "key": _olds["key"]}
        return dynamic.UpdateResult({**kept, "cluster": identity(_news)})


def _notes(remembered: Remembered, wanted: Wanted) -> str:
    """Write down, as JSON, what later runs cannot find in the state."""
    before = remembered.get("named", {})
    ours = (r for r in remembered.get("records") or () if r["owner"] == remembered.get("owner"))
    deployed = {record["secret"]: record["keys"] for record in ours}
    # With "only", the files of the other manifests are not what is deployed.
    named = dict(before) if wanted.get("only") else {}
    for secret, declared in wanted["secrets"].items():
        if declared["named"] is not None:
            # This update may fail before it removes a key that has left the files.
            leaving = set(deployed.get(secret, ())).difference(declared["keys"] or ())
            named[secret] = sorted({*declared["named"], *leaving & set(before.get(secret, ()))})
    notes = Remembered(named=named, shape=shape(wanted))
    if "identifier" in remembered:
        notes["identifier"] = remembered["identifier"]
    return json.dumps(notes, sort_keys=True)


def _recalled(inputs: dict[str, Any]) -> Remembered:
    """Read the anchor's stored inputs."""
    return cast(Remembered, {**inputs, **json.loads(inputs.get("notes") or "{}")})


class Anchor(OwnResource, module="tazuna", name="Anchor"):
    owner: pulumi.Output[str]
    key: pulumi.Output[str]
    cluster: pulumi.Output[str]
    """The id or address of the cluster that `check` last accepted."""

    def __init__(
        self,
        names: Names,
        intent: pulumi.Input[str],
        parent: pulumi.Resource,
        provider: pulumi.ProviderResource | None,
        *,
        preview: bool,
    ) -> None:
        """`intent` is JSON, which the SDK passes on far faster than thousands of fields."""
        name, opts = names.child(
            pulumi.ResourceOptions(
                parent=parent,
                provider=provider,
                # So that `destroy` works without this library installed.
                retain_on_delete=True,
                additional_secret_outputs=["key"],
            )
        )
        inputs = {
            "intent": intent,
            # It becomes the owner id unless the state has one.
            "owner": sdk.unknown() if preview else secrets.token_hex(16),
            "notes": sdk.unknown() if preview else "",
            "key": None,
            "cluster": None,
        }
        super().__init__(AnchorProvider(), name, inputs, opts)
