"""`lock`: lists the versions that the sources serve now, checks them, or takes them out."""

import json
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator, Sequence

from ..contract import Run, Version
from ..core.problems import NOWHERE, Report, count, error, listing, quote, shortened, unquoted
from ..core.versions import Lock
from ..files.tazuna.lock_file import LockFile, timestamp
from ..files.tazuna.plan import read_plan
from ..files.tazuna.repository import declared_environments
from ..files.text.reading import File
from ..locking.changes import Sources
from ..locking.comparison import Finding, Selection, Unversioned, compare, to_release
from .selection import selected_environments
from .terminal import item_heading, show_problems, show_progress

_BEHIND = 3


def main(arguments: Namespace, report: Report) -> int:
    root = File.root(arguments.file_path)
    file = LockFile(root)
    sees_all_uses = not (arguments.tags or arguments.var)
    selection = Selection(arguments.uses or "", arguments.manifest or (), sees_all_uses)
    findings, unversioned = _examine(arguments, file.lock, selection, report)
    if selection == Selection() and arguments.environment is None:
        findings += _of_other_environments(file.lock, declared_environments(root) or [""])
    findings.sort(key=lambda each: each.key)
    if arguments.uses and not (findings or unversioned):
        what = f"line of {file.name}" if arguments.release else "provider, uri or field"
        raise error(NOWHERE, f"no {what} has {quote(arguments.uses)}")

    if not arguments.check:
        lines = {**file.lock, **{each.key: each.to_write for each in findings}}
        file.save({key: line for key, line in lines.items() if line})
    show_problems(report)
    is_behind = any(each.state in ("behind", "held", "unlisted") for each in findings)
    if arguments.format == "json":
        print(json.dumps(_document(findings, unversioned), indent=2, ensure_ascii=False))
    else:
        for finding in findings:
            if finding.state != "current":
                print(*_describe(finding, arguments), sep="\n  ")
        for line in shortened(list(dict.fromkeys(map(_name, unversioned))), "such uri"):
            print(line)
        print(_totals(findings, file.name, arguments))
    return _BEHIND if arguments.check and is_behind else 0


def _examine(
    arguments: Namespace, lock: Lock, selection: Selection, report: Report
) -> tuple[list[Finding], list[Unversioned]]:
    findings: list[Finding] = []
    unversioned: list[Unversioned] = []
    plans = []
    for name in selected_environments(arguments):
        run = Run(arguments.file_path)
        plan = read_plan(run, name, arguments.tags, report, variables=dict(arguments.var), lock={})
        plans.append((name or "", plan, run))
    # A manifest need not be in every environment.
    together = plan._replace(definitions=tuple(d for _, each, _ in plans for d in each.definitions))
    together.named(selection.manifests, "--manifest", report)
    report.raise_errors()
    for name, plan, run in plans:
        sources = Sources(plan, run, name, Report(parent=report), show_progress)
        with report.collecting():
            if arguments.release:
                findings += to_release(sources, lock, selection)
                continue
            found = compare(sources, lock, selection, will_write=not arguments.check)
            findings += found.findings
            unversioned += found.unversioned
    report.raise_errors()
    return findings, unversioned


def _of_other_environments(lock: Lock, declared: Sequence[str]) -> list[Finding]:
    gone = (key for key in lock if key.environment not in declared)
    return [Finding(key, "unused", lock[key], None) for key in gone]


def _describe(finding: Finding, arguments: Namespace) -> Iterator[str]:
    key, state, locked, served, secrets = finding
    yield item_heading(key)
    if not locked:
        yield f"{'not listed; the source has' if arguments.check else 'added at'} version {served}"
    elif state == "held":
        source = f"the source's {served} is not mended" if served else "the newest cannot be read"
        yield f"held at version {locked.version} by a rollback; {source}"
        yield "`lock --uses` with its name ends the hold"
        return
    elif served:
        anew = ", of a secret that was made anew" if _is_made_anew(locked.version, served) else ""
        verb = "would move" if arguments.check else "moved"
        yield f"{verb} from version {locked.version} to {served}{anew}"
        if locked.held_from == served:
            yield "this is the version that was rolled back"
        elif locked.held_from:
            yield "this ends the hold of a rollback"
    elif arguments.release:
        yield f"released from version {locked.version}; runs read its newest again"
    else:
        yield f"no longer read{'' if arguments.check else ', and taken out'}"
    if secrets:
        yield f"Secrets: {listing(secrets)}"


def _is_made_anew(old: Version, new: Version) -> bool:
    """Tell whether a later version has the same number as an earlier one, or a lower one."""
    is_counted = old.id.isdecimal() and new.id.isdecimal()
    is_not_above = (
        (len(new.id), new.id) <= (len(old.id), old.id) if is_counted else new.id == old.id
    )
    return is_not_above and new.created > old.created


def _name(source: Unversioned) -> str:
    if source.uri:
        return f"not locked: {quote(source.uri)} has no versions, or names its version itself"
    provider = f"the provider {quote(source.provider)} ({unquoted(source.type)})"
    return f"not locked: {provider} has no versions"


def _totals(findings: Sequence[Finding], name: str, arguments: Namespace) -> str:
    states = Counter(each.state for each in findings)
    if arguments.release:
        return f"{name}: {count(len(findings), 'item')} released"
    if not findings:
        return f"{name}: no item has versions, so there is nothing to list"
    words = {"behind": "moved", "unlisted": "added", "unused": "taken out"}
    if arguments.check:
        words = {"unlisted": "not listed", "unused": "no longer read"}
    totals = (f"{number} {words.get(state, state)}" for state, number in sorted(states.items()))
    return f"{name}: {', '.join(totals)}"


def _document(findings: Sequence[Finding], unversioned: Sequence[Unversioned]) -> object:
    def spelled(version: Version | None) -> object:
        return version and {"version": version.id, "created": timestamp(version.created)}

    items = [
        key._asdict()
        | {
            "state": state,
            "locked": spelled(locked.version if locked else None),
            "source": spelled(served),
            "secrets": secrets,
        }
        for key, state, locked, served, secrets in findings
    ]
    return {"items": items, "unversioned": [each._asdict() for each in unversioned]}
