"""What the rules are told, and what they answer.

The facts travel to the anchor's process as JSON, so they are plain data and hold no value. A Secret
is named by its id, "<namespace>/<name>".
"""

from collections.abc import Mapping, Sequence
from enum import Enum
from types import MappingProxyType
from typing import Any, Literal, NamedTuple, NotRequired, TypedDict

from ..core.arguments import Spelling
from ..core.problems import quote


class StoredSecret(TypedDict):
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
    merge: NotRequired[bool]
    """The stack has only `keys`, in someone else's Secret."""


class Remembered(TypedDict, total=False):
    """What the stack's state holds. Rules about a field that is absent do not apply."""

    # The anchor stores these for the last run that it accepted, which may have failed later.
    owner: str | None
    server: str | None
    clusterId: str | None
    secrets: list[str]
    retained: bool
    """Pulumi will leave `secrets` in the cluster when it drops them."""
    generated: list[str]
    """The names of the generated values."""
    named: dict[str, list[str]]
    """The keys that the files named, by Secret."""
    shape: str
    """A digest of the Secrets' key names and types."""
    identifier: str
    """The `clusterIdentifier` of the component's Kubernetes provider."""
    withoutRestore: dict[str, str | None]
    """By generated value, its rotation in the last run if the files had no `restore`, else None.

    Only values that were restored are listed, and those whose previous rotation is unknown.
    """

    # These come from the rest of the state.
    acceptedCluster: str | None
    """The cluster in the anchor's outputs, for when the fields above cannot be had."""
    storedSecrets: list[StoredSecret] | None
    """All Secrets of the stack. None when the engine did not show the state."""
    storedValues: list[str]
    """The generated values that the state has under this component's present name."""
    refreshed: bool
    """This run began with a refresh. `storedSecrets` is from before, and has missing Secrets."""


class DesiredSummary(TypedDict):
    """A desired Secret without its values."""

    at: str
    """Where the files declare it."""
    known: bool
    """Whether all of its keys and values are known."""
    changes: bool | None
    """Whether it differs from the state. None when that cannot be told yet."""
    rival: str
    """Another component of this program that declares it for the same cluster."""
    type: str
    keys: list[str] | None
    """None when there may be more keys."""
    named: list[str] | None
    """The keys that the files name. None when they take no others, as no entry has `all`."""
    merge: NotRequired[bool]
    """Only the keys are to be ours."""
    selected: NotRequired[bool]
    """A selector has chosen its namespace."""


class Rotation(TypedDict):
    """The `rotation` of a generated value that the stack has, in the files and in the state."""

    at: str
    wanted: str
    restore: bool
    # The rest is from the state.
    present: str
    previous: str | None
    """None before the first rotation, and where an adoption or an early release did not note it."""
    hasPrevious: bool
    """The stack has a previous value."""
    hadBefore: bool
    """The stack has had the wanted rotation."""
    restored: bool
    """The last change of the rotation came with `restore`."""


Use = Literal["used", "unused"]
Replacer = Literal["plugin", "engine"]
"""Who would replace Secrets that go from the caller's provider to the component's own."""


class Desired(TypedDict):
    """What this run is about to do."""

    server: str | None
    """The cluster's address. None when the run cannot tell."""
    clusterId: str | None
    secrets: dict[str, DesiredSummary]
    operation: Literal["preview", "update", "destroy"]
    adopt: bool
    moving: bool
    """The user has consented to a move to this very cluster."""
    overwrites: bool
    """The Kubernetes plugin will write over whatever it finds."""
    retained: bool
    allowRemoval: list[str]
    spelling: Spelling
    handOver: NotRequired[list[str]]
    """The names and patterns of the Secrets to let go of."""
    leftOut: NotRequired[list[str]]
    """The Secrets of the files that those match, and that are therefore not among `secrets`."""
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
    rotations: NotRequired[dict[str, Rotation]]
    """For those of them that the state has, and that this run may rotate."""
    reads: NotRequired[dict[str, str]]
    """The UIDs of the Secrets that providers have read, and where the files name them."""
    selectors: NotRequired[list[str]]
    """The names of the Secrets whose namespaces a selector chooses."""
    deletedNamespaces: NotRequired[list[str]]
    """Those in the state that the selectors' list of namespaces lacks, or shows as going."""


class MergeMark(TypedDict):
    """What one component has merged into a Secret."""

    keys: list[str]
    generated: dict[str, int]
    """The serial numbers of the generated values in those keys."""


