"""Whether a run may write to a cluster and delete from it, and what has to be done there first.

This does no I/O and loads no models, because the anchor applies it in a process of its own.
The rules about the run as a whole are here, and those about one Secret in `ownership`.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from ..problems import count, listing, quote
from .facts import Decision, Live, Patch, Remembered, Wanted, identity
from .generated_values import kept_values, loss_warnings, lost_values
from .ownership import Ownership, located

_MAX_REFUSALS = 20


def decide(remembered: Remembered, wanted: Wanted, live: Live) -> Decision:
    secrets = Ownership(remembered, wanted, live)
    # In the wrong cluster, what is wrong with its Secrets would only distract.
    if wrong := list(_wrong_cluster(remembered, wanted, live, secrets)):
        return Decision(wrong, [], [], {}, overwrite=False)

    refusals = [*secrets.refusals, *_removals_under_only(remembered, wanted, secrets)]
    warnings = [*secrets.warnings(), *loss_warnings(remembered, wanted)]
    update = wanted["action"] != "preview"
    strict = wanted["overwrites"] or wanted["moving"] or wanted["guarded"]
    if "obstacle" in live:
        message, hint = live["obstacle"]["message"], live["obstacle"]["hint"]
        if not update:
            warnings.append(f"{message}; `pulumi up` examines the live Secrets")
        elif strict:
            refusals.append(f"the live Secrets could not be examined: {message}\n  {hint}")
        else:
            warnings.append(f"{message}; going on without examining the live Secrets\n  {hint}")
    if update and wanted["overwrites"]:
        refusals += _blind_spots(wanted, live)
    # A run on a part of the stack may not touch those namespaces at all.
    whole = update and "unchecked" not in live
    (refusals if whole else warnings).extend(_barriers(wanted, live, secrets))

    if refusals:
        more = len(refusals) - _MAX_REFUSALS
        shown = refusals[:_MAX_REFUSALS] + [f"and {count(more, 'more refusal')}"] * (more > 0)
        return Decision(shown, warnings, [], {}, overwrite=False)
    kept = kept_values(remembered, wanted)
    if "unchecked" in live:
        return _for_a_part(wanted, secrets.patches, warnings)._replace(generated=kept)
    notices = []
    if secrets.adopted:
        number = count(len(secrets.adopted), "existing Secret")
        shown_as = 'Pulumi shows that as "create"'
        notices.append(f"adopt takes over {number} ({listing(secrets.adopted)}); {shown_as}")
    return Decision([], warnings, notices, secrets.patches, wanted["overwrites"], kept)


def is_routine(anchors: Remembered, wanted: Wanted, live: Live) -> bool:
    """Whether a preview can be decided from the anchor's inputs, without the state's records."""
    owner, seen = anchors.get("owner"), live.get("secrets", {}).values()
    return (
        bool(owner)
        and not wanted.get("only")
        # Only the records tell whether this stack also writes a Secret that it reads.
        and not wanted.get("reads")
        and set(anchors.get("secrets", ())) == set(wanted["secrets"])
        and all(each and each.get("mark") == owner for each in seen)
    )


def _wrong_cluster(
    remembered: Remembered, wanted: Wanted, live: Live, secrets: Ownership
) -> Iterator[str]:
    if remembered.get("ownProvider", wanted["ownProvider"]) != wanted["ownProvider"]:
        was = "its own" if remembered["ownProvider"] else "the caller's"
        yield (
            f"this component was deployed with {was} Kubernetes provider, and changing that would "
            "replace its Secrets\n"
            "  undo the change, or hand the Secrets over: retain, remove, release, adopt "
            "(docs/operations.md)"
        )
    if not wanted["server"]:
        return
    yield from _other_environment(wanted, live, secrets)
    if not (before := _left_behind(remembered, wanted)):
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


def _blind_spots(wanted: Wanted, live: Live) -> Iterator[str]:
    """An update must not overwrite what it could not compare."""
    if "secrets" not in live and "obstacle" not in live:
        yield "the live Secrets could not be examined"
    for secret, declared in wanted["secrets"].items():
        if not declared["known"]:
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
        yield (
            f"this user is forbidden to {verb} the Secrets {listing(names)}\n"
            "  bind a Role that allows it in their namespaces (docs/security.md)"
        )


def _for_a_part(wanted: Wanted, patches: Mapping[str, Patch], warnings: list[str]) -> Decision:
    """Such a run may be a refresh, which must not write, or an update of these very Secrets."""
    if waiting := [secret for secret, patch in patches.items() if patch == "claim"]:
        warnings.append(f"only `pulumi up` without --target adopts {listing(waiting)}")
    shields: dict[str, Patch] = {
        secret: patch
        for secret, patch in patches.items()
        if patch == "shield" and wanted["secrets"][secret]["changes"] is not False
    }
    overwrite = wanted["overwrites"] and all(patch == "shield" for patch in patches.values())
    return Decision([], warnings, [], shields, overwrite)
