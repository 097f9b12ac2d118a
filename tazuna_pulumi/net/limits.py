"""How long one call may take, and how much it may return."""

import io
import math
import os
import threading
import time
import weakref
from collections.abc import Callable
from queue import Empty, SimpleQueue
from typing import TypeAlias, TypeVar, cast

from ..core.problems import NOWHERE, error
from .failure import Cause, Failure

_TIMEOUT_VARIABLE = "TAZUNA_PULUMI_TIMEOUT"
_DEFAULT_SECONDS = 60
_CHUNK_BYTES = 64 * 1024
TIMEOUT_HINT = f"{_TIMEOUT_VARIABLE} sets the limit in seconds"


class TooLarge(Failure):
    def __init__(self, what: str, limit: int) -> None:
        message = f"{what} is larger than the limit of {limit >> 20} MiB"
        hint = "check that the address or the command is the right one, and the size of the item"
        super().__init__(Cause.UNREADABLE, message, hint)


def time_limit() -> float:
    """Return the seconds that one call may take. Raises ProblemError for a bad setting."""
    try:
        seconds = float(os.environ.get(_TIMEOUT_VARIABLE) or _DEFAULT_SECONDS)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds <= 86400:
        raise error(NOWHERE, f"{_TIMEOUT_VARIABLE} must be a number of seconds, at most a day")
    return seconds


def read_within(read: Callable[[int], bytes], limit: int, what: str) -> bytes:
    """Read a stream to its end, and raise a Failure about `what` once it passes `limit` bytes."""
    joined = io.BytesIO()
    while chunk := read(_CHUNK_BYTES):
        joined.write(chunk)
        if joined.tell() > limit:
            # The failure's traceback would keep these bytes for the rest of the run.
            joined.close()
            raise TooLarge(what, limit)
    return joined.getvalue()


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
