"""The steps that find the cluster, and gather the facts that the rules judge. Neither writes."""

import asyncio
from collections.abc import Sequence
from typing import Any, NamedTuple

from ...core.desired import DesiredSecret, Object
from ...core.plan import Plan
from ...core.values import UNKNOWN
from ...kube.client import SecretsApi
from ...kube.kubeconfig import normal_address
from ...kube.workloads import WorkloadsApi
from ...resolve.cluster_sources import refuse_other_cluster
from ...resolve.resolved import Resolved
from ...safety.compare import will_be_written
from ...safety.facts import Desired, DesiredSummary, Facts, Live, Obstacle, cluster_name
from .. import sdk
from ..changes import deployed_snapshot, find_change, observe_workloads, restart_setting
from ..generation import forecast_serials
from ..manifest import Manifest
from ..mode import Route
from ..observer import Observer
from ..state import NO_HISTORY, History, with_only_merged_keys
from .declare import Children
from .fetch import under_other_tags
from .run import ComponentRun
from .waiting import observe_live


class Cluster(NamedTuple):
    route: Route
    """The settings that lead the Kubernetes plugin there."""
    api: SecretsApi
    workloads: WorkloadsApi


class Observation(NamedTuple):
    facts: Facts
    cluster: Cluster
    history: History
    observer: Observer
    """Holds the live Secrets as they were seen, which the facts only describe."""

    def destination(self) -> dict[str, Any]:
        """Say where the run goes, for a resource that must get there without the program."""
        desired = self.facts.desired
        if not desired["server"]:
            return {}
        names = {"server": desired["server"], "clusterId": desired["clusterId"]}
        return self.cluster.route._asdict() | names


async def connect(run: ComponentRun, plan: Plan, children: Children) -> Cluster:
    """Find the cluster as the Kubernetes plugin will, and refuse a context that the files bar."""
    route = await children.kubernetes.route()
    connection = run.mode.connect(route, plan.guard, run.component)
    refuse_other_cluster(plan, connection)
    api = SecretsApi(connection)
    return Cluster(route._replace(context=connection.context), api, WorkloadsApi(api.transport))


async def observe(
    run: ComponentRun,
    children: Children,
    cluster: Cluster,
    *,
    with_state: bool,
    obstacle: Obstacle | None = None,
) -> Observation:
    """Gather what the state remembers, what the run desires, and what is live.

    `obstacle` is one that an earlier observation met. That cluster is not waited for again.
    """
    desired = await _describe_run(run, cluster)
    cluster_is_known = bool(desired["server"])
    history = NO_HISTORY
    if with_state:
        urn = await sdk.urn_of(run.component)
        history = await run.state.history(urn, run.names, cluster_name(desired))
        adopting = cluster.api if desired["adopt"] and cluster_is_known and not obstacle else None
        early = [manifest.early for manifest in children.manifests]
        await children.generation.forecast(history, early, adopting)
    results = [await _for_the_checks(run, each, history) for each in children.manifests]
    merged = {
        t.id: r.values for r in results if r.complete for t in r.definition.targets if t.merge
    }
    history = with_only_merged_keys(history, merged)
    remembered = history.remembered.copy()
    if remembered.get("storedSecrets") is not None:
        switch = await children.kubernetes.plan_switch(history, cluster.api.connection)
        remembered["identifier"], desired["replacedBySwitch"] = switch
        desired["serials"] = children.generation.known_serials()
        desired["rotations"] = children.generation.rotations()
    desired["generated"] = children.generation.uses()
    secrets = _add_secrets(run, children.manifests, results, history, desired)

    observer = Observer(cluster.api, secrets, history.deployed)
    facts = Facts(remembered, desired, Live())
    if cluster_is_known and obstacle:
        facts.live["obstacle"] = obstacle
    elif cluster_is_known:
        facts = facts._replace(live=await observe_live(run, children.manifests, observer, facts))
    if with_state and "secrets" in facts.live:
        await asyncio.to_thread(_add_workloads, run, cluster.workloads, history, observer, facts)
    return Observation(facts, cluster, history, observer)


def summarise(
    secret: DesiredSecret, result: Resolved, deployed: Object | None, rival: str = ""
) -> DesiredSummary:
    """Describe a Secret to the rules. `deployed` is the body that the plugin was last given."""
    summary = DesiredSummary(
        at=str(secret.target.at),
        known=secret.known,
        changes=will_be_written(secret, deployed),
        rival=rival,
        type=secret.target.type,
        keys=list(secret.data) if secret.complete else None,
        named=result.named_keys(),
    )
    if secret.target.merge:
        summary["merge"] = True
    return summary


