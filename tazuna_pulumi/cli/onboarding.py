"""`init` and the two imports. Each loads its own part of onboarding/, which does the work."""

import os
import shlex
from argparse import Namespace
from pathlib import Path

from ..contract import Failure
from ..core.problems import NOWHERE, Report
from ..onboarding.reporting import Outcome, Progress
from ..providers.guard import report_failure
from .arguments import DEFAULT_SOURCE
from .files import checked_plans
from .terminal import log_progress, show_problems, table


def main(arguments: Namespace) -> int:
    report, outcome = Report(), None
    try:
        with report.collecting():
            outcome = _COMMANDS[arguments.task](arguments, report)
    except Failure as failure:
        report_failure(failure, NOWHERE, report)
    show_problems(report)
    if outcome:
        _show(outcome)
    return 1 if report.failed else 0


def _init(arguments: Namespace, report: Report) -> Outcome:
    from ..onboarding.init import new_project, project_for

    folder = Path(arguments.folder)
    if arguments.file_path is None:
        return new_project(folder, arguments.source or DEFAULT_SOURCE, report)
    plans = dict(checked_plans(arguments, report))
    report.raise_errors()
    return project_for(folder, arguments.file_path, plans, report)


def _import_secrets(arguments: Namespace, report: Report) -> Outcome:
    from ..onboarding.import_secrets import SecretsImport, Selection
    from .connection import connect

    importer = SecretsImport(arguments.to, Path(arguments.out), report, Progress(log_progress))
    selection = Selection(
        arguments.namespace, arguments.selector, arguments.name_regex, arguments.keep_annotation
    )
    settings = _cluster_settings(arguments)
    return importer.perform(connect(arguments), selection, settings, dry_run=arguments.dry_run)


def _import_external_secrets(arguments: Namespace, report: Report) -> Outcome:
    from ..onboarding.import_external_secrets import import_external_secrets

    namespace, folder = arguments.namespace or "", Path(arguments.out)
    progress = Progress(log_progress)
    return import_external_secrets(arguments.paths, namespace, folder, report, progress)


_COMMANDS = {
    "init": _init,
    "import secrets": _import_secrets,
    "import external-secrets": _import_external_secrets,
}


def _cluster_settings(arguments: Namespace) -> list[str]:
    """Return the commands that point a stack at the cluster that the flags name."""
    kubeconfig = arguments.kubeconfig and os.path.abspath(arguments.kubeconfig)
    given = {"kubernetes:kubeconfig": kubeconfig, "kubernetes:context": arguments.context}
    return [
        shlex.join(["pulumi", "config", "set", key, value]) for key, value in given.items() if value
    ]


def _show(outcome: Outcome) -> None:
    lines = [*table(outcome.rows), outcome.summary]
    if outcome.steps:
        lines += ["", "Next:"]
    for number, step in enumerate(outcome.steps, 1):
        lines.append(f"{number}. " + step.text.replace("\n", "\n   "))
        lines += (f"     {command}" for command in step.commands)
    print("\n".join(lines))
