"""From a plan to checked values, for the command line and the component alike."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from ..contract.answers import Later, Request
from ..contract.provider import Provider
from ..contract.run import Run
from ..model import Plan
from ..problems import Report
from ..providers.registry import provider_class
from .assemble import Assembler
from .data import Data
from .fetch import Answers, Fetch, Question, call_provider
from .resolved import Resolved, Waiting
from .targets import check_targets

Supplied = Mapping[str, Callable[[str, Any, Run], Provider[Any]]]
"""Constructors by provider type, for providers whose values are in the caller's hands."""


class Resolution:
    """Checks the plan and starts fetching. Problems go to `report`."""

    def __init__(
        self, plan: Plan, run: Run, report: Report, supplied: Supplied | None = None
    ) -> None:
        self._plan = plan
        self._report = report
        supplied = supplied or {}
        check_targets((t for each in plan.definitions for t in each.targets), report)
        questions = list(_valid_questions(plan, run, supplied, report))

        def is_read(kind: str, provider: Provider[Any]) -> bool:
            return kind in supplied or (not run.offline and (provider.local or not report.failed))

        self._fetch = Fetch(question for kind, question in questions if is_read(kind, question[0]))

    def finish(self, progress: Callable[[str], None] = lambda _: None) -> list[Resolved]:
        """Wait for the sources, and check every Secret's data."""
        answers = self._fetch.wait(progress)
        assembler = Assembler(self._report)
        results = (assembler.assemble(each, answers) for each in self._plan.definitions)
        return [r if r.known else _with_waiting(r, data, answers, assembler) for r, data in results]


def _valid_questions(
    plan: Plan, run: Run, supplied: Supplied, report: Report
) -> Iterator[tuple[str, Question]]:
    """What each entry asks that its provider does not reject, with that provider's type."""
    providers: dict[str, Provider[Any]] = {}
    for entry in (entry for each in plan.definitions for entry in each.entries):
        if entry.provider is None:
            continue
        name, kind, config = entry.provider
        if name not in providers:
            providers[name] = (supplied.get(kind) or provider_class(kind))(name, config, run)
        checking = report.part()
        providers[name].check_entry(entry, checking)
        if not checking.failed:
            yield kind, (providers[name], Request.of(entry))


def _with_waiting(early: Resolved, data: Data, answers: Answers, assembler: Assembler) -> Resolved:
    asked = ((e.provider.name, Request.of(e)) for e in early.definition.entries if e.provider)
    own = {key: answers[key] for key in asked if key in answers}
    late = {key: answer for key, answer in own.items() if isinstance(answer, Later)}
    if not late:
        return early

    def finish(arrived: Sequence[object]) -> Resolved:
        results = iter(arrived)
        final = {
            key: call_provider(key[0], later.then, list(islice(results, len(later.awaited))))
            for key, later in late.items()
        }
        return assembler.assemble(early.definition, {**own, **final})[0]

    awaited = [each for later in late.values() for each in later.awaited]
    taken = {key: slot.taken for key, slot in data.emitted().items() if slot.taken}
    return early._replace(waiting=Waiting(awaited, finish, taken))
