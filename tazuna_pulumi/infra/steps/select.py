"""The step that finds the namespaces of each `namespaceSelector`. Raises ProblemError.

The constructor waits for it, because a program needs to know which Secrets there are.
"""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import partial

import pulumi

from ...core.desired import Object, Target
from ...core.plan import Plan
from ...core.problems import NOWHERE, ProblemError, error
from ...core.selectors import Labels
from ...core.values import UNKNOWN, Unknown
from ...kube.namespaces import list_namespaces
from ...kube.transport import Transport
from ...resolve.data import check_targets
from ...resolve.namespaces import expand, matching, warn_of_empty_selectors
from ...resolve.resolved import Resolved
from .. import sdk
from ..kubernetes_provider import KubernetesProvider
from .run import ComponentRun, SelectorSummary


def select_namespaces(
    run: ComponentRun, plan: Plan, kubernetes: KubernetesProvider, results: list[Resolved]
) -> list[Resolved]:
    """Return the results with a Secret for each namespace in the place of each selector."""
    if not plan.has_selector:
        return results
    namespaces = sdk.wait_for(_find_namespaces(run, plan, kubernetes))
    if namespaces is not None:
        warn_of_empty_selectors(plan, namespaces, run.report)
    # Without a list, and for the manifests that `only` leaves alone, the state has the answer.
    only = run.arguments.only
    unasked = [r for r in results if namespaces is None or (only and r.definition.name not in only)]
    chosen = {
        output.id: matching(namespaces or {}, output)
        for each in plan.definitions
        for output in each.targets
        if output.selector
    }
    if unasked:
        chosen |= _as_deployed(plan, chosen, unasked, sdk.wait_for(_deployed(run)), namespaces)
    expanded = expand(plan, lambda output: chosen[output.id])
    check_targets((target for each in expanded.definitions for target in each.targets), run.report)
    run.selectors = SelectorSummary.of(plan, namespaces)

    selected = []
    for result, definition in zip(results, expanded.definitions, strict=True):
        if result.resolve_again:
            selected.append(result.resolve_again(definition))
            run.late_values.expect(selected[-1:])
        else:
            selected.append(result._replace(definition=definition))
    run.report.log()
    run.report.raise_errors()
    return selected


async def _find_namespaces(
    run: ComponentRun, plan: Plan, kubernetes: KubernetesProvider
) -> Mapping[str, Labels] | None:
    """Ask the cluster. None means that a preview or a unit test cannot."""
    route = await kubernetes.route()
    if run.mode.mocked:
        return None
    connection = (
        route.follow() if run.mode.preview else run.mode.connect(route, plan.guard, run.component)
    )
    try:
        if not connection.server:
            raise error(NOWHERE, connection.obstacle)
        with closing(Transport(connection)) as transport:
            found = await asyncio.to_thread(list_namespaces, transport)
    except ProblemError as raised:
        if not run.mode.preview:
            raise
        cause = raised.problems[0].message
        effect = "this preview keeps the namespaces of the last update, and shows none that join"
        pulumi.log.warn(f"{effect}: {cause}", run.component)
        return None
    if run.mode.preview:
        # The update will have created or relabelled these by the time that it asks.
        for name, labels in (await namespaces_depended_on(run.options)).items():
            coming = found.get(name, {}) if labels is UNKNOWN else labels or {}
            found[name] = {**coming, "kubernetes.io/metadata.name": name}
    return found


async def namespaces_depended_on(
    options: pulumi.ResourceOptions,
) -> dict[str, Labels | Unknown | None]:
    """Give the labels of each namespace that the component depends on, if its name is known."""
    if not (given := options.depends_on):
        return {}
    from pulumi_kubernetes.core.v1 import Namespace

    found = {}
    for resource in given if isinstance(given, Sequence) else [given]:
        if not isinstance(resource, Namespace):
            continue
        if isinstance(name := await sdk.settle(resource.metadata.name), str):
            found[name] = await sdk.settle(resource.metadata.labels)
    return found


async def _deployed(run: ComponentRun) -> Mapping[str, Object]:
    history = await run.state.history(await sdk.urn_of(run.component), run.names, None)
    return history.deployed


def _as_deployed(
    plan: Plan,
    matched: Mapping[str, list[str]],
    unasked: Sequence[Resolved],
    deployed: Mapping[str, Object],
    namespaces: Mapping[str, Labels] | None,
) -> dict[str, list[str]]:
    """Share out the deployed Secrets among the selectors of the `unasked` manifests.

    The state does not say which selector has chosen a Secret. Where several have its name, it goes
    to the one that matches it, or else that would change it least.
    """
    outputs = [(t, each) for each in unasked for t in each.definition.targets if t.selector]
    chosen: dict[str, list[str]] = {output.id: [] for output, _ in outputs}
    others = expand(plan, lambda output: () if output.id in chosen else matched[output.id])
    taken = {target.id for each in others.definitions for target in each.targets}

    def likeness(secret: str, candidate: tuple[Target, Resolved]) -> tuple[bool, ...]:
        (output, result), before = candidate, deployed[secret].get("data") or {}
        data = result.data_of()
        return (
            secret.partition("/")[0] in matched[output.id],
            data == before,
            data.keys() == before.keys(),
        )

    for secret in deployed.keys() - taken:
        namespace, _, name = secret.partition("/")
        candidates = [each for each in outputs if each[0].name == name]
        if candidates and (namespaces is None or namespace in namespaces):
            output, _ = max(candidates, key=partial(likeness, secret))
            chosen[output.id].append(namespace)
    return chosen
