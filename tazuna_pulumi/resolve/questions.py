"""Makes the providers, and has each check what the entries ask of it."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import Any, NamedTuple, TypeVar

from ..contract import Cause, Failure, Provider, Request, Run
from ..contract._answers import request_of
from ..core.plan import Declaration, Entry, Plan
from ..core.problems import Location, ProblemError, Report
from ..providers.guard import guarded, report_failure

T = TypeVar("T")

Supplied = Mapping[str, Callable[[str, Any, Run], Provider[Any]]]
"""Constructors by provider type, for providers whose values are in the caller's hands."""


class Source(NamedTuple):
    """A declared provider, ready to be asked."""

    name: str
    type: str
    provider: Provider[Any]
    identity: Hashable

    def call(self, code: Callable[..., T], *arguments: Any) -> T | Failure | ProblemError:
        return guarded(self.name, type(self.provider).__module__, code, *arguments)


class Question(NamedTuple):
    source: Source
    request: Request


def valid_questions(plan: Plan, run: Run, supplied: Supplied, report: Report) -> Iterator[Question]:
    """Yield the request of each entry, unless its provider rejects it."""
    sources: dict[str, Source | None] = {}
    for entry in (entry for each in plan.definitions for entry in each.entries):
        if not (declared := entry.provider):
            continue
        if declared.name not in sources:
            sources[declared.name] = _make_source(declared, run, supplied, entry.at, report)
        if (source := sources[declared.name]) and (
            request := _checked_request(source, entry, report)
        ):
            yield Question(source, request)


def _make_source(
    declared: Declaration, run: Run, supplied: Supplied, at: Location, report: Report
) -> Source | None:
    def make() -> Source:
        constructor = supplied.get(declared.type) or declared.implementation
        provider = constructor(declared.name, declared.config, run)
        hash(identity := provider.identity())
        return Source(declared.name, declared.type, provider, identity)

    made = guarded(declared.name, declared.implementation.__module__, make)
    if isinstance(made, Source):
        return made
    report_failure(made, at, report)
    return None


def _checked_request(source: Source, entry: Entry, report: Report) -> Request | None:
    request = request_of(entry)
    if isinstance(outcome := source.call(source.provider.check, request), Failure | ProblemError):
        report_failure(outcome, entry.uri_at, report)
        return None
    valid = True
    for key, mapping in entry.items.items():
        outcome = source.call(source.provider.check_key, request, key)
        may_be_absent = (
            mapping.optional and isinstance(outcome, Failure) and outcome.cause is Cause.NOT_FOUND
        )
        if isinstance(outcome, Failure | ProblemError) and not may_be_absent:
            report_failure(outcome, key.at, report)
            valid = False
    return request if valid else None
