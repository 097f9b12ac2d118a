"""What the rules are told, and what they answer.

It travels to the anchor's process as JSON, so it is plain data and holds no value. A Secret is
named by its id, "<namespace>/<name>".
"""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple, NotRequired, TypedDict


class Record(TypedDict):
    """A Secret in the stack's state, whether this component's, another's or hand-written."""

    secret: str
    urn: str
    uid: str
    keys: list[str]
    owner: str
    """The owner id of its component. This and `cluster` are empty for a hand-written one."""
    cluster: str


class Remembered(TypedDict, total=False):
    """What the stack's state holds. Rules about a field that is absent do not apply."""

    owner: str | None
    server: str | None
    clusterId: str | None
    ownProvider: bool
    secrets: list[str]
    """Those of the last run that the anchor accepted, which may have failed later."""
    retained: bool
    """Pulumi will leave `secrets` in the cluster when it drops them."""
    accepted: str | None
    """The cluster in the anchor's outputs, for when its inputs above cannot be had."""
    records: list[Record] | None
    """None when the engine did not show the state."""
    generated: list[str]
    """The generated values of the last run that the anchor accepted."""
    stored: list[str]
    """Those that the state has under this component's present name."""


class WantedSecret(TypedDict):
    at: str
    known: bool
    """Whether all of its keys and values are known."""
    changes: bool | None
    """Whether it differs from the state. None when that cannot be told yet."""
    rival: str
    """Another component of this program that declares it for the same cluster."""


Use = Literal["used", "unused"]


class Wanted(TypedDict):
    """What this run is about to do."""

    server: str | None
    """None when the run cannot tell."""
    clusterId: str | None
    ownProvider: bool
    secrets: dict[str, WantedSecret]
    action: Literal["preview", "update", "destroy"]
    adopt: bool
    moving: bool
    """The user has consented to a move to this very cluster."""
    overwrites: bool
    """The Kubernetes plugin will write over whatever it finds."""
    guarded: bool
    retained: bool
    only: NotRequired[bool]
    """The run fetches only some manifests, and so must delete nothing."""
    generated: NotRequired[dict[str, Use]]
    """The generated values that are declared."""
    reads: NotRequired[dict[str, str]]
    """The UIDs of the Secrets that providers have read, and where the files name them."""


class Sighting(TypedDict, total=False):
    """One live Secret. What is empty or false may be left out."""

    uid: str
    mark: str | None
    """The owner id that it carries."""
    owners: list[str]
    """Its ownerReferences, as "<kind>/<name>"."""
    deleting: bool
    exposed: bool
    """The plugin's next update would remove fields that someone else added."""
    # The rest is there only after a comparison with the files, for adoption and moves.
    sameData: bool
    differences: list[str]
    extraKeys: list[str]
    extraMetadata: list[str]


class Obstacle(TypedDict):
    """Why the cluster could not be read."""

    message: str
    hint: str


class Live(TypedDict, total=False):
    """What the cluster holds. Empty when nobody has looked."""

    secrets: dict[str, Sighting | None]
    """None for one that does not exist."""
    forbidden: dict[str, str]
    """By Secret, the verb that this user may not do."""
    missingNamespaces: list[str]
    obstacle: Obstacle
    pluginServer: str | None
    """Where the kubeconfig leads in the plugins' environment, which need not be the program's."""
    unchecked: Literal["partial", "partial and inline"]
    """The engine skipped the anchor's check: a run with --target, a refresh or a destroy.
    "Inline" says that the plugins may see another kubeconfig, and nobody could verify it."""


Patch = Literal["create", "claim", "shield"]


class Decision(NamedTuple):
    refusals: list[str]
    warnings: list[str]
    notices: list[str]
    patches: dict[str, Patch]
    """By Secret, in the order to apply them. There are none beside a refusal."""
    overwrite: bool
    """The plugin may write over what it finds, as `patches` leave only Secrets of ours."""
    generated: Sequence[str] = ()
    """The generated values that the state is to hold."""


def identity(cluster: Mapping[str, Any]) -> str | None:
    """The name by which the user and the anchor know a cluster."""
    return cluster.get("clusterId") or cluster.get("server")
