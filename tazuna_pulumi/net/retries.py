"""Decides whether an HTTP request is sent again after a transient error, and after what pause."""

import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import urllib3
from urllib3.exceptions import InvalidHeader, MaxRetryError

BACKOFF_SECONDS = 0.25


@dataclass(frozen=True)
class RetryPolicy:
    """Retries a request so many `times`, after a broken connection or one of the `statuses`.

    It obeys Retry-After, and begins no pause that would pass the request's deadline.
    """

    times: int
    statuses: Collection[int]
    times_to_connect: int | None = None
    """A lower limit, for retries after failures to connect."""
    times_with_retry_after: int = 0
    """A higher limit, for retries whose pause the server names."""
    outlast_quota: bool = False
    """If true, a 429 does not count towards `times`."""
    connect_timeout: float | None = None
    """Seconds after which an attempt stops connecting, so that time is left for another."""
    reply_timeout: float | None = None
    """Seconds after which an attempt stops waiting for its reply, for the same reason."""

    def start(self, deadline: float) -> urllib3.Retry:
        """Make the counter of one request's retries."""
        retries = _Retry(
            total=max(self.times, self.times_with_retry_after),
            connect=self.times_to_connect,
            # A TLS connection that the server has closed counts here, as does a bad certificate.
            other=1,
            status_forcelist=self.statuses,
            backoff_factor=BACKOFF_SECONDS,
            backoff_jitter=BACKOFF_SECONDS,
            backoff_max=16 * BACKOFF_SECONDS,
            raise_on_status=False,
        )
        retries.policy, retries.deadline = self, deadline
        return retries


def retries_within(
    seconds: float, times: int, statuses: Collection[int], *, outlast_quota: bool = False
) -> urllib3.Retry:
    """Give the `retries` argument for one urllib3 request, which then follows a `RetryPolicy`."""
    policy = RetryPolicy(times, statuses, outlast_quota=outlast_quota)
    return policy.start(time.monotonic() + seconds)


class _Retry(urllib3.Retry):
    policy: RetryPolicy
    deadline: float

    def new(self, **changes: Any) -> Self:
        following = super().new(**changes)
        following.policy, following.deadline = self.policy, self.deadline
        return following

    def increment(self, *arguments: Any, **options: Any) -> Self:
        """Count a failed attempt. Raises MaxRetryError if no other may follow."""
        reply, counter = options.get("response"), self
        if reply and reply.status == 429 and self.policy.outlast_quota:
            counter = self.new(total=(self.total or 0) + 1)
        following = super(_Retry, counter).increment(*arguments, **options)
        retry_after = reply and self.get_retry_after(reply)
        pause = retry_after or following.get_backoff_time()
        is_too_late = time.monotonic() + pause + self.backoff_jitter >= self.deadline
        needs_retry_after = (
            self.policy.times < len(following.history) <= self.policy.times_with_retry_after
        )
        if is_too_late or (needs_retry_after and not retry_after):
            raise MaxRetryError(options["_pool"], "", options.get("error"))
        return following

    def parse_retry_after(self, retry_after: str) -> float:
        with suppress(InvalidHeader):
            return super().parse_retry_after(retry_after)
        return 0
