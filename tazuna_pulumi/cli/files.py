"""Reads the plans that a command's flags select."""

from argparse import Namespace
from collections.abc import Iterable, Iterator

from ..contract import Run
from ..core.plan import Plan
from ..core.problems import Report, quote
from ..files.tazuna.plan import read_plan
from ..files.tazuna.repository import declared_environments
from ..files.text.reading import File
from ..resolve.cluster_sources import refuse_own_outputs
from ..resolve.resolution import Resolution
from ..resolve.resolved import Resolved


def selected_plan(arguments: Namespace, run: Run, report: Report) -> Plan:
    variables = dict(arguments.var)
    return read_plan(run, arguments.environment, arguments.tags, report, variables=variables)


def checked_plans(arguments: Namespace, report: Report) -> Iterator[tuple[str, Plan]]:
    """Yield the name and the checked plan of each selected environment. No source is read."""
    path, given = arguments.file_path, arguments.environment
    declared = declared_environments(File.root(path)) if given is None else []
    for name in declared or [given]:
        with report.collecting():
            run = Run(path, offline=True)
            plan = read_plan(run, name, arguments.tags, report, variables=dict(arguments.var))
            refuse_own_outputs(plan, report)
            Resolution(plan, run, report).finish()
            yield name or "", plan


def refuse_waiting(results: Iterable[Resolved], report: Report) -> None:
    """Report each manifest whose values only a Pulumi run can know."""
    for result in results:
        if result.waiting:
            message = f"the values of {quote(result.definition.name)} need a Pulumi run"
            report.error(result.definition.at, message, "use `pulumi preview`, or other tags")
