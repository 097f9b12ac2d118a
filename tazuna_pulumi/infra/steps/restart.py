"""The steps that name the users of the changed keys, and restart those that keep an old value."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import pulumi

from ...core.arguments import how_to_set
from ...core.desired import DesiredSecret, Object
from ...core.problems import NOWHERE, Problem, ProblemError, Report, quote, shortened
from ...core.values import UNKNOWN
from ...core.workloads import Workload, restart_reason
from ...kube.client import WORKERS
from ...kube.workloads import WorkloadsApi
from ...net.threads import parallel_map
from ...safety.compare import version_of, was_edited, will_be_written
from ...safety.facts import cluster_name
from ...safety.impact import Change, Impact, Snapshot
from .. import sdk
from ..changes import (
    deployed_snapshot,
    find_change,
    find_impact,
    find_missing,
    restart_setting,
    snapshot,
    unlistable,
)
from ..restart_log import Held, RestartLog
from ..state import NO_HISTORY, History
from .decide import Verdict
from .declare import Children
from .run import ComponentRun

_NEXT_UP = Problem(
    NOWHERE,
    "the Secrets are written, but some workloads may still run with the old values",
    "the next `pulumi up` restarts them",
)


class Before(NamedTuple):
    """What the pods may hold before this run writes."""

    history: History
    held: Held
    log: RestartLog | None
    """None if no Secret has `restart`."""
    unfinished: Mapping[str, str | None]
    """The Secrets whose restarts an earlier update has left undone. Each that this run does not
    write again has its resourceVersion."""


async def note_values_in_use(
    run: ComponentRun, children: Children, verdict: Verdict, values_differ: bool
) -> Before:
    """Gather the values that pods may hold, and store those that restarts depend on."""
    (_, desired, live), _, history, observer = verdict.observation
    default = run.arguments.restart
    restarting = [s for s in observer.desired.values() if restart_setting(s.target, default)]
    log = RestartLog(run.component, run.names, preview=run.mode.preview) if restarting else None
    unfinished = await log.unfinished() if log else {}
    edited = any(was_edited(s.data, observer.found.get(s.id)) for s in observer.desired.values())

    if "secrets" not in live:
        history = NO_HISTORY
    elif history is NO_HISTORY and (values_differ or unfinished or edited):
        # A routine preview has not read the state, and does so only at such a sign of a change.
        urn = await sdk.urn_of(run.component)
        history = await run.state.history(urn, run.names, cluster_name(desired))

    if not history.key and isinstance(key := await sdk.settle(children.anchor.key), str):
        history = history._replace(key=key)

    held = {secret: [deployed_snapshot(history, secret)] for secret in history.deployed}
    edits = await asyncio.to_thread(_edits_to_undo, verdict, history)
    # Pods may be running with a Secret that gets its first merged keys.
    held |= {secret: [] for secret in edits if secret not in held}
    for secret, snapshots in (*unfinished.items(), *edits.items()):
        if secret in held:
            held[secret] += [each for each in snapshots if each not in held[secret]]
    if log:
        # Without the anchor's key, a stored digest would let anyone test guesses of the value.
        deployed = (secret for secret in restarting if secret.id in held and history.key)
        changing = (s.id for s in deployed if find_change(history, s, held[s.id], default))
        await log.begin({secret: held[secret] for secret in changing})

    def lasting_version(secret: str) -> str | None:
        wanted, deployed = observer.desired.get(secret), history.deployed.get(secret)
        stays = wanted and will_be_written(wanted, deployed) is False and secret not in edits
        return version_of(observer.found.get(secret)) if stays else None

    return Before(history, held, log, {secret: lasting_version(secret) for secret in unfinished})


def _edits_to_undo(verdict: Verdict, history: History) -> Held:
    """Read the Secrets that someone else has written, and that this run writes over."""
    (remembered, _, _), cluster, _, observer = verdict.observation
    merged = {
        secret: [snapshot(history, secret, _pick(live.get("data"), desired.data))]
        for secret, desired in observer.desired.items()
        if desired.target.merge and (live := observer.found.get(secret))
        if secret in verdict.decision.reclaimed or secret not in history.deployed
    }
    ours = {secret: body.get("data") or () for secret, body in history.deployed.items()}
    overwritten = [
        secret
        for secret, desired in observer.desired.items()
        if not desired.target.merge and was_edited(ours.get(secret, ()), observer.found.get(secret))
        # The state that this run has read is from before its refresh.
        if remembered.get("refreshed")
        or will_be_written(desired, history.deployed[secret]) is not False
    ]
    return merged | {
        secret: [snapshot(history, secret, _pick(body.get("data"), ours[secret]))]
        for secret, body in cluster.api.read_many(overwritten, data=True).items()
        if body
    }


async def reach_workloads(
    run: ComponentRun, children: Children, verdict: Verdict, before: Before
) -> None:
    """Say who uses the changed keys. In an update, restart those that are to be restarted."""
    changes = await _find_changes(run, children, verdict, before)
    api = verdict.observation.cluster.workloads
    must_restart = not run.mode.preview and any(change.restart for change in changes)
    try:
        impact = await asyncio.to_thread(_impact, verdict, changes)
    except ProblemError as raised:
        if must_restart:
            raise ProblemError(*raised.problems, _NEXT_UP) from None
        message = f"the workloads were not examined: {raised.problems[0].message}"
        pulumi.log.warn(message, run.component)
    else:
        if lines := impact.report():
            if run.mode.preview and _restart_would_help(children, api, changes):
                setting = how_to_set("restart", True, run.arguments.spelling)
                lines.append(f"to have `pulumi up` restart them, {setting}")
            pulumi.log.info("\n".join(lines), run.component)
        for warning in filter(None, [api.not_examined(), *_missing_workloads(api, changes)]):
            pulumi.log.warn(warning, run.component)
        if must_restart:
            await _restart(children, api, impact.restarts, unlistable(api, changes))
            _confirm_restarts(run, impact.restarts)
    # A run on only some resources leaves an earlier update's restarts to the next whole one.
    is_partial = not run.mode.preview and verdict.observation.facts.live.get("anchorSkipped")
    if before.log and not (is_partial and before.unfinished):
        await before.log.finish()


def _impact(verdict: Verdict, changes: Sequence[Change]) -> Impact:
    _, cluster, _, observer = verdict.observation
    impact = find_impact(cluster.workloads, changes)
    missing = find_missing(cluster.api, impact.restarts, observer.desired)
    return find_impact(cluster.workloads, changes, missing) if missing else impact


def _confirm_restarts(run: ComponentRun, patched: Iterable[Workload]) -> None:
    """Name the patched workloads, without those that are paused or replace no pod themselves."""
    rolling = (each for each in patched if each.hold in (None, "partition"))
    if names := [f"{each.id} in {each.namespace}" for each in rolling]:
        pulumi.log.info(f"restarted {', '.join(shortened(names, 'workload'))}", run.component)


def _restart_would_help(children: Children, api: WorkloadsApi, changes: Sequence[Change]) -> bool:
    """Tell whether turning the component's `restart` on would restart any more workloads."""
    undecided = [
        change._replace(restart=True)
        for change in changes
        if change.keys and not change.restart
        if children.secrets[change.secret].target.restart is None
    ]
    return bool(find_impact(api, undecided).restarts)


