"""The plans, the values and the cluster that a command's flags select."""

import os
from argparse import Namespace
from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from ..contract import Run
from ..core.plan import Plan
from ..core.problems import NOWHERE, Report, error, quote
from ..core.values import UNKNOWN
from ..files.tazuna.plan import read_plan
from ..files.tazuna.repository import declared_environments
from ..files.text.reading import File
from ..kube.kubeconfig import Connection, find_connection
from ..resolve.cluster_sources import refuse_own_outputs
from ..resolve.namespaces import expand, matching, warn_of_empty_selectors
from ..resolve.resolution import Resolution
from ..resolve.resolved import Resolved
from ..safety.context import check_context
from .terminal import show_progress

if TYPE_CHECKING:
    from ..kube.client import SecretsApi


def selected_plan(arguments: Namespace, run: Run, report: Report) -> Plan:
    variables = dict(arguments.var)
    return read_plan(run, arguments.environment, arguments.tags, report, variables=variables)


def chosen_manifests(plan: Plan, arguments: Namespace, report: Report) -> Plan:
    """Keep the manifests that --manifest names, or all if it is not given."""
    if not arguments.manifest:
        return plan
    return plan._replace(definitions=plan.named(arguments.manifest, "--manifest", report))


def selected_environments(arguments: Namespace) -> Sequence[str | None]:
    """List the environment of -e, or else all that the file declares."""
    given = arguments.environment
    declared = declared_environments(File.root(arguments.file_path)) if given is None else []
    return declared or [given]


def checked_plans(arguments: Namespace, report: Report) -> Iterator[tuple[str, Plan]]:
    """Yield the name and the checked plan of each selected environment. No source is read."""
    for name in selected_environments(arguments):
        with report.collecting():
            run = Run(arguments.file_path, offline=True)
            plan = read_plan(run, name, arguments.tags, report, variables=dict(arguments.var))
            refuse_own_outputs(plan, report)
            Resolution(plan, run, report).finish()
            yield name or "", plan


def fetch_values(plan: Plan, run: Run, report: Report, *, masked: bool = False) -> list[Resolved]:
    """Read the sources, and report each manifest whose values only a Pulumi run can know.

    For `masked` output, generated values stay unknown: the files name all of their keys.
    """
    if masked:
        run.supplied["generated"] = lambda *_: UNKNOWN
    results = Resolution(plan, run, report).finish(show_progress)
    for result in results:
        if not result.waiting:
            continue
        name, at = quote(result.definition.name), result.definition.at
        if masked and all(each is UNKNOWN for each in result.waiting.awaited):
            report.notice(at, f"{name} has generated values, so what uses them is not checked")
        else:
            message = f"the values of {name} need a Pulumi run"
            report.error(at, message, "use `pulumi preview`, or --manifest")
    return results


def check_live_flags(arguments: Namespace, report: Report) -> None:
    if not arguments.live and (arguments.context or arguments.kubeconfig):
        report.error(NOWHERE, "--context and --kubeconfig have an effect only with --live")


def in_the_cluster(plan: Plan, arguments: Namespace, report: Report) -> tuple[Plan, "SecretsApi"]:
    """Connect where the files allow it, and give each selector its namespaces there."""
    from ..kube.client import SecretsApi
    from ..kube.namespaces import list_namespaces

    api = SecretsApi(connect(arguments))
    check_context(plan.guard, api.connection.context)
    if plan.has_selector:
        namespaces = list_namespaces(api.transport)
        warn_of_empty_selectors(plan, namespaces, report)
        plan = expand(plan, partial(matching, namespaces))
    return plan, api


def connect(arguments: Namespace) -> Connection:
    """Find the cluster as kubectl does. Raises ProblemError."""
    files = [arguments.kubeconfig] if arguments.kubeconfig else []
    if files and not os.path.exists(files[0]):
        raise error(NOWHERE, f"there is no kubeconfig at {quote(files[0])}")
    connection = find_connection(None, arguments.context, None, files=files)
    if not connection.server:
        hint = "set KUBECONFIG, or give --kubeconfig or --context"
        raise error(NOWHERE, f"there is no cluster to read from: {connection.obstacle}", hint)
    return connection
