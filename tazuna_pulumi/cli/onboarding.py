"""`init` and the two imports. Each loads its own part of onboarding/, which does the work."""

import os
import shlex
from argparse import Namespace
from pathlib import Path

from ..core.problems import NOWHERE, Report, error, quote
from ..onboarding.drafts import ROOT_FILE
from ..onboarding.project import Project
from ..onboarding.reporting import Outcome, Progress
from .arguments import DEFAULT_SOURCE
from .selection import checked_plans, connect
from .terminal import log_progress, show_problems, table

_PROGRESS = Progress(log_progress)


def main(arguments: Namespace, report: Report) -> int:
    outcome = _TASKS[arguments.task](arguments, report)
    show_problems(report)
    print(*table(outcome.rows), outcome.summary, sep="\n")
    if outcome.steps:
        print("\nNext:")
    for number, step in enumerate(outcome.steps, 1):
        text = step.text.replace("\n", "\n   ")
        print(f"{number}. {text}", *step.commands, sep="\n     ")
    return 1 if report.failed else 0


def _init(arguments: Namespace, report: Report) -> Outcome:
    from ..onboarding.init import is_project, new_project, project_for, workflow_for

    folder, ci = Path(arguments.folder), arguments.ci
    only_workflow = ci and not arguments.source and is_project(folder)
    if arguments.file_path is None:
        if not only_workflow:
            return new_project(folder, arguments.source or DEFAULT_SOURCE, ci, report)
        arguments.file_path = str(folder / ROOT_FILE)
        if not os.path.lexists(arguments.file_path):
            message = f"the project in {quote(str(folder))} has no {ROOT_FILE}"
            raise error(NOWHERE, message, "name the file that it deploys with -f")
    plans = dict(checked_plans(arguments, report))
    report.raise_errors()
    write = workflow_for if only_workflow else project_for
    return write(folder, arguments.file_path, plans, ci, report)


def _import_secrets(arguments: Namespace, report: Report) -> Outcome:
    from ..onboarding.import_secrets import SecretsImport, Selection

    importer = SecretsImport(arguments.to, _project(arguments, report), report, _PROGRESS)
    selection = Selection(
        arguments.namespace, arguments.selector, arguments.name_regex, arguments.keep_annotation
    )
    settings = _cluster_settings(arguments)
    return importer.perform(connect(arguments), selection, settings, dry_run=arguments.dry_run)


def _import_external_secrets(arguments: Namespace, report: Report) -> Outcome:
    from ..onboarding.import_external_secrets import import_external_secrets

    namespace, project = arguments.namespace or "", _project(arguments, report)
    return import_external_secrets(arguments.paths, namespace, project, report, _PROGRESS)


def _project(arguments: Namespace, report: Report) -> Project:
    return Project(Path(arguments.out), arguments.environments, report)


_TASKS = {"init": _init, "secrets": _import_secrets, "external-secrets": _import_external_secrets}


def _cluster_settings(arguments: Namespace) -> list[str]:
    """Return the commands that point a stack at the cluster that the flags name."""
    kubeconfig = arguments.kubeconfig and os.path.abspath(arguments.kubeconfig)
    given = {"kubernetes:kubeconfig": kubeconfig, "kubernetes:context": arguments.context}
    return [
        shlex.join(["pulumi", "config", "set", key, value]) for key, value in given.items() if value
    ]
