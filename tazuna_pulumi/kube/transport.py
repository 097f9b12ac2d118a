"""Gets one answer from an API server: signed in, with retries, and within the time limit."""

import json
import ssl
import threading
import time
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import urllib3
from urllib3.exceptions import ConnectTimeoutError, HTTPError, MaxRetryError, ReadTimeoutError

from ..core.problems import NOWHERE, Problem, ProblemError, error
from ..net.connections import close_pools, pool_for
from ..net.failure import Failure
from ..net.replies import MAX_REPLY_BYTES
from ..net.retries import retries_within
from ..net.size_limit import TooLarge
from ..net.time_limit import TIMEOUT_HINT, time_limit
from .credentials import KUBECTL_HINT, Credentials, sign_in
from .kubeconfig import Connection

_PASSING = (429, 500, 502, 503, 504)
_RETRIES = 4
# client-go allows this many where the server names the pause.
_RETRIES_WHEN_ASKED = 10
_CONNECT_SECONDS = 10
_NOT_SIGNED_IN = ("system:anonymous", "cannot impersonate resource")


class ReplyTooLarge(ProblemError):
    """A list can ask again for a smaller page."""


@dataclass(repr=False)
class Request:
    method: str
    path: str
    query: dict[str, str] = field(default_factory=dict)
    body: object = None
    accept: str = "application/json"
    repeatable: bool = True
    """It does no harm if the server gets it twice."""
    maybe_applied: bool = False
    """Sending sets this once an attempt has ended in anything but a clear refusal."""


class Reply(NamedTuple):
    status: int
    body: dict[str, Any]
    """It is empty unless the reply is a JSON object."""
    size: int

    def __repr__(self) -> str:
        return f"Reply({self.status})"

    def is_status(self, *statuses: int) -> bool:
        """Tell whether Kubernetes gave one of these, and not some proxy on the way."""
        return self.status in statuses and self.body.get("kind") == "Status"

    def forbids(self, words: str) -> bool:
        """Tell whether this is a 403 whose message has these words."""
        return self.status == 403 and words in str(self.body.get("message"))


class Transport:
    """Serves many threads, and starts none for a request."""

    def __init__(self, connection: Connection, sockets: int) -> None:
        self._connection = connection
        self._address = connection.address
        self._sockets = sockets
        self._limit = time_limit()
        self._pools: dict[ssl.SSLContext | None, urllib3.PoolManager] = {}
        self._lock = threading.RLock()

    def close(self) -> None:
        with self._lock:
            while self._pools:
                close_pools(self._pools.popitem()[1])

    def send(self, request: Request) -> Reply:
        """Raise ProblemError unless the server knows the user and is fit to answer."""
        try:
            credentials = sign_in(self._connection, self._limit)
            reply = self._with_retries(request, credentials)
            if reply.status == 401:
                credentials = sign_in(self._connection, self._limit, refused=credentials)
                reply = self._with_retries(request, credentials)
        except TooLarge:
            message = TooLarge(f"a reply of {self._address}", MAX_REPLY_BYTES).message
            raise ReplyTooLarge(Problem(NOWHERE, message, KUBECTL_HINT)) from None
        except Failure as failure:
            raise error(NOWHERE, failure.message, failure.hint) from None
        except ReadTimeoutError:
            message = f"{self._address} did not answer in time (the limit is {self._limit:g} s)"
            raise error(NOWHERE, message, f"check the network; {TIMEOUT_HINT}") from None
        except (HTTPError, ValueError) as failure:
            message = f"cannot reach {self._address} ({type(failure).__name__})"
            raise error(NOWHERE, message, KUBECTL_HINT) from None
        status = f"HTTP status {reply.status}"
        if reply.status == 401 or any(map(reply.forbids, _NOT_SIGNED_IN)):
            raise error(NOWHERE, f"cannot sign in to {self._address}: {status}", KUBECTL_HINT)
        if reply.status == 429:
            message = f"{self._address} is limiting the rate of requests: {status}"
            raise error(NOWHERE, message, f"run again later; {TIMEOUT_HINT}")
        if reply.status in _PASSING:
            state = "has an internal error" if reply.status == 500 else "is unavailable"
            hint = f"run again later, or {KUBECTL_HINT}"
            raise error(NOWHERE, f"{self._address} {state}: {status}", hint)
        return reply

    def _with_retries(self, request: Request, credentials: Credentials) -> Reply:
        """Give the last attempt's reply, or raise its HTTPError."""
        deadline = time.monotonic() + self._limit
        retries = retries_within(self._limit, _RETRIES_WHEN_ASKED, _PASSING)
        while True:
            reply, failure = None, None
            try:
                reply = self._attempt(request, credentials, deadline)
            except HTTPError as raised:
                failure = raised
            if reply and reply.status not in _PASSING:
                break
            if request.maybe_applied and not request.repeatable:
                break
            if len(retries.history) >= _RETRIES and not (reply and retries.get_retry_after(reply)):
                break
            try:
                # urllib3 would go by the method, which does not tell what is safe to repeat.
                retries = retries.increment("GET", response=reply, error=failure, _pool=None)
            except MaxRetryError:
                break
            retries.sleep(reply)
        if failure:
            raise failure
        assert reply
        return Reply(reply.status, _json_object(reply.data), len(reply.data))

    def _attempt(
        self, request: Request, credentials: Credentials, deadline: float
    ) -> urllib3.BaseHTTPResponse:
        kind = "application/json-patch+json" if request.method == "PATCH" else "application/json"
        headers = credentials.headers | {"Accept": request.accept, "Content-Type": kind}
        left = max(deadline - time.monotonic(), 0.001)
        options: dict[str, Any] = {
            "body": None if request.body is None else json.dumps(request.body),
            # Half the limit leaves time for a retry when a connection has died in silence.
            "timeout": urllib3.Timeout(left, _CONNECT_SECONDS, read=self._limit / 2),
            "retries": False,
            "redirect": False,
        }
        pool, url = self._pool(credentials.tls), self._address + request.path
        try:
            reply = pool.request_encode_url(request.method, url, request.query, headers, **options)
        except (HTTPError, TooLarge) as failure:
            # Only this error and its subclasses prove that nothing was sent.
            request.maybe_applied |= not isinstance(failure, ConnectTimeoutError)
            raise
        request.maybe_applied |= not 300 <= reply.status < 500
        return reply

    def _pool(self, tls: ssl.SSLContext | None) -> urllib3.PoolManager:
        with self._lock:
            if tls not in self._pools:
                # A new sign-in may bring a new client certificate, which needs new sockets.
                self.close()
                self._pools[tls] = pool_for(
                    self._address,
                    tls=tls,
                    server_name=self._connection.cluster.get("tls-server-name"),
                    proxy=self._connection.cluster.get("proxy-url"),
                    any_proxy=True,
                    maxsize=self._sockets,
                )
            return self._pools[tls]


def _json_object(data: bytes) -> dict[str, Any]:
    try:
        parsed = json.loads(data)
    except (ValueError, RecursionError):
        return {}
    return parsed if isinstance(parsed, dict) else {}
