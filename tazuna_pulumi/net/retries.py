"""Repeating an HTTP request after a passing error."""

import time
from collections.abc import Collection
from contextlib import suppress
from typing import Any, Self

import urllib3
from urllib3.exceptions import InvalidHeader, MaxRetryError

BACKOFF_SECONDS = 0.25


def retries_within(
    seconds: float, times: int, statuses: Collection[int], *, outlast_quota: bool = False
) -> urllib3.Retry:
    """For one request: after a broken connection or these statuses, and obeying Retry-After.

    Under `outlast_quota`, a 429 does not count towards `times`.
    """
    retries = _Retry(
        total=times,
        # A TLS connection that the server has closed counts here, as does a bad certificate.
        other=1,
        status_forcelist=statuses,
        backoff_factor=BACKOFF_SECONDS,
        backoff_jitter=BACKOFF_SECONDS,
        backoff_max=16 * BACKOFF_SECONDS,
        raise_on_status=False,
    )
    retries.deadline, retries.outlasts_quota = time.monotonic() + seconds, outlast_quota
    return retries


class _Retry(urllib3.Retry):
    """Never pauses past a deadline."""

    deadline: float
    outlasts_quota: bool

    def new(self, **changes: Any) -> Self:
        following = super().new(**changes)
        following.deadline, following.outlasts_quota = self.deadline, self.outlasts_quota
        return following

    def increment(self, *arguments: Any, **options: Any) -> Self:
        reply = options.get("response")
        free = reply and reply.status == 429 and self.outlasts_quota
        counted = self.new(total=(self.total or 0) + 1) if free else self
        following = super(_Retry, counted).increment(*arguments, **options)
        pause = (reply and self.get_retry_after(reply)) or following.get_backoff_time()
        if time.monotonic() + pause + self.backoff_jitter >= self.deadline:
            raise MaxRetryError(options["_pool"], "", options.get("error"))
        return following

    def parse_retry_after(self, retry_after: str) -> float:
        with suppress(InvalidHeader):
            return super().parse_retry_after(retry_after)
        return 0
