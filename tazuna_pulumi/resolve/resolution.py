"""Turns a plan into checked values, for the command line and the component alike."""

from collections.abc import Callable, Sequence
from itertools import islice

from ..contract import Later, Run
from ..contract._answers import request_of
from ..core.plan import Definition, Plan
from ..core.problems import Report
from .assemble import Assembler
from .fetch import Answers, Fetch, Source, Supplied, valid_questions
from .resolved import Resolved, Waiting
from .targets import check_targets


class Resolution:
    """Checks the plan and starts fetching. Problems go to `report`."""

    def __init__(
        self, plan: Plan, run: Run, report: Report, supplied: Supplied | None = None
    ) -> None:
        self._plan = plan
        self._report = report
        supplied = supplied or {}
        check_targets((t for each in plan.definitions for t in each.targets), report)
        questions = list(valid_questions(plan, run, supplied, report))

        def is_read(source: Source) -> bool:
            affordable = source.provider.local or not report.failed
            return source.type in supplied or (affordable and not run.offline)

        self._fetch = Fetch(question for question in questions if is_read(question.source))

    def finish(self, progress: Callable[[str], None] = lambda _: None) -> list[Resolved]:
        """Wait for the sources, and check every Secret's data."""
        answers = self._fetch.wait(progress)
        assembler = Assembler(self._report)
        return [_resolve(each, answers, assembler) for each in self._plan.definitions]


def _resolve(definition: Definition, answers: Answers, assembler: Assembler) -> Resolved:
    """Assemble what is known now, and say how to finish once the late answers have arrived."""
    early, data = assembler.assemble(definition, answers)
    if early.known:
        return early
    entries = definition.entries
    asked = ((entry.provider.name, request_of(entry)) for entry in entries if entry.provider)
    own = {key: answers[key] for key in asked if key in answers}
    late = {key: answer for key, answer in own.items() if isinstance(answer, Later)}
    if not late:
        return early

    def finish(arrived: Sequence[object]) -> Resolved:
        results = iter(arrived)
        final = {
            key: later.then(list(islice(results, len(later.awaited))))
            for key, later in late.items()
        }
        resolved, _ = assembler.assemble(definition, {**own, **final})
        return resolved

    awaited = [each for later in late.values() for each in later.awaited]
    taken = {key: slot.taken for key, slot in data.emitted().items() if slot.taken}
    return early._replace(waiting=Waiting(awaited, finish, taken))
