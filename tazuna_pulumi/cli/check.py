"""`check`: every problem that can be found without a source or a cluster."""

import sys
from collections.abc import Sequence

from ..contract import Run
from ..formats.tazuna.plan import read_plan
from ..formats.tazuna.repository import declared_environments
from ..model import Definition
from ..problems import Report, count, unquoted
from ..resolve.resolution import Resolution
from ..text.files import File
from .loops import refuse_own_outputs

_MAX_ROWS = 30


def check(
    path: str,
    environment: str | None,
    tags: list[str] | None,
    variables: dict[str, str],
    *,
    strict: bool,
) -> int:
    report = Report()
    declared = declared_environments(File.root(path)) if environment is None else []
    tables = []
    names: list[str | None] = [*declared] or [environment]
    for name in names:
        with report.collecting():
            run = Run(path, offline=True)
            plan = read_plan(run, name, tags, report, variables=variables)
            refuse_own_outputs(plan, report)
            Resolution(plan, run, report).finish()
            tables.append(_table(plan.definitions, name))

    for problem in report.problems():
        print(problem, file=sys.stderr)
    errors, warnings = (len(report.problems(kind)) for kind in ("error", "warning"))
    if errors or (strict and warnings):
        print(f"failed: {count(errors, 'error')}, {count(warnings, 'warning')}", file=sys.stderr)
        return 1
    print("\n\n".join(tables))
    return 0


def _table(manifests: Sequence[Definition], environment: str | None) -> str:
    rows = [("MANIFEST", "PROVIDERS", "SECRETS")]
    for manifest in manifests[:_MAX_ROWS]:
        providers = ", ".join(map(unquoted, _providers([manifest])))
        secrets = ", ".join(target.id for target in manifest.targets)
        rows.append((unquoted(manifest.name), providers or "-", secrets or "-"))
    widths = [max(len(row[column]) for row in rows) for column in (0, 1)]
    lines = [f"{name:{widths[0]}}  {used:{widths[1]}}  {secrets}" for name, used, secrets in rows]
    if len(manifests) > _MAX_ROWS:
        lines.append(f"... and {len(manifests) - _MAX_ROWS} more")
    totals = (
        count(len(manifests), "manifest"),
        count(len(_providers(manifests)), "provider"),
        count(sum(len(manifest.targets) for manifest in manifests), "Secret"),
    )
    where = f" in the environment {unquoted(environment)}" if environment else ""
    return "\n".join([*lines, f"ok: {', '.join(totals)}{where}"])


def _providers(manifests: Sequence[Definition]) -> list[str]:
    return list({e.provider.name: None for m in manifests for e in m.entries if e.provider})
