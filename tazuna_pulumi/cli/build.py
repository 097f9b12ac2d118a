"""`build`: fetches the values and prints them, masked unless asked."""

import json
import re
import sys
from collections.abc import Iterator

import yaml

from ..contract import Run
from ..formats.tazuna.plan import read_plan
from ..problems import NOWHERE, Report, quote
from ..resolve.resolution import Resolution
from ..resolve.resolved import Resolved
from .dotenv import dotenv_lines
from .loops import refuse_own_outputs

# Not base64, so the API server refuses masked output.
MASK = "<masked>"


class _Dumper(getattr(yaml, "CSafeDumper", yaml.SafeDumper)):  # type: ignore[misc]
    """Also quotes what only kubectl's parser takes for a number or a boolean: 1e3, 0o7, y."""


_Dumper.add_implicit_resolver("!not-text", re.compile(r"[-+.]?\.?\d|[yYnN]$"), None)


def build(
    path: str,
    environment: str | None,
    tags: list[str] | None,
    variables: dict[str, str],
    *,
    output_format: str,
    show: bool,
) -> int:
    report = Report()
    output = ""
    with report.collecting():
        run = Run(path)
        plan = read_plan(run, environment, tags, report, variables=variables)
        refuse_own_outputs(plan, report)
        results = Resolution(plan, run, report).finish(_show_progress)
        for result in results:
            if result.waiting:
                message = f"the values of {quote(result.definition.name)} need a Pulumi run"
                report.error(result.definition.at, message, "use `pulumi preview`, or other tags")
        if output_format == "dotenv":
            output = "".join(dotenv_lines(results, None if show else MASK, report))
        elif output_format == "json":
            items = list(_secrets(results, show))
            output = json.dumps({"apiVersion": "v1", "kind": "List", "items": items}, indent=2)
            output += "\n"
        else:
            output = yaml.dump_all(_secrets(results, show), Dumper=_Dumper, sort_keys=False)
    _show_progress("")
    if not show and not report.failed:
        report.notice(NOWHERE, "values are masked; --show-secrets prints them")
    for problem in report.problems():
        print(problem, file=sys.stderr)
    if report.failed:
        return 1
    sys.stdout.write(output)
    return 0


def _show_progress(message: str) -> None:
    if sys.stderr.isatty():
        print(f"\r\x1b[K{message}", end="", file=sys.stderr, flush=True)


def _secrets(results: list[Resolved], show: bool) -> Iterator[dict[str, object]]:
    for result in results:
        for target in result.definition.targets:
            yield {
                "apiVersion": "v1",
                "kind": "Secret",
                "metadata": target.metadata(),
                "type": target.type,
                "data": result.of(target.id).base64()
                if show
                else dict.fromkeys(result.values, MASK),
            }