class LiveSecret(TypedDict, total=False):
    """One Secret in the cluster, without its values. What is empty or false may be left out."""

    uid: str
    mark: str | None
    """The owner id that it carries."""
    owners: list[str]
    """Its ownerReferences, as "<kind>/<name>"."""
    deleting: bool
    foreignFieldsAtRisk: bool
    """The plugin's next update would remove fields that someone else added."""
    serials: dict[str, int]
    """The serial numbers of the generated values that it holds."""
    merged: dict[str, MergeMark]
    """By owner id."""
    # The rest needs its data, which is read only where something could be lost or taken over.
    keys: list[str]
    """Its keys, without those that Kubernetes itself fills in."""
    emptied: list[str]
    """The keys that have a value here, and an empty one in the files."""
    sameData: bool
    differences: list[str]
    extraKeys: list[str]
    extraMetadata: list[str]
    # Only a Secret to merge into has these.
    immutable: bool
    written: list[str]
    """The keys that the Kubernetes plugin has written, for the stack in `mark`."""
    differing: list[str]
    """The keys that are known to have another value in the files."""
    edited: list[str]
    """The keys in the state that are missing here, or have another value."""


class Obstacle(TypedDict):
    """Why the cluster could not be read."""

    message: str
    hint: str


class Need(TypedDict):
    """A place where a workload names a Secret, and not as optional."""

    secret: str
    workload: str
    """As "<kind>/<name>"."""
    keys: list[str]
    """The keys that it names there."""
    inThisStack: bool


class Live(TypedDict, total=False):
    """What the cluster holds. It is empty when nobody has looked."""

    secrets: dict[str, LiveSecret | None]
    """None stands for a Secret that does not exist."""
    forbidden: dict[str, str]
    """By Secret, the verb that this user may not do."""
    missingNamespaces: list[str]
    missingSecrets: list[str]
    """The Secrets to merge into that do not exist, or are being deleted."""
    needs: list[Need]
    """Only those of the Secrets that are dropped or lose keys."""
    restartsForbidden: list[str]
    """What this user may not do and the restarts need, such as 'list deployments in "shop"'."""
    obstacle: Obstacle
    pluginServer: str | None
    """Where the kubeconfig leads in the plugins' environment, which need not be the program's."""
    anchorSkipped: bool
    """The engine skipped the anchor's check, as under --target, in a refresh and in a destroy."""
    pluginServerUnverified: bool
    """The plugins may see another kubeconfig than the program, and the anchor could not look."""


class Facts(NamedTuple):
    remembered: Remembered
    desired: Desired
    live: Live


class Action(Enum):
    """A write that this library makes itself, before the Kubernetes plugin writes the Secret."""

    CREATE = "create"
    """Create a Secret for a plugin that overwrites, so that a stranger's cannot slip in."""
    TAKE_OVER = "take over"
    """Mark an existing Secret as ours, and take its fields from their old managers."""
    RESTORE = "restore"
    """Create a deployed Secret again that someone has deleted."""
    KEEP_FOREIGN_FIELDS = "keep foreign fields"
    """Put what others added with kubectl out of the plugin's reach."""
    UNMARK = "unmark"
    """Take our owner mark off a Secret that is handed over."""


CLAIMS = (Action.CREATE, Action.TAKE_OVER)
"""The actions that adopt or move a Secret. A run does these before the plugin writes any."""


class Decision(NamedTuple):
    refusals: Sequence[str] = ()
    warnings: Sequence[str] = ()
    notices: Sequence[str] = ()
    actions: Mapping[str, Action] = MappingProxyType({})
    """By Secret, in the order to do them. There are none beside a refusal."""
    overwrites: bool = False
    """The plugin may write over what it finds, as `actions` leave only Secrets of ours."""
    generated: Sequence[str] = ()
    """The generated values that the state is to hold."""
    deleted: Sequence[str] = ()
    """The Secrets that Pulumi will delete from the cluster."""
    forgotten: Mapping[str, str] = MappingProxyType({})
    """The URN of each Secret that is to leave the state and stay in its cluster."""
    reclaimed: Mapping[str, list[str]] = MappingProxyType({})
    """By Secret, the merged keys that are to be written over whatever is there."""


def cluster_name(cluster: Mapping[str, Any]) -> str | None:
    """Return the name by which the user and the anchor know a cluster."""
    return cluster.get("clusterId") or cluster.get("server")


def former_cluster(remembered: Remembered, desired: Desired) -> str | None:
    """Describe the cluster that the Secrets are in, if it is not the desired one."""
    if not remembered.get("server"):
        accepted = remembered.get("acceptedCluster")
        return None if accepted in (desired["clusterId"], desired["server"]) else accepted
    by = "clusterId" if remembered.get("clusterId") and desired["clusterId"] else "server"
    return None if remembered.get(by) == desired.get(by) else describe_cluster(remembered)


def describe_cluster(cluster: Mapping[str, Any]) -> str:
    name = cluster.get("clusterId")
    return f"{quote(name)} ({cluster['server']})" if name else str(cluster["server"])


def own_secrets(remembered: Remembered) -> dict[str, StoredSecret]:
    """Pick this component's Secrets from those of the stack's state."""
    stored = remembered.get("storedSecrets") or ()
    return {each["secret"]: each for each in stored if each["owner"] == remembered.get("owner")}
