"""`list`: which key of which Secret comes from where."""

import json
import re
from argparse import Namespace
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from urllib.parse import unquote

from ..core.plan import Plan
from ..core.problems import NOWHERE, Report, count, quote
from ..resolve.origins import ANY, origins
from .selection import checked_plans
from .terminal import show_problems, table


class _Row(NamedTuple):
    """One key's origin, in the names of the JSON output. What does not apply is empty."""

    environment: str
    manifest: str
    namespace: str
    name: str
    key: str
    provider: str
    uri: str
    field: str

    def uses(self, text: str) -> bool:
        searched = (self.provider, self.uri, unquote(self.uri), self.field)
        return any(text.casefold() in each.casefold() for each in searched)


def main(arguments: Namespace, report: Report) -> int:
    plans = list(checked_plans(arguments, report))
    report.raise_errors()
    every = sorted({row for environment, plan in plans for row in _rows(environment, plan)})
    rows = [row for row in every if row.uses(arguments.uses)]
    if arguments.uses and not rows:
        message = f"no provider, uri or field has {quote(arguments.uses)}"
        if unnamed := {(row.provider, row.uri) for row in every if row.field == ANY}:
            message += (
                f"; but the files take fields from {count(len(unnamed), 'item')} without naming "
                "them, so search for the item too"
            )
        report.notice(NOWHERE, message)
    show_problems(report)
    if arguments.format == "json":
        print(json.dumps([row._asdict() for row in rows], indent=2, ensure_ascii=False))
    else:
        lines = _markdown(rows) if arguments.format == "markdown" else table(_cells(rows))
        print("\n".join(lines))
    return 0


def _rows(environment: str, plan: Plan) -> Iterator[_Row]:
    for definition in plan.definitions:
        secrets = [(t.namespace.reveal(), t.name.reveal()) for t in definition.targets]
        for key, origin in origins(definition):
            for secret in secrets or [("", "")]:
                # `str` hides text from Terraform state.
                yield _Row(*map(str, (environment, definition.name, *secret, key, *origin)))


def _cells(rows: Sequence[_Row]) -> list[list[str]]:
    """Return the table with its heading. Its columns are fixed, so that two commits compare."""
    lines = [["ENVIRONMENT", "MANIFEST", "SECRET", "KEY", "PROVIDER", "URI", "FIELD"]]
    for row in rows:
        secret = f"{row.namespace}/{row.name}" if row.name else ""
        cells = (row.environment, row.manifest, secret, row.key, row.provider, row.uri, row.field)
        lines.append([_on_one_line(cell) or "-" for cell in cells])
    return lines


def _on_one_line(text: str) -> str:
    return text if text.isprintable() else json.dumps(text)


def _markdown(rows: Sequence[_Row]) -> list[str]:
    heading, *body = _cells(rows)
    # A "_" between letters starts no emphasis.
    special = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])")
    escaped = ([special.sub(r"\\\g<0>", cell) for cell in row] for row in body)
    lines = [[name.capitalize() for name in heading], ["---"] * len(heading), *escaped]
    return [f"| {' | '.join(line)} |" for line in lines]
