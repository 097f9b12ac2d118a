"""Makes the providers, has each check its requests, and asks all of them at the same time."""

import time
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import Any, NamedTuple, TypeVar

from ..contract import Answer, Cause, Failure, Fields, Later, Provider, Request, Run
from ..contract._answers import request_of
from ..core.plan import Declaration, Definition, Entry, Plan
from ..core.problems import Location, ProblemError, Report, quote
from ..core.versions import Locked, Version
from ..net.threads import Parallel
from ..providers.guard import guarded
from ..providers.registry import BUILT_IN
from .locking import as_locked
from .vetting import vetted, vetted_history, vetted_names

Answers = Mapping[tuple[str, Request], Answer]
"""The answers of a run, by provider name and request."""

_QUIET_SECONDS = 2.0
_POLL_SECONDS = 0.1
T = TypeVar("T")


class Source(NamedTuple):
    """A declared provider, ready to be asked."""

    name: str
    type: str
    provider: Provider[Any]
    identity: Hashable
    environment: str
    locked: Mapping[str, Locked]

    def call(self, code: Callable[..., T], *arguments: Any) -> T | ProblemError:
        try:
            with self._guard():
                return code(*arguments)
        except ProblemError as failure:
            return failure

    def fetch(self, requests: list[Request]) -> Mapping[Request, Answer]:
        answers = self.provider.fetch(tuple(requests))
        return answers if self.type in BUILT_IN else vetted(answers, requests)

    def finish(self, later: Later, arrived: Sequence[object]) -> Fields | ProblemError:
        return as_locked(self.call(later.then, arrived), self)

    @property
    def has_versions(self) -> bool:
        return type(self.provider).item_names is not Provider.item_names

    def item_names(self, request: Request) -> list[str]:
        """Name the versioned items that the request may read. Raises ProblemError."""
        with self._guard():
            return vetted_names(self.provider.item_names(request))

    def history(self, item: str) -> Iterator[Version]:
        """Yield the item's readable versions, the newest first. Raises ProblemError."""
        with self._guard():
            yield from vetted_history(self.provider.history(item))

    def _guard(self) -> AbstractContextManager[None]:
        return guarded(self.name, type(self.provider).__module__)


class Question(NamedTuple):
    source: Source
    request: Request
    definition: Definition
    entry: Entry

    @property
    def key(self) -> tuple[str, Request]:
        """Where `Answers` has its answer."""
        return self.source.name, self.request


def valid_questions(plan: Plan, run: Run, report: Report) -> Iterator[Question]:
    """Yield the request of each entry, unless its provider rejects it."""
    sources: dict[str, Source | None] = {}
    for definition, entry in ((each, e) for each in plan.definitions for e in each.entries):
        if not (declared := entry.provider):
            continue
        if declared.name not in sources:
            sources[declared.name] = _make_source(declared, plan, run, entry.at, report)
        source = sources[declared.name]
        if source and (request := _checked_request(source, entry, report)):
            yield Question(source, request, definition, entry)


def _make_source(
    declared: Declaration, plan: Plan, run: Run, at: Location, report: Report
) -> Source | None:
    with report.collecting(at), guarded(declared.name, declared.implementation.__module__):
        provider = declared.implementation(declared.name, declared.config, run)
        locked = plan.locked.get(declared.name, {})
        provider.locked = {item: listed.version for item, listed in locked.items()}
        hash(identity := (provider.identity(), frozenset(provider.locked.items())))
        return Source(declared.name, declared.type, provider, identity, plan.environment, locked)
    return None


def _checked_request(source: Source, entry: Entry, report: Report) -> Request | None:
    request = request_of(entry)
    if isinstance(outcome := source.call(source.provider.check, request), ProblemError):
        report.add_failure(outcome, entry.uri_at)
        return None
    valid = True
    for key, mapping in entry.items.items():
        outcome = source.call(source.provider.check_key, request, key)
        may_be_absent = (
            mapping.optional and isinstance(outcome, Failure) and outcome.cause is Cause.NOT_FOUND
        )
        if isinstance(outcome, ProblemError) and not may_be_absent:
            report.add_failure(outcome, key.at)
            valid = False
    return request if valid else None


class Fetch:
    """Starts at once in the background, so that the caller can do other work before `wait`."""

    def __init__(self, questions: Iterable[Question]) -> None:
        self._started = time.monotonic()
        self._waiting: dict[int, str] = {}
        # Providers that differ only in name share their reads.
        groups: dict[Hashable, list[Question]] = {}
        for question in questions:
            groups.setdefault(question.source.identity, []).append(question)
        self._calls = Parallel(self._ask, list(groups.values()), len(groups))

    def _ask(self, group: list[Question]) -> Answers:
        source = group[0].source
        requests = list(dict.fromkeys(question.request for question in group))
        self._waiting[id(group)] = source.name
        found = source.call(source.fetch, requests)
        del self._waiting[id(group)]
        answers = {}
        for question in group:
            answer = found[question.request] if isinstance(found, Mapping) else found
            if isinstance(answer, Later):
                answer = answer._replace(then=partial(question.source.finish, answer))
            else:
                answer = as_locked(answer, question.source)
            answers[question.key] = answer
        return answers

    def wait(self, progress: Callable[[str], None]) -> Answers:
        """Wait for all answers. Calls `progress` every two seconds while some are outstanding."""
        due = _QUIET_SECONDS
        while not self._calls.wait(_POLL_SECONDS):
            elapsed = time.monotonic() - self._started
            if elapsed >= due and (names := list(self._waiting.values())):
                progress(f"fetching from {', '.join(map(quote, names))} ({elapsed:.0f} s)")
                due = elapsed + _QUIET_SECONDS
        return {key: answer for found in self._calls.results() for key, answer in found.items()}


@contextmanager
def cleaning_up(run: Run, report: Report) -> Iterator[None]:
    """Call `clean_up` after the block, also if that fails."""
    try:
        yield
    finally:
        clean_up(run, report)


def clean_up(run: Run, report: Report) -> None:
    """Do what the providers have left for afterwards, such as revoking their tokens."""
    for action in run.due_clean_ups():
        try:
            with guarded("that cleans up", getattr(action, "__module__", "")):
                action()
        except ProblemError as failure:
            for problem in failure.problems:
                report.warning(problem.at, problem.message, problem.hint)
