"""The steps that find the cluster, and gather the facts that the rules judge. Neither writes."""

import asyncio
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import pulumi

from ...core.desired import DesiredSecret, Object
from ...core.plan import Plan
from ...core.problems import listing
from ...core.values import UNKNOWN
from ...kube.client import SecretsApi
from ...kube.kubeconfig import normal_address
from ...kube.workloads import WorkloadsApi
from ...resolve.cluster_sources import refuse_other_cluster
from ...resolve.resolved import Resolved
from ...safety.compare import will_be_written
from ...safety.facts import Desired, DesiredSummary, Facts, Live, Obstacle, cluster_name
from ...safety.rules import is_worth_waiting_for_namespaces
from .. import sdk
from ..changes import deployed_snapshot, find_change, observe_workloads, restart_setting
from ..generation import forecast_serials
from ..manifest import Manifest
from ..mode import Route
from ..observer import Observer
from ..state import NO_HISTORY, History
from .declare import Children
from .fetch import secrets_under_any_tags
from .run import ComponentRun

# As long as the Kubernetes plugin retries a create.
NAMESPACE_SECONDS = 63.0
_POLL_SECONDS = 0.5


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
        urn = await sdk.settle(run.component.urn)
        history = await run.state.history(urn, run.names, cluster_name(desired))
        adopting = cluster.api if desired["adopt"] and cluster_is_known and not obstacle else None
        results = [manifest.early for manifest in children.manifests]
        await children.generation.forecast(history, results, adopting)
    remembered = history.remembered.copy()
    if remembered.get("storedSecrets") is not None:
        switch = await children.kubernetes.plan_switch(history, cluster.api.connection)
        remembered["identifier"], desired["replacedBySwitch"] = switch
        desired["serials"] = children.generation.known_serials()
    desired["generated"] = children.generation.uses()
    secrets = await _add_secrets(run, children.manifests, history, desired)

    observer = Observer(cluster.api, secrets, history.deployed)
    facts = Facts(remembered, desired, Live())
    if cluster_is_known and obstacle:
        facts.live["obstacle"] = obstacle
    elif cluster_is_known:
        facts = facts._replace(live=await _observe_live(run, children.manifests, observer, facts))
    if with_state and "secrets" in facts.live:
        await asyncio.to_thread(_add_workloads, run, cluster.workloads, history, observer, facts)
    return Observation(facts, cluster, history, observer)


def summarise(
    secret: DesiredSecret, result: Resolved, deployed: Object | None, rival: str = ""
) -> DesiredSummary:
    """Describe a Secret to the rules. `deployed` is the body that the plugin was last given."""
    return DesiredSummary(
        at=str(secret.target.at),
        known=secret.known,
        changes=will_be_written(secret, deployed),
        rival=rival,
        type=secret.target.type,
        keys=list(secret.data) if secret.complete else None,
        named=result.named_keys(),
    )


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
        spelling=arguments.spelling,
    )


async def _add_secrets(
    run: ComponentRun, manifests: Sequence[Manifest], history: History, desired: Desired
) -> list[DesiredSecret]:
    """Add to `desired` what it says about the Secrets, and return those with their values."""
    secrets = []
    for manifest in manifests:
        wait = _must_be_known(run, manifest, history)
        result = await manifest.forecast() if wait else manifest.early
        for secret in result.desired_secrets(forecast_serials(manifest.early)):
            secrets.append(secret)
            deployed = history.deployed.get(secret.id)
            rival = _rival(run, secret.id, desired["server"])
            desired["secrets"][secret.id] = summarise(secret, result, deployed, rival)
    desired["reads"] = {uid: str(at) for each in manifests for uid, at in each.early.read.items()}
    dropped = [secret for secret in history.deployed if secret not in desired["secrets"]]
    if dropped and run.arguments.tags is not None:
        in_files = secrets_under_any_tags(run)
        desired["unselected"] = [each for each in dropped if in_files is None or each in in_files]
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


def _must_be_known(run: ComponentRun, manifest: Manifest, history: History) -> bool:
    """Tell whether the checks wait for a manifest's late values, and so hold up all Secrets."""
    if not manifest.waits_for_resources:
        return True  # That costs no time: at most it has generated values, which are forecast.
    deployed = any(target.id in history.deployed for target in manifest.definition.targets)
    may_remove_keys = deployed and not manifest.early.complete
    # What the plugin may overwrite has to be compared with the live Secret first.
    return run.arguments.overwrites or may_remove_keys


def _rival(run: ComponentRun, secret: str, server: str | None) -> str:
    """Name another component of this program that has declared the Secret first."""
    first = run.mode.first_to_declare().setdefault((server, secret), run) if server else run
    return "" if first is run else first.names.present


async def _observe_live(
    run: ComponentRun, manifests: Sequence[Manifest], observer: Observer, facts: Facts
) -> Live:
    look = partial(observer.observe, facts.desired, try_writes=not run.mode.preview)
    live = await asyncio.to_thread(look)
    if not (missing := live.get("missingNamespaces")):
        return live
    if run.mode.preview:
        coming = await _namespaces_depended_on(run.options)
        live["missingNamespaces"] = [name for name in missing if name not in coming]
    elif is_worth_waiting_for_namespaces(facts._replace(live=live)):
        message = f"waiting for the namespaces {listing(missing)}"
        pulumi.log.info(message, run.component, ephemeral=True)
        await _wait_for_namespaces(missing, manifests, observer)
        live = await asyncio.to_thread(look)
    return live


async def _namespaces_depended_on(options: pulumi.ResourceOptions) -> list[object]:
    """Name those that the update will create before the Secrets, so that a preview is quiet."""
    from pulumi_kubernetes.core.v1 import Namespace

    given = options.depends_on
    resources = given if isinstance(given, Sequence) else [given]
    return [await sdk.settle(r.metadata.name) for r in resources if isinstance(r, Namespace)]


async def _wait_for_namespaces(
    missing: Sequence[str], manifests: Sequence[Manifest], observer: Observer
) -> None:
    """Wait until they exist or the time is up. This very update may be creating them."""

    async def time_limit() -> None:
        # The plugin starts to count only once it has the values.
        for manifest in manifests:
            await manifest.forecast()
        await asyncio.sleep(NAMESPACE_SECONDS)

    timer = asyncio.ensure_future(time_limit())
    while not timer.done() and await asyncio.to_thread(observer.still_lacks, missing):
        await asyncio.wait([timer], timeout=_POLL_SECONDS)
    if not timer.cancel():
        timer.result()  # It has ended already, perhaps with the error of a late value.
