"""Whether a run may write to a cluster and delete from it, and what has to be done there first.

This does no I/O and loads no models, because the anchor applies it in a process of its own.
The rules about the run as a whole are here, those about one Secret in `ownership`, and
those about what needs consent in `losses`.
"""

import hashlib
import json
from collections.abc import Iterator, Mapping
from typing import Any

from ..core.problems import count, listing, quote
from .facts import Decision, Live, Patch, Remembered, Wanted, identity
from .losses import find_losses, is_allowed, kept_values, lost_values, refusal
from .ownership import Ownership, located

_MAX_REFUSALS = 20


def decide(remembered: Remembered, wanted: Wanted, live: Live) -> Decision:
    secrets = Ownership(remembered, wanted, live)
    # In the wrong cluster, what is wrong with its Secrets would only distract.
    if wrong := list(_wrong_cluster(remembered, wanted, live, secrets)):
        return Decision(wrong, [], [], {}, overwrite=False)

    refusals = [*secrets.refusals, *_removals_under_only(remembered, wanted, secrets)]
    # Nor does it help to ask for consent to what is refused anyway.
    losses = [] if refusals else list(find_losses(remembered, wanted, live, secrets))
    if unasked := [loss for loss in losses if not is_allowed(loss, wanted)]:
        refusals.append(refusal(unasked, wanted))
    warnings = list(secrets.warnings())
    update = wanted["action"] != "preview"
    if update:
        refusals += _blind_spots(remembered, wanted, live, secrets)
    elif "obstacle" in live:
        warnings.append(f"{live['obstacle']['message']}; `pulumi up` examines the live Secrets")
    # A run on a part of the stack may not touch those namespaces at all.
    whole = update and "unchecked" not in live
    (refusals if whole else warnings).extend(_barriers(wanted, live, secrets))

    if refusals:
        more = len(refusals) - _MAX_REFUSALS
        shown = refusals[:_MAX_REFUSALS] + [f"and {count(more, 'more refusal')}"] * (more > 0)
        return Decision(shown, warnings, [], {}, overwrite=False)
    notices = []
    if losses:
        names = dict.fromkeys(loss.name for loss in losses)
        notices.append(f"as allowed, this removes {listing(names)}")
    kept = kept_values(remembered, wanted)
    if "unchecked" in live:
        part = _for_a_part(wanted, secrets.patches, warnings)
        return part._replace(notices=notices, generated=kept)
    if secrets.adopted:
        number = count(len(secrets.adopted), "existing Secret")
        tracked = all(secret in secrets.ours for secret in secrets.adopted)
        shown_as = "" if tracked else '; Pulumi shows that as "create"'
        notices.append(f"adopt takes over {number} ({listing(secrets.adopted)}){shown_as}")
    if missing := [secret for secret, patch in secrets.patches.items() if patch == "restore"]:
        notices.append(f"missing from the cluster, and so created again: {listing(missing)}")
    return Decision([], warnings, notices, secrets.patches, wanted["overwrites"], kept)


def shape(wanted: Wanted) -> str:
    """Digest the Secrets' names, types and key names, none of which is secret."""
    parts = {secret: [each["type"], each["keys"]] for secret, each in wanted["secrets"].items()}
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def is_routine(anchors: Remembered, wanted: Wanted, live: Live) -> bool:
    """Whether a preview can be decided from the anchor's inputs, without the state's records."""
    owner, seen = anchors.get("owner"), live.get("secrets", {}).values()
    return (
        anchors.get("shape") == shape(wanted)
        and not wanted.get("only")
        # Only the records tell whether this stack also writes a Secret that it reads.
        and not wanted.get("reads")
        and not (wanted.get("generated") or anchors.get("generated"))
        and all(each["known"] for each in wanted["secrets"].values())
        and all(each and each.get("mark") == owner and not each.get("emptied") for each in seen)
    )


def _wrong_cluster(
    remembered: Remembered, wanted: Wanted, live: Live, secrets: Ownership
) -> Iterator[str]:
    if wanted.get("replacedBySwitch") == "engine":
        yield (
            "these Secrets were deployed with the caller's Kubernetes provider, and this Pulumi "
            "CLI could replace them when the component's own takes over\n"
            "  run this one `pulumi up` with Pulumi 3.182 or newer, or take each Secret out of the "
            'state with `pulumi state delete <its URN>`, and run `pulumi up` with "adopt"'
        )
    if wanted.get("replacedBySwitch") == "plugin":
        yield (
            "these Secrets were deployed with the caller's Kubernetes provider, and this update "
            "both takes them over from it and changes or removes it, which could replace them\n"
            "  first run `pulumi up` with that provider passed as it was, and then change it"
        )
    if not wanted["server"]:
        return
    yield from _other_environment(wanted, live, secrets)
    if not (before := _left_behind(remembered, wanted)):
        yield from _unrecognised(remembered, wanted, live, secrets)
        return
    points = f"these Secrets were deployed to {before}, but the kubeconfig now points at "
    points += _describe(wanted)
    if wanted["action"] == "destroy":
        yield f"{points}\n  make the context point there again"
    elif "unchecked" in live:
        yield f"{points}\n  switch the context back, or run `pulumi up` without --target"
    elif not wanted["moving"]:
        yield (
            f"{points}\n  switch the context back, or, to create the Secrets there, set "
            f"move_to_cluster (moveToCluster in stack config) to {quote(identity(wanted) or '')}"
        )
    elif secrets.dropped:
        yield (
            f"this update both moves to another cluster and removes {listing(secrets.dropped)}, "
            "which Pulumi would delete by name in the new cluster\n"
            "  move first, and remove them in a later update"
        )


