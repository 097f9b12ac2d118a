"""Decides whether a run may write to a cluster and delete from it, and what to do there first.

This does no I/O and loads no models, because the anchor asks it in a process of its own. The rules
about the run as a whole are here, those about one Secret in `ownership`, those about merged keys in
`merging`, those about going back to a generated value in `rotations`, those about letting go of a
Secret in `hand_over`, and those about what needs consent in `losses`.
"""

import hashlib
import json
from collections.abc import Iterator, Mapping

from ..core.arguments import spell
from ..core.problems import listing, quote, shortened
from .facts import (
    CLAIMS,
    Action,
    Decision,
    Desired,
    Facts,
    cluster_name,
    describe_cluster,
    former_cluster,
)
from .hand_over import HandOver
from .losses import find_losses, is_allowed, kept_values, lost_values, refuse_losses, still_named
from .merging import Merges
from .ownership import Ownership, located
from .rotations import describe_restores, refuse_rotations


def decide(facts: Facts) -> Decision:
    remembered, desired, live = facts
    ownership = Ownership(facts)
    # In the wrong cluster, what is wrong with its Secrets would only distract.
    if wrong_cluster := [*_risky_switch(desired), *_wrong_cluster(facts, ownership)]:
        return Decision(wrong_cluster)

    merges, hand_over = Merges(facts, ownership), HandOver(facts, ownership)
    refusals = [*ownership.refusals, *merges.refusals, *_removals_under_only(facts, ownership)]
    refusals += hand_over.refusals()
    # Nor does it help to ask for consent to what is refused anyway.
    losses = [] if refusals else [*find_losses(facts, ownership), *merges.losses]
    if without_consent := [loss for loss in losses if not is_allowed(loss.name, desired)]:
        refusals.append(refuse_losses(without_consent, desired))
    refusals += refuse_rotations(facts)
    warnings = [
        *ownership.warnings(),
        *hand_over.warnings(),
        *_named_in_this_stack(facts, ownership),
    ]
    preview, anchor_skipped = desired["operation"] == "preview", live.get("anchorSkipped")
    if not preview:
        refusals += _unexamined(facts, ownership)
    elif "obstacle" in live:
        warnings.append(f"{live['obstacle']['message']}; `pulumi up` examines the live Secrets")
    if preview or anchor_skipped:
        # A run on a part of the stack may not touch those namespaces at all.
        warnings += _certain_failures(facts, ownership)
    else:
        refusals += _certain_failures(facts, ownership)
    if refusals:
        return Decision(shortened(refusals, "refusal"), warnings)

    notices = list(describe_restores(desired))
    if names := dict.fromkeys(loss.name for loss in losses if loss not in merges.losses):
        notices.append(f"as allowed, this removes {listing(names)}")
    actions, overwrites = ownership.actions | hand_over.actions, desired["overwrites"]
    if anchor_skipped:
        warnings += _left_to_a_whole_run(actions)
        overwrites = overwrites and not any(action in CLAIMS for action in actions.values())
        actions = _safe_in_a_partial_run(actions, desired)
    else:
        notices += [
            *ownership.notices(),
            *hand_over.notices(),
            *merges.notices(),
            *_selected_namespaces(facts, ownership),
        ]
    generated = kept_values(remembered, desired)
    return Decision(
        refusals=[],
        warnings=warnings,
        notices=notices,
        actions=actions,
        overwrites=overwrites,
        generated=generated,
        deleted=[secret for secret in ownership.deleted if not ownership.ours[secret].get("merge")],
        forgotten=ownership.forgotten,
        reclaimed=merges.reclaimed,
    )


def shape(desired: Desired) -> str:
    """Digest the Secrets' names, types and key names, none of which is secret."""
    parts = {secret: [each["type"], each["keys"]] for secret, each in desired["secrets"].items()}
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def is_routine(facts: Facts) -> bool:
    """Tell whether a preview can be decided from what the anchor remembers, without the state."""
    remembered, desired, live = facts
    owner, found = remembered.get("owner"), live.get("secrets", {}).values()
    return (
        remembered.get("shape") == shape(desired)
        and not (desired.get("only") or desired.get("handOver"))
        # Only the state tells whether this stack also writes a Secret that it reads.
        and not desired.get("reads")
        and not (desired.get("generated") or remembered.get("generated"))
        and all(each["known"] and not each.get("merge") for each in desired["secrets"].values())
        and all(each and each.get("mark") == owner and not each.get("emptied") for each in found)
    )


