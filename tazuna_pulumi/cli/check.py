"""`check`: every problem that can be found without a source or a cluster."""

import sys
from argparse import Namespace
from collections.abc import Sequence

from ..core.plan import Definition
from ..core.problems import Report, count, unquoted
from .selection import checked_plans
from .terminal import show_problems, table

_MAX_ROWS = 30


def main(arguments: Namespace, report: Report) -> int:
    tables = [_table(plan.definitions, name) for name, plan in checked_plans(arguments, report)]
    show_problems(report)
    errors, warnings = (len(report.problems(kind)) for kind in ("error", "warning"))
    if errors or (arguments.strict and warnings):
        print(f"failed: {count(errors, 'error')}, {count(warnings, 'warning')}", file=sys.stderr)
        return 1
    print("\n\n".join(tables))
    return 0


def _table(manifests: Sequence[Definition], environment: str) -> str:
    rows = [("MANIFEST", "PROVIDERS", "SECRETS")]
    for manifest in manifests[:_MAX_ROWS]:
        providers = ", ".join(map(unquoted, _providers([manifest])))
        secrets = ", ".join(t.id + (" (merge)" if t.merge else "") for t in manifest.targets)
        rows.append((unquoted(manifest.name), providers or "-", secrets or "-"))
    lines = table(rows)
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