async def _describe_run(run: ComponentRun, cluster: Cluster) -> Desired:
    """Say where the run goes and what it may do there. The Secrets are added later."""
    arguments = run.arguments
    cluster_id = await sdk.settle(arguments.cluster_id)
    move_to = await sdk.settle(arguments.move_to_cluster)
    server = None if UNKNOWN in (cluster_id, move_to) else cluster.api.connection.server
    moving = False
    if server and move_to:
        moving = move_to == cluster_id if cluster_id else normal_address(move_to) == server
    return Desired(
        server=server,
        clusterId=cluster_id if server else None,
        secrets={},
        operation="preview" if run.mode.preview else "update",
        adopt=arguments.adopt,
        moving=moving,
        overwrites=arguments.overwrites,
        retained=bool(run.options.retain_on_delete),
        only=bool(arguments.only),
        allowRemoval=sorted(arguments.allow_removal or ()),
        handOver=sorted(arguments.hand_over or ()),
        leftOut=run.left_out,
        spelling=arguments.spelling,
    )


def _add_secrets(
    run: ComponentRun,
    manifests: Sequence[Manifest],
    results: Sequence[Resolved],
    history: History,
    desired: Desired,
) -> list[DesiredSecret]:
    """Add to `desired` what it says about the Secrets, and return those with their values."""
    secrets = []
    for manifest, result in zip(manifests, results, strict=True):
        for secret in result.desired_secrets(forecast_serials(manifest.early)):
            secrets.append(secret)
            deployed = history.deployed.get(secret.id)
            rival = _rival(run, secret, desired["server"])
            desired["secrets"][secret.id] = summarise(secret, result, deployed, rival)
            if run.selectors.has_chosen(secret.id):
                desired["secrets"][secret.id]["selected"] = True
    desired["reads"] = {uid: str(at) for each in manifests for uid, at in each.early.read.items()}
    dropped = [secret for secret in history.deployed if secret not in desired["secrets"]]
    if dropped and run.arguments.tags is not None:
        desired["unselected"] = under_other_tags(run, dropped)
    if dropped and run.selectors.names:
        desired["selectors"], existing = sorted(run.selectors.names), run.selectors.existing
        namespaces = {secret.partition("/")[0] for secret in dropped}
        if existing is not None:
            desired["deletedNamespaces"] = sorted(namespaces.difference(existing))
    return secrets


def _add_workloads(
    run: ComponentRun, api: WorkloadsApi, history: History, observer: Observer, facts: Facts
) -> None:
    """Add who needs what the run removes, and in an update, what its restarts will need."""
    _, desired, live = facts
    to_restart = []
    for name, secret in observer.desired.items():
        may_change = name in history.deployed and desired["secrets"][name]["changes"] is not False
        restart = restart_setting(secret.target, run.arguments.restart)
        if may_change and restart and not run.mode.preview:
            before = [deployed_snapshot(history, name)]
            if change := find_change(history, secret, before, run.arguments.restart):
                to_restart.append(change)
    summaries = dict.fromkeys(history.deployed) | desired["secrets"]
    live.update(observe_workloads(api, history, summaries, to_restart))


async def _for_the_checks(run: ComponentRun, manifest: Manifest, history: History) -> Resolved:
    return await manifest.forecast() if _must_be_known(run, manifest, history) else manifest.early


def _must_be_known(run: ComponentRun, manifest: Manifest, history: History) -> bool:
    """Tell whether the checks wait for a manifest's late values, and so hold up all Secrets."""
    if not manifest.waits_for_resources:
        return True  # That costs no time: at most it has generated values, which are forecast.
    deployed = any(target.id in history.deployed for target in manifest.definition.targets)
    may_remove_keys = deployed and not manifest.early.complete
    # What the plugin may overwrite has to be compared with the live Secret first.
    return run.arguments.overwrites or may_remove_keys


def _rival(run: ComponentRun, secret: DesiredSecret, server: str | None) -> str:
    """Name another component of this program that was first to declare it, or a merged key."""
    if not server:
        return ""
    parts = [f"{secret.id}/{key}" for key in secret.data] if secret.target.merge else [secret.id]
    firsts = [run.mode.first_to_declare().setdefault((server, part), run) for part in parts]
    return next((first.names.present for first in firsts if first is not run), "")