def is_worth_waiting(facts: Facts) -> bool:
    """Tell whether the run may go on if the missing namespaces and Secrets appear."""
    # Without its own anchor in the state, the program cannot judge the owner marks.
    if "owner" not in facts.remembered:
        return True
    live = facts.live | {"missingNamespaces": [], "missingSecrets": []}
    return not decide(facts._replace(live=live)).refusals


def _risky_switch(desired: Desired) -> Iterator[str]:
    if desired.get("replacedBySwitch") == "engine":
        yield (
            "these Secrets were deployed with the caller's Kubernetes provider, and this Pulumi "
            "CLI could replace them when the component's own takes over\n"
            "  run this one `pulumi up` with Pulumi 3.182 or newer, or take each Secret out of the "
            'state with `pulumi state delete <its URN>`, and run `pulumi up` with "adopt"'
        )
    if desired.get("replacedBySwitch") == "plugin":
        yield (
            "these Secrets were deployed with the caller's Kubernetes provider, and this update "
            "both takes them over from it and changes or removes it, which could replace them\n"
            "  first run `pulumi up` with that provider passed as it was, and then change it"
        )


def _wrong_cluster(facts: Facts, ownership: Ownership) -> Iterator[str]:
    remembered, desired, live = facts
    if not desired["server"]:
        return
    yield from _plugin_sees_another(facts, ownership)
    if not (before := former_cluster(remembered, desired)):
        yield from _empty_behind_a_new_address(facts, ownership)
        return
    points = f"these Secrets were deployed to {before}, but the kubeconfig now points at "
    points += describe_cluster(desired)
    if desired["operation"] == "destroy":
        yield f"{points}\n  make the context point there again"
    elif live.get("anchorSkipped"):
        yield f"{points}\n  switch the context back, or run `pulumi up` without --target"
    elif not desired["moving"]:
        yield f"{points}\n  switch the context back, or, {_consent_to_move(desired)}"
    elif ownership.dropped:
        yield (
            f"this update both moves to another cluster and removes {listing(ownership.dropped)}, "
            "which Pulumi would delete by name in the new cluster\n"
            "  move first, and remove them in a later update"
        )


def _plugin_sees_another(facts: Facts, ownership: Ownership) -> Iterator[str]:
    _, desired, live = facts
    fix = 'pass the kubeconfig\'s absolute path or text to the component, as "kubeconfig"'
    if (theirs := live.get("pluginServer", desired["server"])) != desired["server"]:
        yield (
            f"the program's kubeconfig points at {desired['server']}, but that of the Kubernetes "
            f"plugin at {theirs or 'no cluster'}\n"
            "  the plugin sees KUBECONFIG as the Pulumi CLI got it, an inline program's "
            f"{spell('env_vars', desired['spelling'])} included\n  {fix}"
        )
    elif live.get("pluginServerUnverified") and (
        ownership.dropped
        or any(each["changes"] is not False for each in desired["secrets"].values())
    ):
        yield (
            "in a run on a part of the stack, an inline program cannot verify that the Kubernetes "
            f"plugin sees the same kubeconfig\n  run without targets, or {fix}"
        )


def _empty_behind_a_new_address(facts: Facts, ownership: Ownership) -> Iterator[str]:
    """Refuse a cluster that has the id of ours, but neither its address nor our Secrets."""
    remembered, desired, live = facts
    found = live.get("secrets", {})
    moved = remembered.get("server") not in (None, desired["server"])
    if not moved or desired["moving"] or desired["operation"] == "destroy":
        return
    if ownership.ours and all(secret in found and not found[secret] for secret in ownership.ours):
        cluster = describe_cluster(desired)
        yield (
            f"{cluster} has a new address, and none of this component's Secrets\n"
            f"  check where the context points; {_consent_to_move(desired)}"
        )


def _consent_to_move(desired: Desired) -> str:
    argument = spell("move_to_cluster", desired["spelling"])
    return f"to create the Secrets there, set {argument} to {quote(cluster_name(desired) or '')}"


def _removals_under_only(facts: Facts, ownership: Ownership) -> Iterator[str]:
    remembered, desired, _ = facts
    losses = {"Secrets": ownership.dropped, "generated values": lost_values(remembered, desired)}
    for kind, names in losses.items():
        if names and desired.get("only"):
            yield (
                f'with "only", nothing is deleted, but the files no longer have the {kind} '
                f'{listing(names)}\n  restore them, or run without "only"'
            )