async def _find_changes(
    run: ComponentRun, children: Children, verdict: Verdict, before: Before
) -> list[Change]:
    history, held = before.history, before.held
    changes = []
    for manifest in children.manifests if held else ():
        for secret in (await manifest.final()).desired_secrets():
            if secret.id not in held:
                continue
            change = find_change(history, secret, held[secret.id], run.arguments.restart)
            if change and not run.mode.preview:
                written = await _as_written(children, verdict, secret, held[secret.id])
                change = written and find_change(
                    history, written, held[secret.id], run.arguments.restart
                )
            if change:
                changes.append(change._replace(written_before=before.unfinished.get(secret.id)))
    return changes + [Change(secret, None) for secret in verdict.decision.deleted if secret in held]


async def _as_written(
    children: Children, verdict: Verdict, secret: DesiredSecret, held: Sequence[Snapshot]
) -> DesiredSecret | None:
    """Take the data from the Secret's outputs, since the engine may have left it out of the run."""
    resource = children.secrets[secret.id].resource
    data, version = await sdk.settle(resource.data), await _written_version(children, secret.id)
    # Such a run may also be a refresh, whose outputs are whatever the cluster had.
    is_partial = verdict.observation.facts.live.get("anchorSkipped")
    seen = version_of(verdict.observation.observer.found.get(secret.id))
    if data is UNKNOWN or not version or (is_partial and version == seen):
        return None
    ours = set(secret.data).union(*(each["digests"] for each in held))
    return secret._replace(data=_pick(data, ours), complete=True)


async def _written_version(children: Children, secret: str) -> str | None:
    metadata = await sdk.settle(children.secrets[secret].resource.metadata)
    return metadata.get("resource_version") if isinstance(metadata, dict) else None


def _pick(data: Object | None, keys: Iterable[str]) -> dict[str, str]:
    return {key: data[key] for key in keys if data and key in data}


def _missing_workloads(api: WorkloadsApi, changes: Sequence[Change]) -> list[str]:
    lists = {change.secret: change.restart for change in changes}
    found = {(workload.namespace, workload.id) for workload in api.near(lists)}
    warnings = []
    for secret, listed in lists.items():
        namespace = secret.partition("/")[0]
        for name in listed if isinstance(listed, tuple) else ():
            kind = name.partition("/")[0]
            if (namespace, name) not in found and (namespace, kind) not in api.forbidden:
                message = f'{quote(secret)} lists {name} under "restart"'
                warnings.append(f"{message}, but its namespace has no such workload")
    return warnings


async def _restart(
    children: Children,
    api: WorkloadsApi,
    restarts: Mapping[Workload, set[str]],
    forbidden: Sequence[str],
) -> None:
    """Patch each workload once, and raise all failures together."""
    secrets = set().union(*restarts.values())
    reasons = {s: restart_reason(s, await _written_version(children, s)) for s in secrets}
    report = Report()
    for action in forbidden:
        report.error(NOWHERE, f"this user is forbidden to {action}")

    def patch(workload: Workload) -> None:
        with report.collecting():
            api.restart(workload, ",".join(sorted(reasons[each] for each in restarts[workload])))

    await asyncio.to_thread(parallel_map, patch, list(restarts), WORKERS)
    if report.failed:
        raise ProblemError(*report.problems(), _NEXT_UP)
