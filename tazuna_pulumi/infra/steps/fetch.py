"""The steps from the files to the desired Secrets. Problems are raised as a ProblemError."""

from collections.abc import Sequence

import pulumi

from ...core.arguments import how_to_set, matches
from ...core.plan import Plan
from ...core.problems import Location, Report, error
from ...files.tazuna.plan import read_plan
from ...resolve.locking import mention_lock
from ...resolve.resolution import Resolution
from ...resolve.resolved import Resolved
from ..generation import Generation
from ..manifest import Manifest
from ..only import keep_the_rest, narrow_plan
from .run import ComponentRun, SelectorSummary


def read_files(run: ComponentRun) -> Plan:
    """Read the selected manifests. Their problems are raised later, with those of the values."""
    plan = _read_plan(run, run.arguments.tags, run.report)
    if run.arguments.only:
        return narrow_plan(plan, run.arguments.only, run.report)
    return plan


def under_other_tags(run: ComponentRun, dropped: Sequence[str]) -> list[str]:
    """Pick the dropped Secrets that an unselected manifest has, or may have."""
    report = Report()
    plan = _read_plan(run, None, report)
    if report.failed or not plan.complete:
        return list(dropped)
    everything = SelectorSummary.of(plan, None)
    selectors = everything.names - run.selectors.names
    return [s for s in dropped if s in everything.listed or s.partition("/")[2] in selectors]


def _read_plan(run: ComponentRun, tags: Sequence[str] | None, report: Report) -> Plan:
    given = run.arguments
    return read_plan(
        run.sources,
        given.environment,
        tags,
        report,
        variables=given.vars,
        spec=given.spec,
        stack=pulumi.get_stack(),
    )


def fetch_values(run: ComponentRun, plan: Plan) -> tuple[list[Resolved], Generation]:
    """Ask every source at once, check the values, and raise all problems so far together.

    In each manifest's result, a value that comes from an Output or is generated is unknown yet.
    """
    arguments = run.arguments
    generation = Generation(plan.providers, run.mode, arguments)
    run.gates.on_failure.append(lambda _: generation.abandon())
    inputs = {} if arguments.inputs is None else arguments.inputs
    run.sources.supplied = {"pulumi": inputs, "generated": generation.promise}
    with Resolution(plan, run.sources, run.report) as resolution:
        results = resolution.finish(lambda text: pulumi.log.info(text, ephemeral=True))
    run.late_values.expect(results)
    mention_lock(plan, run.report)
    run.report.log()
    run.report.raise_errors()
    if not plan.complete:
        message = "the manifests depend on Terraform state, which this preview may not read"
        hint = how_to_set("fetch_in_preview", True, arguments.spelling)
        raise error(Location(run.path), message, hint)
    return results, generation


def desired_manifests(run: ComponentRun, results: Sequence[Resolved]) -> list[Manifest]:
    """List what the run is to deploy. Under `only`, the other manifests are as in the state."""
    if run.arguments.hand_over:
        results = _without_handed_over(run, results)
    if run.arguments.only:
        last_update = run.state.last_update(run.component, run.names)
        results = keep_the_rest(results, run.arguments.only, last_update, run.report)
        run.report.raise_errors()
    return [Manifest(result, run.late_values, run.gates) for result in results]


def _without_handed_over(run: ComponentRun, results: Sequence[Resolved]) -> list[Resolved]:
    """Leave out the Secrets that `hand_over` names, as though the files no longer had them."""
    whole = (t.id for result in results for t in result.definition.targets if not t.merge)
    gone = {secret for secret in whole if matches(secret, run.arguments.hand_over or ())}
    run.left_out = sorted(gone)
    kept = []
    for result in results:
        definition = result.definition._replace(
            targets=tuple(each for each in result.definition.targets if each.id not in gone),
            after=tuple(secret for secret in result.definition.after if secret not in gone),
        )
        kept.append(result._replace(definition=definition))
    return kept
