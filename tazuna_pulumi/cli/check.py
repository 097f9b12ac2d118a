"""`check`: every problem that can be found without a source or a cluster."""

import sys

from ..formats.tazuna.repository import declared_environments
from ..problems import Report, count, unquoted
from ..resolve.plan import Manifest, Plan
from ..resolve.resolution import Resolution
from ..text.files import File

_MAX_ROWS = 30


def check(path: str, environment: str | None, tags: list[str] | None, *, strict: bool) -> int:
    report = Report(offline=True)
    declared = declared_environments(File.root(path)) if environment is None else []
    tables = []
    names: list[str | None] = [*declared] or [environment]
    for name in names:
        with report.collecting():
            resolution = Resolution(path, name, tags, report)
            resolution.finish(lambda _: None)
            tables.append(_table(resolution.plan, name))

    for problem in report.problems():
        print(problem, file=sys.stderr)
    errors, warnings = (len(report.problems(kind)) for kind in ("error", "warning"))
    if errors or (strict and warnings):
        print(f"failed: {count(errors, 'error')}, {count(warnings, 'warning')}", file=sys.stderr)
        return 1
    print("\n\n".join(tables))
    return 0


def _table(plan: Plan, environment: str | None) -> str:
    rows = [("MANIFEST", "PROVIDERS", "SECRETS")]
    for manifest in plan.manifests[:_MAX_ROWS]:
        providers = ", ".join(map(unquoted, _providers([manifest])))
        secrets = ", ".join(target.id for target in manifest.targets)
        rows.append((unquoted(manifest.name), providers or "-", secrets or "-"))
    widths = [max(len(row[column]) for row in rows) for column in (0, 1)]
    lines = [f"{name:{widths[0]}}  {used:{widths[1]}}  {secrets}" for name, used, secrets in rows]
    if len(plan.manifests) > _MAX_ROWS:
        lines.append(f"... and {len(plan.manifests) - _MAX_ROWS} more")
    totals = (
        count(len(plan.manifests), "manifest"),
        count(len(_providers(plan.manifests)), "provider"),
        count(sum(len(manifest.targets) for manifest in plan.manifests), "Secret"),
    )
    where = f" in the environment {unquoted(environment)}" if environment else ""
    return "\n".join([*lines, f"ok: {', '.join(totals)}{where}"])


def _providers(manifests: list[Manifest]) -> list[str]:
    return list({s.provider.name: None for m in manifests for s in m.sources if s.provider})
