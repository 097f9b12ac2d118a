"""Keeps the token that a login gives for all of a run's requests, and revokes it afterwards."""

import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from ..core.problems import ProblemError
from ..net.failure import Cause, Failure
from ..net.http import Reply
from ._provider import Run

__all__ = ["Session", "Token"]


@dataclass(frozen=True, repr=False)
class Token:
    """What a login gives."""

    text: str
    seconds: float = 0
    """How long it lasts. Zero means that it has no end, or none that is known."""
    revoke: Callable[[], None] | None = None
    """Ends the token, if this run made it. A Failure that it raises becomes a warning."""


@dataclass(frozen=True, repr=False)
class _Held:
    token: Token
    until: float
    """A time of `time.monotonic`."""

    @property
    def has_expired(self) -> bool:
        return time.monotonic() >= self.until


class Session:
    """Logs in at the first request of any thread, and again only when the token has expired.

    A login that failed is never repeated, because servers lock an identity after a few. Providers
    with the same login share one session through `Run.once`.
    """

    def __init__(self, server: str, log_in: Callable[[], Token], run: Run) -> None:
        """`server` is its name in messages."""
        self._server = server
        self._log_in = log_in
        self._run = run
        self._lock = threading.Lock()
        self._held: _Held | None = None
        self._failure: ProblemError | None = None

    def send(self, request: Callable[[str], Reply]) -> Reply:
        """Call `request` with the token, and once more if the token expired on the way."""
        held = self._current()
        reply = request(held.token.text)
        if reply.status in (401, 403) and held.has_expired:
            return request(self._current().token.text)
        return reply

    def _current(self) -> _Held:
        with self._lock:
            if self._failure:
                raise self._failure
            if not self._held or self._held.has_expired:
                self._held = self._new_token()
            return self._held

    def _new_token(self) -> _Held:
        started = time.monotonic()
        try:
            token = self._log_in()
        except ProblemError as failure:
            self._failure = failure
            raise
        self._run.afterwards(self._end)
        # Servers count in whole seconds, so a token can end a second early.
        usable = max(token.seconds - 1, token.seconds / 2) if token.seconds else math.inf
        return _Held(token, started + usable)

    def _end(self) -> None:
        with self._lock:
            held, self._held = self._held, None
            if held and held.token.revoke:
                # After Ctrl-C, threads still have requests to send, and must not log in again.
                self._failure = Failure(Cause.UNAVAILABLE, "the run has ended")
        if held and held.token.revoke and not held.has_expired:
            try:
                held.token.revoke()
            except Failure as failure:
                message = f"this run's token for {self._server} is not revoked, and lasts its TTL"
                hint = f"{failure.message}\n{failure.hint}".strip()
                raise Failure(failure.cause, message, hint) from None
