"""How long one call may take, and how much it may return."""

import io
import math
import os
import time
from collections.abc import Callable
from typing import TypeVar

from ..core.problems import NOWHERE, error
from .failure import Cause, Failure
from .threads import in_background

R = TypeVar("R")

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


def timed_out(source: str, seconds: float) -> Failure:
    message = f"{source} did not answer within {seconds:g} s"
    return Failure(Cause.UNAVAILABLE, message, f"check the network; {TIMEOUT_HINT}")


def within(seconds: float, source: str, call: Callable[[], R]) -> R:
    """Return the result of `call`, or abandon it and raise a Failure about `source`."""
    deadline = time.monotonic() + seconds
    running = in_background(call)
    # The call's own timeouts expire at the deadline too. Whichever thread wakes first, the user
    # gets the same message.
    if not running.wait(seconds) or time.monotonic() >= deadline:
        raise timed_out(source, seconds)
    return running.results()[0]
