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
    ownUid: str
    """A UID that its component is known to have written. A refresh can put any into `uid`."""
    keys: list[str]
    type: str
    owner: str
    """The owner id of its component. This and `cluster` are empty for a hand-written one."""
    cluster: str


class Remembered(TypedDict, total=False):
    """What the stack's state holds. Rules about a field that is absent do not apply."""

    owner: str | None
    server: str | None
    clusterId: str | None
    secrets: list[str]
    """Those of the last run that the anchor accepted, which may have failed later."""
    retained: bool
    """Pulumi will leave `secrets` in the cluster when it drops them."""
    accepted: str | None
    """The cluster in the anchor's outputs, for when its inputs above cannot be had."""
    records: list[Record] | None
    """None when the engine did not show the state."""
    refreshed: bool
    """This run began with a refresh. `records` are from before it, and so keep missing Secrets."""
    generated: list[str]
    """The generated values of the last run that the anchor accepted."""
    stored: list[str]
    """Those that the state has under this component's present name."""
    guard: str
    """The URN of the component's delete guard."""
    identifier: str
    """The `clusterIdentifier` of the component's Kubernetes provider."""
    named: dict[str, list[str]]
    """What the last run that the anchor accepted had as `named`, by Secret."""
    shape: str
    """A digest of the key names and types of that run."""


class WantedSecret(TypedDict):
    at: str
    known: bool
    """Whether all of its keys and values are known."""
    changes: bool | None
    """Whether it differs from the state. None when that cannot be told yet."""
    rival: str
    """Another component of this program that declares it for the same cluster."""
    type: str
    keys: list[str] | None
    """None when there may be more."""
    named: list[str] | None
    """The keys that the files name. None when they take no others, as no entry has `all`."""


Use = Literal["used", "unused"]
Replacer = Literal["plugin", "engine"]
"""Who would replace Secrets that go from the caller's provider to the component's own."""
Spelling = Literal["python", "config", "package"]
"""Where the caller writes the component's arguments."""


class Wanted(TypedDict):
    """What this run is about to do."""

    server: str | None
    """None when the run cannot tell."""
    clusterId: str | None
    secrets: dict[str, WantedSecret]
    action: Literal["preview", "update", "destroy"]
    adopt: bool
    moving: bool
    """The user has consented to a move to this very cluster."""
    overwrites: bool
    """The Kubernetes plugin will write over whatever it finds."""
    retained: bool
    allowRemoval: list[str]
    spelling: Spelling
    unselected: NotRequired[list[str]]
    """The Secrets in the state that the files may still have, under tags that are not selected."""
    replacedBySwitch: NotRequired[Replacer | None]
    """Who might replace the Secrets as they leave the caller's Kubernetes provider, if anyone."""
    only: NotRequired[bool]
    """The run fetches only some manifests, and so must delete nothing."""
    generated: NotRequired[dict[str, Use]]
    """The generated values that are declared."""
    serials: NotRequired[dict[str, int]]
    """For each of them, how many values the stack knows to have been made under that name."""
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
    serials: dict[str, int]
    """The serial numbers of the generated values that it holds."""
    # The rest needs its data, which is read only where something could be lost or taken over.
    keys: list[str]
    """Without those that Kubernetes itself fills in."""
    emptied: list[str]
    """The keys that have a value here, and an empty one in the files."""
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


Patch = Literal["create", "claim", "restore", "shield"]
"""The first two adopt or move a Secret, before any is written. The others, for a deployed Secret
that is missing or has others' fields, come just before its own write."""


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
