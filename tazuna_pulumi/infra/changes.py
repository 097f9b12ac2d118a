"""Finds the keys that a run changes, and what the safety rules have to know about their users."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, cast

from ..core.desired import DesiredSecret, Object, Restart, Target
from ..core.problems import ProblemError, quote
from ..core.values import UNKNOWN, Unknown
from ..core.workloads import KINDS, RESTARTABLE, Workload, users_by_secret
from ..kube.client import WORKERS, SecretsApi
from ..kube.workloads import WorkloadsApi
from ..net.threads import parallel_map
from ..safety.facts import DesiredSummary, Live, Need, Obstacle
from ..safety.impact import Change, Impact, Snapshot, changed_keys
from .outputs import revision
from .state import History


def restart_setting(target: Target, default: bool) -> Restart:
    return default if target.restart is None else target.restart


def snapshot(history: History, secret: str, data: Mapping[str, str]) -> Snapshot:
    """Digest a Secret's data with the anchor's key, so that the state may hold it in clear."""
    digests: Any = _digests(history, secret, data)
    return Snapshot(revision=revision(history.key, secret, data), digests=digests)


def deployed_snapshot(history: History, secret: str) -> Snapshot:
    return snapshot(history, secret, history.deployed[secret].get("data") or {})


def find_change(
    history: History, after: DesiredSecret, before: Sequence[Snapshot], restart: bool
) -> Change | None:
    """Compare a Secret with what its pods may hold. `restart` is the component's argument."""
    digests = _digests(history, after.id, after.data)
    if not (keys := changed_keys(before, digests, complete=after.complete)):
        return None
    revisions = {each["revision"] for each in before}
    if after.known:
        # The same update may have rolled a workload by the time that it is listed.
        revisions.add(revision(history.key, after.id, cast("dict[str, str]", after.data)))
    return Change(after.id, keys, restart_setting(after.target, restart), revisions)


def find_impact(
    api: WorkloadsApi, changes: Sequence[Change], missing: Collection[str] = ()
) -> Impact:
    restarts = {change.secret: change.restart for change in changes}
    return Impact(changes, users_by_secret(api.near(restarts), restarts), missing)


def find_missing(
    api: SecretsApi, workloads: Iterable[Workload], declared: Mapping[str, DesiredSecret]
) -> set[str]:
    """Ask the cluster about what the workloads need and the files do not declare.

    The keys of others' Secrets are not examined, as that would mean reading their values.
    """
    others, keys = set(), set()
    for name in {name for workload in workloads for name in workload.needs()}:
        secret, _, key = name.rpartition("/") if name.count("/") == 2 else (name, "", "")
        if secret not in declared:
            others.add(secret)
        elif key and declared[secret].complete and key not in declared[secret].data:
            keys.add((secret, key))
    found = api.read_many(others, data=False, list_above=1)
    found |= api.read_many({secret for secret, _ in keys}, data=True)
    missing = {secret for secret in others if secret in found and found[secret] is None}
    return missing | {
        f"{secret}/{key}"
        for secret, key in keys
        if secret in found and key not in (found[secret] or {}).get("data", ())
    }


def unlistable(api: WorkloadsApi, changes: Iterable[Change]) -> list[str]:
    """Name the lists that were refused, and that the restarts for these changes depend on."""
    needed = set()
    for secret, restart in ((change.secret, change.restart) for change in changes):
        listed = (each.partition("/")[0] for each in restart) if isinstance(restart, tuple) else ()
        kinds = RESTARTABLE if restart is True else listed
        needed |= {(secret.partition("/")[0], kind) for kind in kinds}
    refused = (place for place in api.forbidden if place in needed)
    return [f"list {KINDS[kind].plural} in {quote(namespace)}" for namespace, kind in refused]


def observe_workloads(
    api: WorkloadsApi,
    history: History,
    summaries: Mapping[str, DesiredSummary | None],
    to_restart: Sequence[Change] = (),
) -> Live:
    """Find who needs what a run removes, and what keeps it from restarting workloads.

    `summaries` has None for a Secret that the run drops. Nothing is asked of the cluster for a
    Secret that keeps its keys, unless it is among `to_restart`.
    """
    shrinking = {
        secret: None
        for secret, summary in summaries.items()
        if secret in history.deployed and _loses_keys(history.deployed[secret], summary)
    }
    try:
        users = users_by_secret(api.near(shrinking), shrinking)
        due = list(find_impact(api, to_restart).restarts)
        allowed = parallel_map(api.may_restart, due, WORKERS)
    except ProblemError as raised:
        problem = raised.problems[0]
        return Live(obstacle=Obstacle(message=problem.message, hint=problem.hint))
    needs = [
        Need(
            secret=secret,
            workload=workload.id,
            keys=sorted(use.keys or ()),
            inThisStack=not history.workloads.isdisjoint((workload.uid, workload.release)),
        )
        for secret, found in users.items()
        for workload, use in found
        if not use.optional
    ]
    refused = [each for each, may in zip(due, allowed, strict=True) if not may]
    forbidden = unlistable(api, to_restart)
    forbidden += [f"patch {each.id} in {quote(each.namespace)}" for each in refused]
    return Live(needs=needs, restartsForbidden=forbidden)


def _loses_keys(deployed: Object, summary: DesiredSummary | None) -> bool:
    if summary is None:
        return True
    return summary["keys"] is not None and not set(deployed.get("data") or ()) <= {*summary["keys"]}


def _digests(
    history: History, secret: str, data: Mapping[str, str | Unknown]
) -> dict[str, str | Unknown]:
    return {
        name: UNKNOWN if text is UNKNOWN else revision(history.key, secret, {name: text})[:12]
        for name, text in data.items()
    }
