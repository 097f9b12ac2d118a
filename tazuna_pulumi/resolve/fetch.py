"""Asks every provider once, all of them at the same time."""

import time
from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import partial

from ..contract import Answer, Later, Request
from ..core.problems import quote
from ..net.threads import Parallel
from ..providers.registry import BUILT_IN
from .questions import Question, Source
from .vetting import vetted

Answers = Mapping[tuple[str, Request], Answer]
"""The answers of a run, by provider name and request."""

_QUIET_SECONDS = 2.0
_POLL_SECONDS = 0.1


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
        found = source.call(_fetch, source, requests)
        del self._waiting[id(group)]
        answers = found if isinstance(found, Mapping) else dict.fromkeys(requests, found)
        return {(each.name, request): _guarded(source, answers[request]) for each, request in group}

    def wait(self, progress: Callable[[str], None]) -> Answers:
        """Wait for all answers. Calls `progress` every two seconds while some are outstanding."""
        due = _QUIET_SECONDS
        while not self._calls.wait(_POLL_SECONDS):
            elapsed = time.monotonic() - self._started
            if elapsed >= due and (names := list(self._waiting.values())):
                progress(f"fetching from {', '.join(map(quote, names))} ({elapsed:.0f} s)")
                due = elapsed + _QUIET_SECONDS
        return {key: answer for found in self._calls.results() for key, answer in found.items()}


def _fetch(source: Source, requests: list[Request]) -> Mapping[Request, Answer]:
    answers = source.provider.fetch(tuple(requests))
    return answers if source.type in BUILT_IN else vetted(answers, requests)


def _guarded(source: Source, answer: Answer) -> Answer:
    if not isinstance(answer, Later):
        return answer
    return answer._replace(then=partial(source.call, answer.then))
