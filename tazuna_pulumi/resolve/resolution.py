"""From a plan to checked values, for the command line and the component alike."""

from collections.abc import Callable, Sequence
from itertools import islice

from ..contract import Later, Run
from ..contract._answers import request_of
from ..core.plan import Plan
from ..core.problems import Report
from .assemble import Assembler
from .data import Data
from .fetch import Answers, Fetch
from .questions import Source, Supplied, valid_questions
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

        self._fetch = Fetch(question for question in questions if is_read(question[0]))

    def finish(self, progress: Callable[[str], None] = lambda _: None) -> list[Resolved]:
        """Wait for the sources, and check every Secret's data."""
        answers = self._fetch.wait(progress)
        assembler = Assembler(self._report)
        results = (assembler.assemble(each, answers) for each in self._plan.definitions)
        return [r if r.known else _with_waiting(r, data, answers, assembler) for r, data in results]


def _with_waiting(early: Resolved, data: Data, answers: Answers, assembler: Assembler) -> Resolved:
    asked = ((e.provider.name, request_of(e)) for e in early.definition.entries if e.provider)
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
        return assembler.assemble(early.definition, {**own, **final})[0]

    awaited = [each for later in late.values() for each in later.awaited]
    taken = {key: slot.taken for key, slot in data.emitted().items() if slot.taken}
    return early._replace(waiting=Waiting(awaited, finish, taken))