def _other_environment(wanted: Wanted, live: Live, secrets: Ownership) -> Iterator[str]:
    fix = 'pass the kubeconfig\'s absolute path or text to the component, as "kubeconfig"'
    if (theirs := live.get("pluginServer", wanted["server"])) != wanted["server"]:
        yield (
            f"the program's kubeconfig points at {wanted['server']}, but that of the Kubernetes "
            f"plugin at {theirs or 'no cluster'}\n"
            "  the plugin sees KUBECONFIG as the Pulumi CLI got it, an inline program's env_vars "
            f"included\n  {fix}"
        )
    elif live.get("unchecked") == "partial and inline" and (
        secrets.dropped or any(each["changes"] is not False for each in wanted["secrets"].values())
    ):
        yield (
            "in a run on a part of the stack, an inline program cannot verify that the Kubernetes "
            f"plugin sees the same kubeconfig\n  run without targets, or {fix}"
        )


def _unrecognised(
    remembered: Remembered, wanted: Wanted, live: Live, secrets: Ownership
) -> Iterator[str]:
    """Under a `cluster_id`, only our Secrets can tell a new tunnel from another cluster."""
    seen = live.get("secrets", {})
    moved = remembered.get("server") not in (None, wanted["server"])
    if not moved or wanted["moving"] or wanted["action"] == "destroy":
        return
    if secrets.ours and all(secret in seen and not seen[secret] for secret in secrets.ours):
        yield (
            f"{_describe(wanted)} has a new address, and none of this component's Secrets\n"
            "  check where the context points; to create the Secrets there, set "
            f"move_to_cluster (moveToCluster in stack config) to {quote(identity(wanted) or '')}"
        )


def _left_behind(remembered: Remembered, wanted: Wanted) -> str | None:
    """The cluster that the Secrets are in, if it is not the wanted one."""
    if not remembered.get("server"):
        accepted = remembered.get("accepted")
        return None if accepted in (wanted["clusterId"], wanted["server"]) else accepted
    by = "clusterId" if remembered.get("clusterId") and wanted["clusterId"] else "server"
    return None if remembered.get(by) == wanted.get(by) else _describe(remembered)


def _describe(cluster: Mapping[str, Any]) -> str:
    name = cluster.get("clusterId")
    return f"{quote(name)} ({cluster['server']})" if name else str(cluster["server"])


def _removals_under_only(
    remembered: Remembered, wanted: Wanted, secrets: Ownership
) -> Iterator[str]:
    losses = {"Secrets": secrets.dropped, "generated values": lost_values(remembered, wanted)}
    for kind, names in losses.items():
        if names and wanted.get("only"):
            yield (
                f'with "only", nothing is deleted, but the files no longer have the {kind} '
                f'{listing(names)}\n  restore them, or run without "only"'
            )


def _blind_spots(
    remembered: Remembered, wanted: Wanted, live: Live, secrets: Ownership
) -> Iterator[str]:
    """Nothing is written or deleted that could not be examined."""
    if obstacle := live.get("obstacle"):
        yield f"the live Secrets could not be examined: {obstacle['message']}\n  {obstacle['hint']}"
    if remembered.get("records") is None:
        yield (
            "the stack's state could not be read, so nothing tells what Pulumi would overwrite or "
            "delete\n  older CLIs hide it under PULUMI_SKIP_CHECKPOINTS: unset that; otherwise "
            "check the connection to the backend"
        )
    touched = [s for s, each in wanted["secrets"].items() if each["changes"] is not False]
    unread = [s for s in (*touched, *secrets.deleted) if live.get("forbidden", {}).get(s) == "get"]
    # In a whole run, that is among the barriers.
    if unread and "unchecked" in live:
        yield _forbidden("get", unread)
    for secret, declared in wanted["secrets"].items():
        if wanted["overwrites"] and not declared["known"]:
            message = f"the values of {quote(secret)} are not known in this update"
            yield located(declared["at"], message, "create the resources behind its inputs first")


def _barriers(wanted: Wanted, live: Live, secrets: Ownership) -> Iterator[str]:
    """What would make the plugin fail at some Secrets, after it has written others."""
    for namespace in live.get("missingNamespaces", ()):
        yield (
            f"the namespace {quote(namespace)} does not exist\n"
            "  create it, or have this program create it; if that takes over a minute, put it "
            "into the component's depends_on"
        )
    by_verb: dict[str, list[str]] = {}
    for secret, verb in live.get("forbidden", {}).items():
        if secret in wanted["secrets"] or secret in secrets.deleted:
            by_verb.setdefault(verb, []).append(secret)
    for verb, names in by_verb.items():
        yield _forbidden(verb, names)


def _forbidden(verb: str, secrets: list[str]) -> str:
    return (
        f"this user is forbidden to {verb} the Secrets {listing(secrets)}\n"
        "  bind a Role that allows it in their namespaces (docs/security.md)"
    )


def _for_a_part(wanted: Wanted, patches: Mapping[str, Patch], warnings: list[str]) -> Decision:
    """Such a run may be a refresh, which must not write, or an update of these very Secrets."""
    for kind, verb in (("claim", "adopts"), ("restore", "creates the missing")):
        if waiting := [secret for secret, patch in patches.items() if patch == kind]:
            warnings.append(f"only `pulumi up` without --target {verb} {listing(waiting)}")
    shields: dict[str, Patch] = {
        secret: patch
        for secret, patch in patches.items()
        if patch == "shield" and wanted["secrets"][secret]["changes"] is not False
    }
    overwrite = wanted["overwrites"] and {"create", "claim"}.isdisjoint(patches.values())
    return Decision([], warnings, [], shields, overwrite)
