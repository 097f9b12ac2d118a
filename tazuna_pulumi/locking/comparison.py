"""Compares one environment's part of the lock with what its sources serve now."""

from collections.abc import Collection, Iterable, Sequence
from typing import Literal, NamedTuple

from ..contract import Fields, Version
from ..core.versions import ItemKey, Lock, Locked
from ..resolve.fetch import Answers, cleaning_up
from .changes import EnvironmentSources, changed_keys
from .readers import (
    Item,
    Match,
    Reader,
    ask,
    by_item,
    by_provider,
    check_answers,
    meant_items,
    name_match,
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

    def readers(self, readers: Iterable[Reader]) -> list[Reader]:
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


class ItemStatus(NamedTuple):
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


class LockStatus(NamedTuple):
    items: list[ItemStatus]
    unversioned: list[Unversioned]


def compare(
    sources: EnvironmentSources, lock: Lock, selection: Selection, *, will_write: bool
) -> LockStatus:
    """Read the newest versions. Raises ProblemError.

    If the lock is to be written, a version that could not be deployed is an error.
    """
    _, run, report, progress = sources
    environment = sources.environment
    lines = _lines_of(lock, environment)
    readers = sources.readers({})
    selected = selection.readers(readers)
    chosen = worth_reading(selected, selection.uses, by_provider(lines))
    run.wants_versions = True
    statuses = []
    with cleaning_up(run, report):
        answers = ask(chosen, progress)
        served = {(r.provider, item): v for r in chosen for item, v in r.served(answers).items()}
        known = [*lines, *served]
        readers_by_item = by_item(readers, by_provider(known))
        for item in selection.items(chosen, known, readers_by_item):
            key, locked, version = ItemKey(environment, *item), lines.get(item), served.get(item)
            its_readers = readers_by_item.get(item, [])
            is_named = will_write and name_match(selection.uses, *item) is Match.WHOLE
            state = _state(locked, version)
            may_stay_held = state != "current" and its_readers and not is_named
            if locked and may_stay_held and _stays_held(sources, its_readers, key, locked, version):
                state = "held"
            is_certain = selection.sees_all_uses and all(r.has_fields(answers) for r in its_readers)
            if state != "unused" or is_certain:
                touched = (r for r in its_readers if not version or r.may_read(key.item, answers))
                statuses.append(ItemStatus(key, state, locked, version, secrets_of(touched)))

    to_check = _answers_to_check(chosen, answers, statuses, will_write=will_write)
    check_answers(chosen, to_check, report)
    report.raise_errors()
    matching = (each for each in selected if each.match(selection.uses))
    return LockStatus(statuses, _unversioned(matching, answers, environment))


def to_release(sources: EnvironmentSources, lock: Lock, selection: Selection) -> list[ItemStatus]:
    """List the selected lines of the lock, without reading a source. Raises ProblemError."""
    lines = _lines_of(lock, sources.environment)
    readers = sources.readers({})
    readers_by_item = by_item(readers, by_provider(lines))
    statuses = []
    for item in selection.items(selection.readers(readers), lines, readers_by_item):
        its_readers = readers_by_item.get(item, [])
        # A selected manifest's folder may only seem to cover what another manifest names.
        naming = [each for each in its_readers if item[1] in each.names]
        if not naming or selection.readers(naming):
            key = ItemKey(sources.environment, *item)
            statuses.append(ItemStatus(key, "unused", lines[item], None, secrets_of(its_readers)))
    return statuses


def _lines_of(lock: Lock, environment: str) -> dict[Item, Locked]:
    return {key[1:]: line for key, line in lock.items() if key.environment == environment}


def _state(locked: Locked | None, served: Version | None) -> State:
    if not locked:
        return "unlisted"
    if locked.version == served:
        return "current"
    return "behind" if served else "unused"


def _stays_held(
    sources: EnvironmentSources,
    readers: Iterable[Reader],
    key: ItemKey,
    locked: Locked,
    served: Version | None,
) -> bool:
    """Tell whether the source still has what a rollback went away from.

    A further version mends nothing if it only edits another field, so the values are compared.
    """
    if not locked.held_from:
        return False
    if served in (None, locked.held_from):
        return True
    sources = sources.narrowed_to(readers)
    versions = locked.version, locked.held_from, served
    held, bad, newest = (
        sources.read([key], {key: Locked(each)}) for each in filter(None, versions)
    )
    for reading in (held, bad, newest):
        failed = [each for each in reading.readers if not each.has_fields(reading.answers)]
        if any(each.lacks_its_item(reading.answers) for each in failed):
            return False
        check_answers(failed, reading.answers, sources.report)
    undone = changed_keys(held, bad)
    return bool(undone) and undone.isdisjoint(changed_keys(bad, newest))


def _answers_to_check(
    readers: Iterable[Reader], answers: Answers, statuses: Sequence[ItemStatus], *, will_write: bool
) -> Answers:
    """Leave out what a run will not read. The version that a rollback left may well be broken."""
    found = {each.key[1:] for each in statuses}
    held = by_provider(each.key[1:] for each in statuses if each.state == "held")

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
        answer = answers.get(reader.question.key)
        takes_a_field = isinstance(answer, Fields) and (
            request.all or request.whole or any(key in answer.values for key in request.keys)
        )
        if not reader.names or (takes_a_field and not reader.served(answers)):
            uri = str(request.uri) if source.has_versions else ""
            found.add(Unversioned(environment, source.name, source.type, uri))
    return sorted(found)