def _selected_namespaces(facts: Facts, ownership: Ownership) -> Iterator[str]:
    """Name the namespaces that have joined or left a selector since the last update."""
    secrets = facts.desired["secrets"].items()
    joined = [s for s, each in secrets if each.get("selected") and s not in ownership.ours]
    for verb, changed in (("joined", joined), ("left", ownership.left)):
        by_name: dict[str, list[str]] = {}
        for namespace, _, name in (secret.partition("/") for secret in changed):
            by_name.setdefault(name, []).append(namespace)
        for name, namespaces in by_name.items():
            yield f"namespaces that {verb} the selector of {quote(name)}: {listing(namespaces)}"


def _named_in_this_stack(facts: Facts, ownership: Ownership) -> Iterator[str]:
    """Warn and do not refuse, since this very update may be changing these workloads too."""
    for name, workloads in still_named(facts, ownership, in_this_stack=True).items():
        yield (
            f"{quote(name)} is removed, and is named by {listing(workloads)} of this stack\n"
            "  that works only if this update takes it out of there too"
        )


def _unexamined(facts: Facts, ownership: Ownership) -> Iterator[str]:
    """Refuse to write or delete what could not be examined."""
    remembered, desired, live = facts
    if obstacle := live.get("obstacle"):
        yield f"the live Secrets could not be examined: {obstacle['message']}\n  {obstacle['hint']}"
    if forbidden := live.get("restartsForbidden"):
        lines = ['"restart" is on, but this user may not do what that takes']
        lines += shortened([f"it is forbidden to {action}" for action in forbidden], "name")
        yield "\n  ".join(
            [*lines, "bind secrets-deploy and workloads-restart (docs/reference/security.md)"]
        )
    if remembered.get("storedSecrets") is None:
        yield (
            "the stack's state could not be read, so nothing tells what Pulumi would overwrite or "
            "delete\n  older CLIs hide it under PULUMI_SKIP_CHECKPOINTS: unset that; otherwise "
            "check the connection to the backend"
        )
    touched = [s for s, each in desired["secrets"].items() if each["changes"] is not False]
    unread = [
        s for s in (*touched, *ownership.deleted) if live.get("forbidden", {}).get(s) == "get"
    ]
    # In a whole run, that is among the certain failures.
    if unread and live.get("anchorSkipped"):
        yield _forbidden("get", unread)
    for secret, summary in desired["secrets"].items():
        if desired["overwrites"] and not summary["known"]:
            message = f"the values of {quote(secret)} are not known in this update"
            yield located(summary["at"], message, "create the resources behind its inputs first")


def _certain_failures(facts: Facts, ownership: Ownership) -> Iterator[str]:
    """Name what would make the plugin fail at some Secrets, after it has written others."""
    _, desired, live = facts
    missing = [f"the namespace {quote(each)}" for each in live.get("missingNamespaces", ())]
    missing += [
        f"the Secret {quote(each)} to merge into" for each in live.get("missingSecrets", ())
    ]
    for subject in missing:
        yield (
            f"{subject} does not exist\n"
            "  create it, or have this program create it; if that takes over a minute, put it "
            f"into the component's {spell('depends_on', desired['spelling'])}"
        )
    by_verb: dict[str, list[str]] = {}
    for secret, verb in live.get("forbidden", {}).items():
        if secret in desired["secrets"] or secret in ownership.deleted:
            by_verb.setdefault(verb, []).append(secret)
    for verb, names in by_verb.items():
        yield _forbidden(verb, names)


def _forbidden(verb: str, secrets: list[str]) -> str:
    return (
        f"this user is forbidden to {verb} the Secrets {listing(secrets)}\n"
        "  bind a Role that allows it in their namespaces (docs/reference/security.md)"
    )


def _left_to_a_whole_run(actions: Mapping[str, Action]) -> Iterator[str]:
    for left, verb in ((Action.TAKE_OVER, "adopts"), (Action.RESTORE, "creates the missing")):
        if waiting := [secret for secret, action in actions.items() if action is left]:
            yield f"only `pulumi up` without --target {verb} {listing(waiting)}"


def _safe_in_a_partial_run(actions: Mapping[str, Action], desired: Desired) -> dict[str, Action]:
    """Keep only what an update of these very Secrets needs, as the run may also be a refresh."""
    return {
        secret: action
        for secret, action in actions.items()
        if action is Action.KEEP_FOREIGN_FIELDS
        and desired["secrets"][secret]["changes"] is not False
    }
