"""Compares one environment's part of the lock with what its sources serve now."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from ..contract import Fields, Run, Version
from ..core.plan import Plan
from ..core.problems import Report
from ..core.versions import ItemKey, Lock, Locked
from ..resolve.fetch import Answers, cleaning_up
from .readers import (
    Item,
    Progress,
    Reader,
    ask,
    by_item,
    check_answers,
    meant_items,
    readers_of,
    secrets_of,
    worth_reading,
)

State = Literal["current", "behind", "held", "unlisted", "unused"]


class Selection(NamedTuple):
    """Which items a command is about."""

    uses: str = ""
    manifests: Collection[str] = ()
    sees_all_uses: bool = True
    """False if tags or variables may hide entries that other runs have."""

    def among(self, readers: Iterable[Reader]) -> list[Reader]:
        """Keep the readers of the selected manifests."""
        names = self.manifests
        return [each for each in readers if not names or each.question.definition.name in names]


class Finding(NamedTuple):
    key: ItemKey
    state: State
    locked: Locked | None
    served: Version | None
    secrets: Sequence[str] = ()

    @property
    def to_write(self) -> Locked | None:
        """The line that `lock` leaves for the item, if any."""
        if self.state == "held":
            return self.locked
        return Locked(self.served) if self.served else None


class Unversioned(NamedTuple):
    """A provider or a uri for which the lock can list nothing."""

    environment: str
    provider: str
    type: str
    uri: str
    """Empty if the provider's type has no versions at all."""


class Comparison(NamedTuple):
    findings: list[Finding]
    unversioned: list[Unversioned]


def compare(
    plan: Plan,
    run: Run,
    environment: str,
    lock: Lock,
    selection: Selection,
    report: Report,
    progress: Progress,
    *,
    checks_values: bool,
) -> Comparison:
    """Read the newest versions for a plan that has no lock of its own. Raises ProblemError.

    With `checks_values`, a version that could not be deployed is an error.
    """
    listed = plan.locked_by(lock, environment).locked
    readers = readers_of(plan, run, report)
    selected = selection.among(readers)
    chosen = worth_reading(selected, selection.uses, listed)
    run.wants_versions = True
    with cleaning_up(run, report):
        answers = ask(chosen, progress)

    served = {(r.provider, item): v for r in chosen for item, v in r.served(answers).items()}
    known = {provider: set(items) for provider, items in listed.items()}
    for provider, item in served:
        known.setdefault(provider, set()).add(item)
    users = by_item(readers, known)
    lines = {(p, item): line for p, items in listed.items() for item, line in items.items()}
    orphans = () if selection.manifests else lines.keys() - users.keys()
    read = ((reader, item) for reader in chosen for item in reader.covered(known))

    findings = []
    for each in sorted(meant_items(selection.uses, read, orphans)):
        locked, version, its_users = lines.get(each), served.get(each), users.get(each, [])
        # Naming an item ends its hold. Otherwise only a further version in the source does.
        keeps_hold = bool(its_users) and not selection.uses
        state = _state(locked, version, keeps_hold=keeps_hold)
        may_be_used = not selection.sees_all_uses or _has_unread(its_users, answers)
        if state != "unused" or not may_be_used:
            key = ItemKey(environment, *each)
            findings.append(Finding(key, state, locked, version, secrets_of(its_users)))

    to_check = _answers_to_check(chosen, answers, findings, checks_values=checks_values)
    check_answers(chosen, to_check, report)
    report.raise_errors()
    matching = (each for each in selected if each.match(selection.uses))
    return Comparison(findings, _unversioned(matching, answers, environment))


def _state(locked: Locked | None, served: Version | None, *, keeps_hold: bool) -> State:
    if not locked:
        return "unlisted"
    if locked.version == served:
        return "current"
    if keeps_hold and locked.held_from and (not served or served.id == locked.held_from):
        return "held"
    return "behind" if served else "unused"


def _has_unread(readers: Iterable[Reader], answers: Answers) -> bool:
    return any(reader.question.key not in answers for reader in readers)


def _answers_to_check(
    readers: Iterable[Reader], answers: Answers, findings: Sequence[Finding], *, checks_values: bool
) -> Answers:
    """Leave out what a run will not read. The version that a rollback left may well be broken."""
    states: Mapping[Item, State] = {each.key[1:]: each.state for each in findings}
    held: dict[str, set[str]] = {}
    for (provider, item), state in states.items():
        if state == "held":
            held.setdefault(provider, set()).add(item)

    def matters(reader: Reader) -> bool:
        if not isinstance(answers[reader.question.key], Fields):
            return not (reader.lacks_its_item(answers) and reader.covered(held))
        is_taken = all((reader.provider, item) in states for item in reader.served(answers))
        return checks_values and is_taken and not reader.covered(held)

    return {each.question.key: answers[each.question.key] for each in readers if matters(each)}


def _unversioned(
    readers: Iterable[Reader], answers: Answers, environment: str
) -> list[Unversioned]:
    found = set()
    for reader in readers:
        source, was_read = reader.question.source, reader.question.key in answers
        if not reader.names or (
            was_read
            and isinstance(answers[reader.question.key], Fields)
            and not reader.served(answers)
        ):
            uri = reader.question.request.uri if source.has_versions else ""
            found.add(Unversioned(environment, source.name, source.type, str(uri)))
    return sorted(found)


def to_release(
    plan: Plan, run: Run, environment: str, lock: Lock, selection: Selection, report: Report
) -> list[Finding]:
    """List the selected lines of the lock, without reading a source. Raises ProblemError."""
    listed = plan.locked_by(lock, environment).locked
    readers = readers_of(plan, run, report)
    users = by_item(readers, listed)
    read = (
        (reader, item) for reader in selection.among(readers) for item in reader.covered(listed)
    )
    lines = {(p, item): line for p, items in listed.items() for item, line in items.items()}
    takes_orphans = selection.sees_all_uses and not selection.manifests
    orphans = lines.keys() - users.keys() if takes_orphans else ()
    return [
        Finding(
            ItemKey(environment, *each),
            "unused",
            lines[each],
            None,
            secrets_of(users.get(each, ())),
        )
        for each in sorted(meant_items(selection.uses, read, orphans))
    ]
