"""`build`: fetches the values and prints them, masked unless asked."""

import json
import sys
from argparse import Namespace
from collections.abc import Iterator

import yaml

from ..contract import Run
from ..core.problems import NOWHERE, Report
from ..files.text.yaml_writer import Dumper
from ..resolve.cluster_sources import refuse_own_outputs
from ..resolve.resolution import Resolution
from ..resolve.resolved import Resolved
from .dotenv import dotenv_lines, env_file_lines
from .files import refuse_waiting, selected_plan
from .terminal import show_problems, show_progress

# Not base64, so the API server refuses masked output.
MASK = "<masked>"
_LINE_FORMATS = {"dotenv": dotenv_lines, "env-file": env_file_lines}


def main(arguments: Namespace) -> int:
    report, output_format, show = Report(), arguments.format, arguments.show_secrets
    output = ""
    with report.collecting():
        run = Run(arguments.file_path)
        plan = selected_plan(arguments, run, report)
        refuse_own_outputs(plan, report)
        results = Resolution(plan, run, report).finish(show_progress)
        refuse_waiting(results, report)
        if lines := _LINE_FORMATS.get(output_format):
            output = "".join(lines(results, None if show else MASK, report))
        elif report.failed:
            output = ""
        elif output_format == "json":
            items = list(_bodies(results, show))
            output = json.dumps({"apiVersion": "v1", "kind": "List", "items": items}, indent=2)
            output += "\n"
        else:
            output = yaml.dump_all(_bodies(results, show), Dumper=Dumper, sort_keys=False)
    if not show and not report.failed:
        report.notice(NOWHERE, "values are masked; --show-secrets prints them")
    show_problems(report)
    if report.failed:
        return 1
    sys.stdout.write(output)
    return 0


def _bodies(results: list[Resolved], show: bool) -> Iterator[dict[str, object]]:
    for result in results:
        for secret in result.desired_secrets():
            shown = secret if show else secret._replace(data=dict.fromkeys(secret.data, MASK))
            yield shown.body()
