"""Whether a run may write to a cluster, and what has to be done there first.

The anchor applies these rules in a process of its own, so their input is plain JSON without any
value, and this module loads no models. Pulumi leaves out fields that are None on the way there.
"""

from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple, TypedDict

from ..problems import Location, Problem, listing, quote
from .annotations import OWNER_ANNOTATION


class Remembered(TypedDict, total=False):
    """What the component's state holds. Rules about a field that is absent do not apply."""

    owner: str | None
    server: str | None
    clusterId: str | None
    ownProvider: bool
    secrets: list[str]
    accepted: str | None
    """The cluster that the anchor holds after its step in this run."""


class Wanted(TypedDict):
    """What this run is about to do."""

    server: str | None
    """None when the run cannot tell."""
    clusterId: str | None
    ownProvider: bool
    secrets: list[str]
    preview: bool
    adopt: bool
    moving: bool
    """The user has consented to a move to this very cluster."""
    overwrites: bool
    """The Kubernetes plugin will write over whatever it finds."""


class Sighting(TypedDict):
    """One declared Secret, compared with the cluster."""

    secret: str
    at: str
    known: bool
    """Whether all of its declared values are."""
    exists: bool
    mark: str
    """The owner id on the live Secret, or nothing."""
    sameData: bool
    differences: list[str]


class Obstacle(TypedDict):
    """Why the cluster could not be read."""

    at: str
    message: str
    hint: str


class Live(TypedDict, total=False):
    """What the cluster holds. Empty when nobody has looked."""

    secrets: list[Sighting]
    obstacle: Obstacle


Patch = Literal["create", "claim"]


class Decision(NamedTuple):
    refusals: list[str]
    warnings: list[str]
    patches: dict[str, Patch]
    """By Secret, in the order to apply them. There are none beside a refusal."""


def decide(remembered: Remembered, wanted: Wanted, live: Live) -> Decision:
    # In the wrong cluster, what is wrong with its Secrets would only distract.
    refusals = list(_breaks_with(remembered, wanted)) or [
        *_blind_spots(wanted, live),
        *_unowned(wanted, live),
        *_foreign(remembered.get("owner"), live),
    ]
    warnings = []
    if wanted["preview"] and "obstacle" in live:
        warnings.append(f"{live['obstacle']['message']}; `pulumi up` examines the live Secrets")
    return Decision(refusals, warnings, {} if refusals else dict(_patches(wanted, live)))


def identity(cluster: Mapping[str, Any]) -> str | None:
    """The name by which the user and the anchor know a cluster."""
    return cluster.get("clusterId") or cluster.get("server")


def _breaks_with(remembered: Remembered, wanted: Wanted) -> Iterator[str]:
    if remembered.get("ownProvider", wanted["ownProvider"]) != wanted["ownProvider"]:
        was = "its own" if remembered["ownProvider"] else "the caller's"
        yield (
            f"this component was deployed with {was} Kubernetes provider, and changing that would "
            "replace its Secrets\n"
            "  undo the change, or hand the Secrets over: retain, remove, release, adopt "
            "(docs/operations.md)"
        )
    if not wanted.get("server"):
        return
    if remembered.get("accepted") not in (None, identity(wanted)):
        yield (
            f"these Secrets were deployed to {remembered['accepted']}, but the kubeconfig now "
            f"points at {identity(wanted)}\n  switch the context back, or run without --target"
        )
    by = "clusterId" if remembered.get("clusterId") and wanted.get("clusterId") else "server"
    if remembered.get(by) in (None, wanted.get(by)):
        return
    if not wanted["moving"]:
        yield (
            f"these Secrets were deployed to {_describe(remembered)}, "
            f"but the kubeconfig now points at {_describe(wanted)}\n"
            "  switch the context back, or, to create the Secrets there, set move_to_cluster "
            f"(moveToCluster in stack config) to {quote(identity(wanted) or '')}"
        )
    elif dropped := sorted(set(remembered.get("secrets", ())).difference(wanted["secrets"])):
        yield (
            f"this update both moves to another cluster and removes {listing(dropped)}, "
            "which Pulumi would delete by name in the new cluster\n"
            "  move first, and remove them in a later update"
        )


def _describe(cluster: Mapping[str, Any]) -> str:
    name = cluster.get("clusterId")
    return f"{quote(name)} ({cluster['server']})" if name else str(cluster["server"])


def _blind_spots(wanted: Wanted, live: Live) -> Iterator[str]:
    """An update must not overwrite what it could not compare."""
    if wanted["preview"] or not wanted["overwrites"]:
        return
    if "obstacle" in live:
        yield _located(**live["obstacle"])
    elif "secrets" not in live:
        yield "the live Secrets could not be examined"
    for seen in live.get("secrets", ()):
        if not seen["known"]:
            message = f"the values of {quote(seen['secret'])} are not known in this update"
            yield _located(seen["at"], message, "create the resources behind its inputs first")


def _unowned(wanted: Wanted, live: Live) -> Iterator[str]:
    for seen in live.get("secrets", ()):
        if not seen["exists"] or seen["mark"]:
            continue
        secret = f"the Secret {quote(seen['secret'])}"
        if not wanted["adopt"]:
            yield _located(seen["at"], f"{secret} already exists", 'set "adopt" to take it over')
        elif seen["differences"]:
            lines = [*seen["differences"], "make them equal and adopt, then change the files"]
            message = f"{secret} cannot be adopted: it differs from the files"
            yield _located(seen["at"], message, "\n".join(lines))


def _foreign(owner: str | None, live: Live) -> Iterator[str]:
    for seen in live.get("secrets", ()):
        if owner and seen["mark"] not in ("", owner):
            namespace, _, name = seen["secret"].partition("/")
            yield (
                f"the Secret {quote(seen['secret'])} belongs to another stack or component\n"
                "  if this component was renamed, restore its name, run `pulumi up`, then rename "
                "it with an alias\n"
                "  if no other stack manages the Secret any more, release it: "
                f"kubectl -n {namespace} annotate secret {name} {OWNER_ANNOTATION}-"
            )


def _patches(wanted: Wanted, live: Live) -> Iterator[tuple[str, Patch]]:
    for seen in live.get("secrets", ()):
        if not seen["exists"]:
            if wanted["moving"]:
                yield seen["secret"], "create"
        # After a move back, a Secret of ours is stale, and Pulumi's state cannot know it.
        elif not seen["mark"] or (wanted["moving"] and not seen["sameData"]):
            yield seen["secret"], "claim"


def _located(at: str, message: str, hint: str) -> str:
    return str(Problem(Location(at), message, hint))
