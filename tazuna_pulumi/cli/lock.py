"""`lock`: lists the versions that the sources serve now, checks them, or takes them out."""

from argparse import Namespace
from collections.abc import Sequence

from ..contract import Run
from ..core.problems import NOWHERE, Report, error, quote
from ..core.versions import Lock
from ..files.tazuna.lock_file import LockFile
from ..files.tazuna.plan import read_plan
from ..files.tazuna.repository import declared_environments
from ..files.text.reading import File
from ..locking.changes import EnvironmentSources
from ..locking.comparison import ItemStatus, LockStatus, Selection, Unversioned, compare, to_release
from .lock_output import as_json, as_text
from .selection import selected_environments
from .terminal import show_problems, show_progress

_BEHIND = 3


def main(arguments: Namespace, report: Report) -> int:
    root = File.root(arguments.file_path)
    file = LockFile(root)
    sees_all_uses = not (arguments.tags or arguments.var)
    selection = Selection(arguments.uses or "", arguments.manifest or (), sees_all_uses)
    statuses, unversioned = _examine(arguments, file.lock, selection, report)
    if selection == Selection() and arguments.environment is None:
        statuses += _of_other_environments(file.lock, declared_environments(root) or [""])
    statuses.sort(key=lambda each: each.key)
    if arguments.uses and not (statuses or unversioned):
        what = f"line of {file.name}" if arguments.release else "provider, uri or field"
        raise error(NOWHERE, f"no {what} has {quote(arguments.uses)}")

    if not arguments.check:
        lines = {**file.lock, **{each.key: each.to_write for each in statuses}}
        file.save({key: line for key, line in lines.items() if line})
    show_problems(report)
    is_behind = any(each.state in ("behind", "held", "unlisted") for each in statuses)
    status = LockStatus(statuses, unversioned)
    print(as_json(status) if arguments.format == "json" else as_text(status, file.name, arguments))
    return _BEHIND if arguments.check and is_behind else 0


def _examine(arguments: Namespace, lock: Lock, selection: Selection, report: Report) -> LockStatus:
    statuses: list[ItemStatus] = []
    unversioned: list[Unversioned] = []
    plans = []
    for name in selected_environments(arguments):
        run = Run(arguments.file_path)
        plan = read_plan(run, name, arguments.tags, report, variables=dict(arguments.var), lock={})
        plans.append((plan, run))
    # A manifest need not be in every environment.
    together = plan._replace(definitions=tuple(d for each, _ in plans for d in each.definitions))
    together.named(selection.manifests, "--manifest", report)
    report.raise_errors()
    for plan, run in plans:
        sources = EnvironmentSources(plan, run, Report(parent=report), show_progress)
        with report.collecting():
            if arguments.release:
                statuses += to_release(sources, lock, selection)
                continue
            found = compare(sources, lock, selection, will_write=not arguments.check)
            statuses += found.items
            unversioned += found.unversioned
    report.raise_errors()
    return LockStatus(statuses, unversioned)


def _of_other_environments(lock: Lock, declared: Sequence[str]) -> list[ItemStatus]:
    gone = (key for key in lock if key.environment not in declared)
    return [ItemStatus(key, "unused", lock[key], None) for key in gone]
