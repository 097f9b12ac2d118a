"""Gives up on a call at the time limit, even where it waits on something that has no timeout."""

import threading
import time
import weakref
from collections.abc import Callable
from queue import Empty, SimpleQueue
from typing import TypeAlias, TypeVar, cast

from .failure import Cause, Failure
from .limits import TIMEOUT_HINT

R = TypeVar("R")
_Outcome: TypeAlias = SimpleQueue[tuple[object, BaseException | None]]
_Inbox: TypeAlias = SimpleQueue[tuple[Callable[[], object], _Outcome] | None]


def within(seconds: float, source: str, call: Callable[[], R]) -> R:
    """Return the result of `call`, or raise a Failure about `source` after `seconds`."""
    return Watchdog(seconds, source).run(call, time.monotonic() + seconds)


class Watchdog:
    """Runs each call in another thread, and abandons it at its deadline.

    Threads are reused, because starting one for each request would add a tenth to a fetch.
    """

    def __init__(self, seconds: float, source: str) -> None:
        self._message = f"{source} did not answer within {seconds:g} s"
        self._idle: list[_Inbox] = []
        weakref.finalize(self, _end_threads, self._idle)

    def run(self, call: Callable[[], R], deadline: float) -> R:
        try:
            inbox = self._idle.pop()
        except IndexError:
            inbox = SimpleQueue()
            threading.Thread(target=_serve, args=[inbox], daemon=True).start()
        outcome: _Outcome = SimpleQueue()
        seconds_left = max(deadline - time.monotonic(), 0)
        inbox.put((call, outcome))
        try:
            result, failure = outcome.get(timeout=seconds_left)
        except Empty:
            _end_threads([inbox])
            raise self._timed_out() from None
        self._idle.append(inbox)
        if failure is None:
            return cast(R, result)
        # The call's own timeouts expire at the deadline too. Whichever thread wakes first, the
        # user gets the same message.
        if time.monotonic() >= deadline:
            raise self._timed_out()
        raise failure

    def _timed_out(self) -> Failure:
        return Failure(Cause.UNAVAILABLE, self._message, f"check the network; {TIMEOUT_HINT}")


def _serve(inbox: _Inbox) -> None:
    while job := inbox.get():
        call, outcome = job
        try:
            outcome.put((call(), None))
        except BaseException as failure:
            outcome.put((None, failure))
        # These may refer to the Watchdog, and this thread ends only once that is collected.
        del job, call, outcome


def _end_threads(inboxes: list[_Inbox]) -> None:
    for inbox in inboxes:
        inbox.put(None)
