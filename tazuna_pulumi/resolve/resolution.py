"""Turns a plan into checked values, for the command line and the component alike."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from itertools import islice
from typing import Self

from ..contract import Failure, Fields, Later, Run
from ..contract._answers import request_of
from ..core.plan import Definition, Entry, Plan
from ..core.problems import Report, error
from .assemble import assemble, provider_label
from .data import check_data, check_targets
from .derived_keys import DerivedKeys
from .fetch import Answers, Fetch, Source, clean_up, valid_questions
from .locking import review_lock
from .resolved import Resolved, Waiting


class Resolution:
    """Checks the plan and starts fetching. Problems go to `report`.

    A caller that has work to do before `finish` does it in a `with` block, so that the tokens of
    logins are revoked also if that work fails.
    """

    def __init__(self, plan: Plan, run: Run, report: Report) -> None:
        self._plan = plan
        self._run = run
        self._report = report
        check_targets((t for each in plan.definitions for t in each.targets), report)
        questions = list(valid_questions(plan, run, report))
        with report.collecting():
            review_lock(plan, questions, report)

        def is_read(source: Source) -> bool:
            affordable = source.provider.local or not report.failed
            return source.type in run.supplied or (affordable and not run.offline)

        self._fetch = Fetch(question for question in questions if is_read(question.source))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        clean_up(self._run, self._report)

    def finish(self, progress: Callable[[str], None] = lambda _: None) -> list[Resolved]:
        """Wait for the sources, and check every Secret's data."""
        with self:
            answers = self._fetch.wait(progress)
        resolver = Resolver(self._report)
        return [resolver.resolve(each, answers) for each in self._plan.definitions]


class Resolver:
    """Makes checked values of the answers. Problems go to `report`."""

    def __init__(self, report: Report) -> None:
        self._report = report
        self._reported_failures: set[Hashable] = set()
        self._derived_keys = DerivedKeys(report)

    def resolve(self, definition: Definition, answers: Answers) -> Resolved:
        """Gather and check the keys as far as they are known, and say how to get the rest."""
        data = assemble(definition, partial(self._fields, answers), self._report)
        fetched = dict(data.slots)
        others = self._derived_keys.add(definition, data)
        for name, slot in fetched.items():
            if slot.report_doubts and (slot.emit or name in data.read):
                slot.report_doubts()
        check_data(data, definition, self._report)
        unnamed = frozenset(key for key, slot in data.slots.items() if slot.origin)
        early = Resolved(
            definition,
            data.values(),
            data.complete,
            others=others,
            read=data.source_uids,
            unnamed=unnamed,
            expiries=frozenset(data.expiries),
        )
        if definition.has_selector:
            early = early._replace(resolve_again=partial(self.resolve, answers=answers))
        if early.known:
            return early
        asked = ((e.provider.name, request_of(e)) for e in definition.entries if e.provider)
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
            return self.resolve(definition, {**own, **final})

        awaited = [each for later in late.values() for each in later.awaited]
        taken = {key: slot.taken for key, slot in data.emitted().items() if slot.taken}
        return early._replace(waiting=Waiting(awaited, finish, taken))

    def _fields(self, answers: Answers, entry: Entry) -> Fields:
        """Return what is known of the entry's item. A request without an answer is unknown."""
        request = request_of(entry)
        answer = answers.get((entry.provider.name, request)) if entry.provider else None
        if isinstance(answer, Fields):
            return answer
        if isinstance(answer, Later):
            return answer.meanwhile
        identity: Hashable = answer
        if isinstance(answer, Failure):
            identity = f"{answer.message} ({provider_label(entry)})"
            answer = error(answer.at, identity, answer.hint)
        # A failure of many entries, such as a login, is reported once.
        if answer and identity not in self._reported_failures:
            self._reported_failures.add(identity)
            self._report.add_failure(answer, entry.uri_at)
        return Fields.unknown(request)
