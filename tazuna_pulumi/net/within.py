"""Giving up on a call at the time limit."""

import threading
import weakref
from collections.abc import Callable
from queue import Empty, SimpleQueue
from typing import TypeAlias, TypeVar, cast

from .failure import Cause, Failure
from .time_limit import TIMEOUT_HINT

R = TypeVar("R")
_Outcome: TypeAlias = SimpleQueue[tuple[object, BaseException | None]]
_Inbox: TypeAlias = SimpleQueue[tuple[Callable[[], object], _Outcome] | None]


def within(seconds: float, source: str, call: Callable[[], R]) -> R:
    """Limits a whole call, which a socket's timeout does not when a reply trickles in."""
    return Limit(seconds, source).apply(call)


class Limit:
    """`within` for many calls. It keeps its threads, as starting them is a tenth of a fetch."""

    def __init__(self, seconds: float, source: str) -> None:
        self._seconds = seconds
        self._source = source
        self._idle: list[_Inbox] = []
        weakref.finalize(self, _dismiss, self._idle)

    def apply(self, call: Callable[[], R]) -> R:
        try:
            inbox = self._idle.pop()
        except IndexError:
            inbox = SimpleQueue()
            threading.Thread(target=_serve, args=[inbox], daemon=True).start()
        outcome: _Outcome = SimpleQueue()
        inbox.put((call, outcome))
        try:
            result, failure = outcome.get(timeout=self._seconds)
        except Empty:
            _dismiss([inbox])
            message = f"{self._source} did not answer within {self._seconds:g} s"
            hint = f"check the network; {TIMEOUT_HINT}"
            raise Failure(Cause.UNAVAILABLE, message, hint) from None
        self._idle.append(inbox)
        if failure is not None:
            raise failure
        return cast(R, result)


def _serve(inbox: _Inbox) -> None:
    while job := inbox.get():
        call, outcome = job
        try:
            outcome.put((call(), None))
        except BaseException as failure:
            outcome.put((None, failure))
        # They may refer to the Limit, whose end ends this thread.
        del job, call, outcome


def _dismiss(inboxes: list[_Inbox]) -> None:
    for inbox in inboxes:
        inbox.put(None)
