"""Asks every provider once, all of them at the same time."""

import time
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any, TypeVar

from ..contract.answers import Answer, Cause, Failure, Request, attempt
from ..contract.provider import Provider
from ..contract.threads import Parallel
from ..problems import ProblemError, quote

T = TypeVar("T")

Question = tuple[Provider[Any], Request]
Answers = Mapping[tuple[str, Request], Answer]
"""By provider name and request."""

_QUIET_SECONDS = 2.0
_POLL_SECONDS = 0.1


class Fetch:
    """Starts at once in the background, so that the caller can do other work before `wait`."""

    def __init__(self, questions: Iterable[Question]) -> None:
        self._started = time.monotonic()
        self._waiting: dict[int, str] = {}
        # Providers that differ only in name share their reads.
        groups: dict[Hashable, list[Question]] = {}
        identities: dict[str, Hashable] = {}
        for provider, request in questions:
            if provider.name not in identities:
                identities[provider.name] = provider.identity()
            groups.setdefault(identities[provider.name], []).append((provider, request))
        self._calls = Parallel(self._ask, list(groups.values()), len(groups))

    def _ask(self, group: list[Question]) -> Answers:
        provider = group[0][0]
        requests = list(dict.fromkeys(request for _, request in group))
        self._waiting[id(group)] = provider.name
        found = call_provider(provider.name, provider.fetch, requests)
        del self._waiting[id(group)]
        answers = found if isinstance(found, Mapping) else dict.fromkeys(requests, found)
        return {(each.name, request): answers[request] for each, request in group}

    def wait(self, progress: Callable[[str], None]) -> Answers:
        """All answers. Calls `progress` every two seconds while they are outstanding."""
        due = _QUIET_SECONDS
        while not self._calls.wait(_POLL_SECONDS):
            elapsed = time.monotonic() - self._started
            if elapsed >= due and (names := list(self._waiting.values())):
                progress(f"fetching from {', '.join(map(quote, names))} ({elapsed:.0f} s)")
                due = elapsed + _QUIET_SECONDS
        return {key: answer for found in self._calls.results() for key, answer in found.items()}


def call_provider(
    name: str, call: Callable[[Any], T], argument: object
) -> T | Failure | ProblemError:
    """The result of a provider's code, or its failure, whatever it raises."""
    try:
        return attempt(call, argument)
    except Exception as unexpected:
        # Its text and traceback are dropped: a library may have put a value into them.
        message = f"the provider {quote(name)} failed with {type(unexpected).__name__}"
        return Failure(Cause.UNAVAILABLE, message, "check its settings and its source")
