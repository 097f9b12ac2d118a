"""Compares one environment's part of the lock with what its sources serve now."""

from collections.abc import Collection, Iterable, Sequence
from typing import Literal, NamedTuple

from ..contract import Run, Version
from ..core.plan import Plan
from ..core.problems import Report
from ..core.versions import ItemKey, Lock, Locked
from ..resolve.fetch import Answers, cleaning_up
from .readers import (
    Item,
    Match,
    Progress,
    Reader,
    ask,
    by_item,
    by_provider,
    check_answers,
    meant_items,
    name_match,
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

    def items(
        self, readers: Iterable[Reader], known: Collection[Item], in_use: Collection[Item]
    ) -> list[Item]:
        """Pick from the known items those that the readers read, and those that nothing reads."""
        names = by_provider(known)
        read = ((reader, item) for reader in readers for item in reader.covered(names))
        unread = set(known).difference(in_use) if self.sees_all_uses and not self.manifests else ()
        return sorted(meant_items(self.uses, read, unread))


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
    will_write: bool,
) -> Comparison:
    """Read the newest versions for a plan that has no lock of its own. Raises ProblemError.

    If the findings are to be written, a version that could not be deployed is an error.
    """
    lines = _lines_of(lock, environment)
    readers = readers_of(plan, run, report)
    selected = selection.among(readers)
    chosen = worth_reading(selected, selection.uses, by_provider(lines))
    run.wants_versions = True
    with cleaning_up(run, report):
        answers = ask(chosen, progress)

    served = {(r.provider, item): v for r in chosen for item, v in r.served(answers).items()}
    known = [*lines, *served]
    readers_by_item = by_item(readers, by_provider(known))
    findings = []
    for item in selection.items(chosen, known, readers_by_item):
        locked, version, its_readers = (
            lines.get(item),
            served.get(item),
            readers_by_item.get(item, []),
        )
        # Naming an item ends its hold. Otherwise only a further version in the source does.
        is_named = will_write and name_match(selection.uses, *item) is Match.WHOLE
        state = _state(locked, version, keeps_hold=bool(its_readers) and not is_named)
        is_certain = selection.sees_all_uses and all(r.has_fields(answers) for r in its_readers)
        if state != "unused" or is_certain:
            key = ItemKey(environment, *item)
            findings.append(Finding(key, state, locked, version, secrets_of(its_readers)))

    check_answers(
        chosen, _answers_to_check(chosen, answers, findings, will_write=will_write), report
    )
    report.raise_errors()
    matching = (each for each in selected if each.match(selection.uses))
    return Comparison(findings, _unversioned(matching, answers, environment))


def to_release(
    plan: Plan, run: Run, environment: str, lock: Lock, selection: Selection, report: Report
) -> list[Finding]:
    """List the selected lines of the lock, without reading a source. Raises ProblemError."""
    lines = _lines_of(lock, environment)
    readers = readers_of(plan, run, report)
    readers_by_item = by_item(readers, by_provider(lines))
    findings = []
    for item in selection.items(selection.among(readers), lines, readers_by_item):
        secrets = secrets_of(readers_by_item.get(item, ()))
        findings.append(Finding(ItemKey(environment, *item), "unused", lines[item], None, secrets))
    return findings


def _lines_of(lock: Lock, environment: str) -> dict[Item, Locked]:
    return {key[1:]: line for key, line in lock.items() if key.environment == environment}


def _state(locked: Locked | None, served: Version | None, *, keeps_hold: bool) -> State:
    if not locked:
        return "unlisted"
    if locked.version == served:
        return "current"
    if keeps_hold and locked.held_from and (not served or served.id == locked.held_from):
        return "held"
    return "behind" if served else "unused"


def _answers_to_check(
    readers: Iterable[Reader], answers: Answers, findings: Sequence[Finding], *, will_write: bool
) -> Answers:
    """Leave out what a run will not read. The version that a rollback left may well be broken."""
    found = {each.key[1:] for each in findings}
    held = by_provider(each.key[1:] for each in findings if each.state == "held")

    def matters(reader: Reader) -> bool:
        if not reader.has_fields(answers):
            return not (reader.lacks_its_item(answers) and reader.covered(held))
        is_taken = all((reader.provider, item) in found for item in reader.served(answers))
        return will_write and is_taken and not reader.covered(held)

    return {each.question.key: answers[each.question.key] for each in readers if matters(each)}


def _unversioned(
    readers: Iterable[Reader], answers: Answers, environment: str
) -> list[Unversioned]:
    found = set()
    for reader in readers:
        source, request, *_ = reader.question
        if not reader.names or (reader.has_fields(answers) and not reader.served(answers)):
            uri = str(request.uri) if source.has_versions else ""
            found.add(Unversioned(environment, source.name, source.type, uri))
    return sorted(found)
