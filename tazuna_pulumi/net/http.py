"""The HTTP client. Every request to a source, a cluster or an oidc issuer goes through it."""

import json
import ssl
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import urllib3
from urllib3 import exceptions
from urllib3.exceptions import HTTPError

from .connections import pool_for
from .failure import Cause, Failure
from .limits import TooLarge, timed_out
from .replies import MAX_REPLY_BYTES
from .retries import RetryPolicy
from .threads import WORKERS


@dataclass(frozen=True, repr=False)
class Endpoint:
    """Where a server is, and how to reach and trust it. The fields are those of `pool_for`."""

    server: str
    tls: ssl.SSLContext | None = None
    server_name: str | None = None
    proxy: str | None = None
    any_proxy: bool = True
    unix_socket: str = ""


@dataclass(repr=False)
class HttpRequest:
    method: str
    url: str
    headers: Mapping[str, str] = field(default_factory=dict)
    body: bytes | None = None
    repeatable: bool = True
    """Whether it is harmless if the server applies the request twice."""
    maybe_applied: bool = False
    """The client sets this once an attempt has ended in anything but a clear refusal."""


class Reply(NamedTuple):
    """A server's answer. Its body can hold values, also after an error, so it must not be shown."""

    status: int
    headers: Mapping[str, str]
    body: bytes

    def __repr__(self) -> str:
        return f"Reply({self.status})"

    def json(self, *path: str) -> Any:
        """Return what the body has under these names: None if it has nothing, or is not JSON."""
        try:
            node = json.loads(self.body)
        except (ValueError, RecursionError):
            return None
        for step in path:
            node = node.get(step) if isinstance(node, dict) else None
        return node

    def redirect_location(self) -> str | None:
        return self.headers.get("Location") if self.status in (301, 302, 303, 307, 308) else None


class Hints(NamedTuple):
    """What to tell the user when a server cannot be reached, for each kind of cause."""

    network: str = "check the address and the network"
    tls: str = "check that the server speaks TLS, and that its CA is trusted"
    proxy: str = "check HTTPS_PROXY and NO_PROXY"


class Unreachable(Failure):
    """No reply came. Only the name of urllib3's error is kept, as its text can hold a password."""

    def __init__(self, server: str, error: HTTPError, hints: Hints) -> None:
        self.reason = type(error).__name__
        hint = hints.network
        if isinstance(error, exceptions.SSLError):
            hint = hints.tls
        elif isinstance(error, exceptions.ProxyError):
            hint = hints.proxy
        super().__init__(Cause.UNAVAILABLE, f"{server} cannot be reached ({self.reason})", hint)


class HttpClient:
    """Sends requests to one server, from many threads. It follows no redirect."""

    def __init__(
        self,
        name: str,
        endpoint: Endpoint,
        *,
        timeout: float,
        retries: RetryPolicy,
        headers: Mapping[str, str] | None = None,
        hints: Hints | None = None,
    ) -> None:
        """Raise Unreachable if the proxy is not valid. `name` is the server's name in messages."""
        self._name = name
        self._timeout = timeout
        self._retries = retries
        self._headers = urllib3.HTTPHeaderDict(headers)
        self._hints = hints or Hints()
        try:
            self._pool = pool_for(**vars(endpoint), maxsize=WORKERS)
        except HTTPError as error:
            raise Unreachable(name, error, self._hints) from None

    def send(self, request: HttpRequest, *, deadline: float | None = None) -> Reply:
        """Return the reply to the last attempt, whatever its status.

        Raises Failure if there is none, or if it is too large. The `deadline` is a time of
        `time.monotonic`; by default it is `timeout` from now.
        """
        deadline = deadline or time.monotonic() + self._timeout
        retries = self._retries.start(deadline)
        while True:
            reply, error = None, None
            try:
                reply = self._attempt(request, deadline)
            except HTTPError as raised:
                error = raised
            except TooLarge:
                raise TooLarge(f"a reply of {self._name}", MAX_REPLY_BYTES) from None
            if reply and reply.status not in self._retries.statuses:
                break
            if request.maybe_applied and not request.repeatable:
                break
            try:
                # urllib3 would go by the method, which does not tell what is safe to repeat.
                retries = retries.increment("GET", response=reply, error=error, _pool=None)
            except exceptions.MaxRetryError:
                break
            retries.sleep(reply)
        is_late = time.monotonic() >= deadline
        if error and (is_late or isinstance(error, exceptions.ReadTimeoutError)):
            raise timed_out(self._name, self._timeout)
        if error:
            raise Unreachable(self._name, error, self._hints)
        assert reply
        return Reply(reply.status, reply.headers, reply.data)

    def close(self) -> None:
        """Close the sockets now. urllib3's own `clear` leaves that to the garbage collector."""
        origins = self._pool.pools.keys()
        for origin in origins:
            self._pool.pools.pop(origin).close()

    def _attempt(self, request: HttpRequest, deadline: float) -> urllib3.BaseHTTPResponse:
        left = max(deadline - time.monotonic(), 0.001)
        headers = self._headers.copy()
        headers.update(request.headers)
        try:
            reply = self._pool.urlopen(
                request.method,
                request.url,
                headers=headers,
                body=request.body,
                timeout=urllib3.Timeout(
                    total=left,
                    connect=self._retries.connect_timeout,
                    read=self._retries.reply_timeout,
                ),
                retries=False,
                redirect=False,
            )
        except (HTTPError, TooLarge) as error:
            # Only this error and its subclasses prove that nothing was sent.
            if not isinstance(error, exceptions.ConnectTimeoutError):
                request.maybe_applied = True
            raise
        if not 300 <= reply.status < 500:
            request.maybe_applied = True
        return reply
