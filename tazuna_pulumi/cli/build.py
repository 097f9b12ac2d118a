"""`build`: fetches the values and prints them, masked unless asked."""

import sys
from argparse import Namespace

import yaml

from ..contract import Run
from ..core.problems import NOWHERE, Report, readable_json
from ..files.text.yaml_writer import Dumper
from ..resolve.cluster_sources import refuse_own_outputs
from ..resolve.resolved import Resolved
from .dotenv import dotenv_lines, env_file_lines
from .selection import (
    check_live_flags,
    chosen_manifests,
    fetch_values,
    in_the_cluster,
    selected_plan,
)
from .terminal import show_problems

# Not base64, so the API server refuses masked output.
MASK = "<masked>"
_LINE_FORMATS = {"dotenv": dotenv_lines, "env-file": env_file_lines}


def main(arguments: Namespace, report: Report) -> int:
    run, mask = Run(arguments.file_path), None if arguments.show_secrets else MASK
    plan = selected_plan(arguments, run, report)
    check_live_flags(arguments, report)
    if arguments.live:
        plan, _ = in_the_cluster(plan, arguments, report)
    refuse_own_outputs(plan, report)
    plan = chosen_manifests(plan, arguments, report)
    results = fetch_values(plan, run, report, masked=bool(mask))
    if lines := _LINE_FORMATS.get(arguments.format):
        output = "".join(lines(results, mask, report))
    else:
        output = "" if report.failed else _documents(results, mask, arguments.format)
        if plan.has_selector:
            report.notice(NOWHERE, "<...> stands for a selector's namespaces; --live asks for them")
    report.raise_errors()
    if mask:
        report.notice(NOWHERE, "values are masked; --show-secrets prints them")
    show_problems(report)
    sys.stdout.write(output)
    return 0


def _documents(results: list[Resolved], mask: str | None, output_format: str) -> str:
    secrets = [secret for result in results for secret in result.desired_secrets()]
    if mask:
        secrets = [secret._replace(data=dict.fromkeys(secret.data, mask)) for secret in secrets]
    bodies = [secret.body() for secret in secrets]
    if output_format == "json":
        return readable_json({"apiVersion": "v1", "kind": "List", "items": bodies}, indent=2) + "\n"
    return yaml.dump_all(bodies, Dumper=Dumper, sort_keys=False)
