"""Holds a run's requests and answers against the lock."""

import shlex
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING

from ..contract import Cause, Failure, Fields, VersionGone
from ..core.plan import Plan
from ..core.problems import Location, ProblemError, Report, quote, shortened, unquoted
from ..core.versions import Locked

if TYPE_CHECKING:
    from .fetch import Question, Source

_AFTER_A_RENAME = (
    "to keep this version, correct the first two columns; for the newest, run `tazuna-pulumi lock`"
)


def among(names: Iterable[str], items: Collection[str]) -> list[str]:
    """Pick the items that have these names. A name that ends in "/" is the start of many."""
    found = []
    for name in names:
        if name.endswith("/"):
            found += [item for item in items if item.startswith(name)]
        elif name in items:
            found.append(name)
    return found


def review_lock(plan: Plan, questions: Iterable["Question"], report: Report) -> None:
    """Say what a rollback holds, and refuse an item that a rename would silently unlock."""
    strays = {key.item: key for key in plan.stray_lines}
    holding = {p for p, lines in plan.locked.items() if any(e.held_from for e in lines.values())}
    held: dict[str, Locked] = {}
    for source, request, *_ in questions:
        names = source.item_names(request) if strays or source.name in holding else ()
        lines = source.locked
        held |= {item: lines[item] for item in among(names, lines) if lines[item].held_from}
        for item in among(names, strays):
            if item not in lines:
                message = (
                    f"{quote(item)} is locked only for an environment or a provider that is not "
                    "declared"
                )
                report.error(plan.stray_lines[strays[item]].at, message, _AFTER_A_RENAME)
    if held:
        items = shortened([_held(item, line) for item, line in sorted(held.items())], "item")
        first = min(line.at for line in held.values())
        until = "until the source has another value and `lock` takes it"
        report.notice(first, f"a rollback holds {'; '.join(items)}, {until}")


def mention_lock(plan: Plan, report: Report) -> None:
    """Say that the lock applies, for whoever wonders why a new value changes nothing."""
    if places := [line.at for lines in plan.locked.values() for line in lines.values()]:
        message = "values are read at the versions of this lock; to look for newer ones, run"
        report.notice(Location(places[0].file), f"{message} `tazuna-pulumi lock --check`")


def _held(item: str, line: Locked) -> str:
    text = f"{quote(item)} at version {unquoted(line.version.id)}"
    if line.held_from and line.held_from != line.version:
        return f"{text} in place of {unquoted(line.held_from.id)}"
    return text


def as_locked(answer: Fields | ProblemError, source: "Source") -> Fields | ProblemError:
    """Refuse an answer that is not from the versions that the lock lists for its provider."""
    if isinstance(answer, VersionGone) and answer.item in source.locked:
        flags = flags_for(answer.item, source.environment)
        hint = (
            f"for an older version, run `tazuna-pulumi rollback {flags}`;\n"
            f"for what the source has now, `tazuna-pulumi lock {flags}`"
        )
        return Failure(answer.cause, answer.message, hint, source.locked[answer.item].at)
    for item, served in answer.versions.items() if isinstance(answer, Fields) else ():
        if (listed := source.locked.get(item)) is None or listed.version == served:
            continue
        if listed.version.id == served.id:
            message = (
                f"{quote(item)} is not the secret that was locked: its version "
                f"{unquoted(served.id)} has another date, so it was made anew,"
                " or this line was edited"
            )
        else:
            message = (
                f"{quote(item)} has moved on to version {served}, and its source cannot serve "
                f"version {unquoted(listed.version.id)}"
            )
        flags = flags_for(item, source.environment)
        hint = f"if its present value is right, run `tazuna-pulumi lock {flags}`"
        return Failure(Cause.UNREADABLE, message, hint, listed.at)
    return answer


def flags_for(item: str, environment: str) -> str:
    """Spell the flags that select just this line, and so end its hold if it has one."""
    selected = ["-e", unquoted(environment)] if environment else []
    return shlex.join(["--uses", unquoted(item), *selected])
