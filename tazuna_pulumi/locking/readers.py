"""Finds the entries that read items with versions, chooses among them, and asks their sources."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple
from urllib.parse import unquote

from ..contract import Cause, Failure, Fields, Run, Version
from ..core.plan import Definition, Plan
from ..core.problems import Report
from ..resolve.fetch import Answers, Fetch, Question, valid_questions
from ..resolve.locking import among
from ..resolve.resolution import Resolver

Item = tuple[str, str]
"""The name of a provider, and that of one of its items."""
Progress = Callable[[str], None]


class Match(IntEnum):
    """How well the text of `--uses` names an item."""

    NONE = 0
    PART = 1
    WHOLE = 2
    """The text is the end of the item's name, after a slash, or all of it."""


class Reader(NamedTuple):
    """One entry of a manifest, with the names of the versioned items that it may read."""

    question: Question
    names: Collection[str]

    @property
    def provider(self) -> str:
        return self.question.source.name

    @property
    def folders(self) -> list[str]:
        return [name for name in self.names if name.endswith("/")]

    def covered(self, items: Mapping[str, Collection[str]]) -> list[str]:
        """Pick those that it may read from the items of each provider."""
        return among(self.names, items.get(self.provider, ()))

    def has_fields(self, answers: Answers) -> bool:
        return isinstance(answers.get(self.question.key), Fields)

    def served(self, answers: Answers) -> Mapping[str, Version]:
        answer = answers.get(self.question.key)
        return answer.versions if isinstance(answer, Fields) else {}

    def may_read(self, item: str, answers: Answers) -> bool:
        """Tell whether it reads an item that it covers. Only an answer can rule that out."""
        return not self.has_fields(answers) or item in self.served(answers)

    def may_contain(self, text: str) -> bool:
        """Tell whether the text goes on from one of its folders, as "shop/db" does from "shop/"."""
        folders = (name.casefold() for name in self.folders)
        ends = (name[start:] for name in folders for start in _segment_starts(name))
        return any(text.casefold().removeprefix("/").startswith(end) for end in ends)

    def lacks_its_item(self, answers: Answers) -> bool:
        """Tell whether the source has answered, but has no such version to give."""
        answer = answers.get(self.question.key)
        return isinstance(answer, Failure) and answer.cause in (Cause.NOT_FOUND, Cause.UNREADABLE)

    def match(self, text: str, item: str = "") -> Match:
        """Tell how well `--uses` names one of its items. It searches what `list` does too."""
        source, request = self.question.source, self.question.request
        if named := name_match(text, self.provider, item):
            return named
        if any(_has(each, text) for each in (request.uri, unquote(request.uri))):
            return Match.PART
        for key in (key for key in request.keys if _has(key, text)):
            alone = request._replace(keys=(key,), all=False, whole=False)
            if not item or among(source.item_names(alone), [item]):
                return Match.PART
        return Match.NONE


def _segment_starts(name: str) -> list[int]:
    return [found.start() for found in re.finditer("[^/]+", name)]


def _has(name: str, text: str) -> bool:
    return text.casefold() in name.casefold()


def name_match(text: str, provider: str, item: str) -> Match:
    if text and f"/{item}".casefold().endswith("/" + text.removeprefix("/").casefold()):
        return Match.WHOLE
    return Match.PART if _has(item, text) or _has(provider, text) else Match.NONE


def readers_of(plan: Plan, run: Run, report: Report) -> list[Reader]:
    """List every entry of the plan. No source is read. Raises ProblemError."""
    questions = valid_questions(plan, run, report)
    readers = [Reader(each, each.source.item_names(each.request)) for each in questions]
    report.raise_errors()
    return readers


def worth_reading(
    readers: Sequence[Reader], text: str, listed: Mapping[str, Collection[str]]
) -> list[Reader]:
    """Pick the readers whose items `--uses` may mean, so that no other source has to be up."""

    def best_match(reader: Reader) -> Match:
        return max(reader.match(text, item) for item in (*reader.names, *reader.covered(listed)))

    matches = [(reader, best_match(reader)) for reader in readers if reader.names]
    best = max((match for _, match in matches), default=Match.NONE)
    if best is Match.WHOLE:
        return [reader for reader, match in matches if match is best]
    # Only its source knows which items a folder has.
    if best is Match.PART:
        return [reader for reader, match in matches if match or reader.may_contain(text)]
    return [reader for reader in readers if reader.folders]


def meant_items(
    text: str, read: Iterable[tuple[Reader, str]], unread: Iterable[Item] = ()
) -> set[Item]:
    """Pick the items that `--uses` means. "shop/db" must not also move "shop/db-replica"."""
    matches = [((reader.provider, item), reader.match(text, item)) for reader, item in read]
    matches += [(item, name_match(text, *item)) for item in unread]
    best = max((match for _, match in matches), default=Match.NONE)
    return {item for item, match in matches if best and match == best}


def by_provider(items: Iterable[Item]) -> dict[str, set[str]]:
    names: dict[str, set[str]] = {}
    for provider, name in items:
        names.setdefault(provider, set()).add(name)
    return names


def by_item(
    readers: Iterable[Reader], items: Mapping[str, Collection[str]]
) -> dict[Item, list[Reader]]:
    """Give the readers of each of these items that has one."""
    found: dict[Item, list[Reader]] = {}
    for reader in readers:
        for item in reader.covered(items):
            found.setdefault((reader.provider, item), []).append(reader)
    return found


def definitions_of(readers: Iterable[Reader]) -> tuple[Definition, ...]:
    definitions = (each.question.definition for each in readers)
    return tuple({each.name: each for each in definitions}.values())


def secrets_of(readers: Iterable[Reader]) -> list[str]:
    return sorted({target.id for each in definitions_of(readers) for target in each.targets})


def ask(readers: Iterable[Reader], progress: Progress) -> Answers:
    return Fetch(reader.question for reader in readers).wait(progress)


def check_answers(readers: Iterable[Reader], answers: Answers, report: Report) -> None:
    """Report what a deploy would say to these answers. Other sources' values count as unknown."""
    resolver = Resolver(report)
    for definition in definitions_of(each for each in readers if each.question.key in answers):
        resolver.resolve(definition, answers)
