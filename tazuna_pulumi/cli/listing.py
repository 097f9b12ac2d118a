"""`list`: which key of which Secret comes from where."""

import re
from argparse import Namespace
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import unquote

from ..contract import Run
from ..core.plan import Plan
from ..core.problems import NOWHERE, Report, count, listing, quote, readable_json
from ..locking.readers import readers_of
from ..resolve.origins import ANY, Origin, origins
from .selection import check_live_flags, checked_plans, in_the_cluster
from .terminal import show_problems, table

if TYPE_CHECKING:
    from ..kube.client import SecretsApi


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

    @property
    def secret(self) -> str:
        return f"{self.namespace}/{self.name}" if self.name else ""

    def uses(self, text: str) -> bool:
        searched = (self.provider, self.uri, unquote(self.uri), self.field)
        return any(text.casefold() in each.casefold() for each in searched)


def main(arguments: Namespace, report: Report) -> int:
    plans = list(checked_plans(arguments, report))
    check_live_flags(arguments, report)
    if arguments.live and len(plans) > 1:
        message = f"--live asks one cluster, and the file declares {listing(dict(plans))}"
        report.error(NOWHERE, message, "choose one of them with -e")
    report.raise_errors()
    api = None
    if arguments.live:
        ((environment, plan),) = plans
        plan, api = in_the_cluster(plan, arguments, report)
        plans = [(environment, plan)]
    every = sorted({row for environment, plan in plans for row in _rows(environment, plan)})
    folders = _folders_that_may_contain(arguments, plans, report) if arguments.uses else set()
    rows = [r for r in every if r.uses(arguments.uses) or (r.provider, r.uri, r.field) in folders]
    if arguments.uses and not rows:
        message = f"no provider, uri or field has {quote(arguments.uses)}"
        if unnamed := {(row.provider, row.uri) for row in every if row.field == ANY}:
            message += (
                f"; but the files take fields from {count(len(unnamed), 'item')} without naming "
                "them, so search for the item or its provider too"
            )
        report.notice(NOWHERE, message)
    used_by = _used_by(api, plans[0][1], rows, report) if api else None
    show_problems(report)
    if arguments.format == "json":
        found = [row._asdict() | ({"usedBy": used_by[row]} if used_by else {}) for row in rows]
        print(readable_json(found, indent=2))
    else:
        cells = _cells(rows, used_by)
        print("\n".join(_markdown(cells) if arguments.format == "markdown" else table(cells)))
    return 0


def _folders_that_may_contain(
    arguments: Namespace, plans: Sequence[tuple[str, Plan]], report: Report
) -> set[Origin]:
    """Find the entries that take all of a folder in which the text may name an item."""
    path = arguments.file_path
    readers = (r for _, plan in plans for r in readers_of(plan, Run(path, offline=True), report))
    containing = (reader for reader in readers if reader.may_contain(arguments.uses))
    return {Origin(reader.provider, reader.question.entry.uri, ANY) for reader in containing}


def _rows(environment: str, plan: Plan) -> Iterator[_Row]:
    for definition in plan.definitions:
        secrets = [(t.namespace.reveal(), t.name.reveal()) for t in definition.targets]
        for key, origin in origins(definition):
            for secret in secrets or [("", "")]:
                # `str` hides text from Terraform state.
                yield _Row(*map(str, (environment, definition.name, *secret, key, *origin)))


def _used_by(
    secrets: "SecretsApi", plan: Plan, rows: Sequence[_Row], report: Report
) -> dict[_Row, list[str]]:
    from ..kube.workloads import WorkloadsApi

    api = WorkloadsApi(secrets.transport)
    shown = {row.secret for row in rows}
    targets = (t for each in plan.definitions for t in each.targets if t.id in shown)
    users = api.users_of(targets, report)
    unexamined = {namespace for namespace, _ in api.forbidden}

    def users_of(row: _Row) -> Iterator[str]:
        for workload, use in users.get(row.secret, ()):
            if row.key == ANY or use.takes(row.key):
                yield workload.id

    found = {row: sorted(set(users_of(row))) for row in rows}
    for row in rows:
        if row.namespace in unexamined:
            found[row].append("?")  # An empty list would pass for an all-clear.
    return found


def _cells(rows: Sequence[_Row], used_by: Mapping[_Row, list[str]] | None) -> list[list[str]]:
    """Return the table with its heading. Its columns are fixed, so that two commits compare."""
    lines = [["ENVIRONMENT", "MANIFEST", "SECRET", "KEY", "PROVIDER", "URI", "FIELD"]]
    if used_by is not None:
        lines[0].append("USED BY")
    for row in rows:
        cells = [
            row.environment,
            row.manifest,
            row.secret,
            row.key,
            row.provider,
            row.uri,
            row.field,
        ]
        if used_by is not None:
            cells.append(", ".join(used_by[row]))
        lines.append([_on_one_line(cell) or "-" for cell in cells])
    return lines


def _on_one_line(text: str) -> str:
    return text if text.isprintable() else readable_json(text)


def _markdown(cells: Sequence[list[str]]) -> list[str]:
    heading, *body = cells
    # A "_" between letters starts no emphasis.
    special = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])")
    escaped = ([special.sub(r"\\\g<0>", cell) for cell in row] for row in body)
    lines = [[name.capitalize() for name in heading], ["---"] * len(heading), *escaped]
    return [f"| {' | '.join(line)} |" for line in lines]
