"""Reads items at chosen versions, and tells which keys differ between two of those."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from ..contract import Answer, Field, Fields, Run, Value
from ..core.plan import Plan
from ..core.problems import Report
from ..core.versions import ItemKey, Lock
from ..resolve.assemble import assemble
from ..resolve.fetch import Answers, Question
from ..resolve.origins import ANY, origins
from .readers import Progress, Reader, ask, by_provider, definitions_of, readers_of


class Reading(NamedTuple):
    """Every reader of some items, and what each was answered."""

    readers: list[Reader]
    answers: Answers


class EnvironmentSources(NamedTuple):
    """One environment's sources. Its plan has no lock of its own."""

    plan: Plan
    run: Run
    report: Report
    progress: Progress

    @property
    def environment(self) -> str:
        return self.plan.environment

    def readers(self, lock: Lock) -> list[Reader]:
        return readers_of(self.plan.locked_by(lock, self.environment), self.run, self.report)

    def narrowed_to(self, readers: Iterable[Reader]) -> "EnvironmentSources":
        """Leave out the manifests that have none of these readers."""
        return self._replace(plan=self.plan._replace(definitions=definitions_of(readers)))

    def read(self, items: Iterable[ItemKey], lock: Lock) -> Reading:
        """Read the items as a run with this lock would."""
        names = by_provider(key[1:] for key in items)
        readers = [each for each in self.readers(lock) if each.covered(names)]
        return Reading(readers, ask(readers, self.progress))


def changed_keys(before: Reading, after: Reading) -> set[tuple[str, str]]:
    """Pair each manifest with each of its keys that gets another value."""
    questions = (reader.question for reader in after.readers)
    return {
        (each.definition.name, key)
        for each in questions
        for key in _changed_by(each, before.answers[each.key], after.answers[each.key])
    }


def _changed_by(question: Question, old: Answer, new: Answer) -> set[str]:
    """Name the keys that the entry gives another value, by themselves or through a template."""
    source, _, definition, entry = question
    before, after = (each if isinstance(each, Fields) else Fields("", {}) for each in (old, new))
    fields = _differing(before.values, after.values)
    if fields or _bytes(before.whole) != _bytes(after.whole):
        fields.add(ANY)
    keys = {
        key
        for key, origin in origins(definition)
        if key != ANY and origin[:2] == (source.name, entry.uri) and origin.field in fields
    }

    def taken(answer: Fields) -> Mapping[str, Field]:
        alone = definition._replace(entries=(entry,))
        return assemble(alone, lambda _: answer, Report()).values()

    # Only the source knows the keys of `all`.
    return keys | _differing(taken(before), taken(after)) if entry.all else keys


def _differing(old: Mapping[str, Field], new: Mapping[str, Field]) -> set[str]:
    return {name for name in (*old, *new) if _bytes(old.get(name)) != _bytes(new.get(name))}


def _bytes(field: Field | None) -> bytes | None:
    return field.reveal() if isinstance(field, Value) else None
