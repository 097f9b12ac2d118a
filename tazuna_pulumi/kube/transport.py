"""Sends requests to an API server as the kubeconfig's user, and says why one got no answer."""

import threading
from typing import Any, NamedTuple

from ..core.problems import NOWHERE, Problem, ProblemError, error
from ..net.failure import Failure
from ..net.http import Endpoint, HttpClient, HttpRequest, Unreachable
from ..net.limits import TIMEOUT_HINT, TooLarge, time_limit
from ..net.replies import MAX_REPLY_BYTES
from ..net.retries import RetryPolicy
from .credentials import KUBECTL_HINT, Credentials, sign_in
from .kubeconfig import Connection

_TRANSIENT_STATUSES = (429, 500, 502, 503, 504)
_NOT_SIGNED_IN = ("system:anonymous", "cannot impersonate resource")


class ReplyTooLarge(ProblemError):
    """A reply passed the size limit. A list can then ask again for a smaller page."""


class JsonReply(NamedTuple):
    status: int
    body: dict[str, Any]
    """The body is empty unless the reply is a JSON object."""
    size: int

    def __repr__(self) -> str:
        return f"JsonReply({self.status})"

    def is_status(self, *statuses: int) -> bool:
        """Tell whether Kubernetes gave one of these, and not some proxy on the way."""
        return self.status in statuses and self.body.get("kind") == "Status"

    def forbids(self, words: str) -> bool:
        """Tell whether this is a 403 whose message has these words."""
        return self.status == 403 and words in str(self.body.get("message"))


class Transport:
    """Serves many threads, and starts none for a request."""

    def __init__(self, connection: Connection) -> None:
        self.address = connection.address
        self._connection = connection
        self._timeout = time_limit()
        self._clients: dict[Credentials, HttpClient] = {}
        self._lock = threading.RLock()

    def close(self) -> None:
        with self._lock:
            for client in self._clients.values():
                client.close()
            self._clients.clear()

    def send(self, request: HttpRequest) -> JsonReply:
        """Return the reply. Raises ProblemError unless the server knows the user and is well."""
        try:
            reply = self._send_signed_in(request)
        except (Failure, ValueError) as failure:
            raise self._no_reply(failure) from None
        status = f"HTTP status {reply.status}"
        if reply.status == 401 or any(map(reply.forbids, _NOT_SIGNED_IN)):
            raise error(NOWHERE, f"cannot sign in to {self.address}: {status}", KUBECTL_HINT)
        if reply.status == 429:
            message = f"{self.address} is limiting the rate of requests: {status}"
            raise error(NOWHERE, message, f"run again later; {TIMEOUT_HINT}")
        if reply.status in _TRANSIENT_STATUSES:
            state = "has an internal error" if reply.status == 500 else "is unavailable"
            hint = f"run again later, or {KUBECTL_HINT}"
            raise error(NOWHERE, f"{self.address} {state}: {status}", hint)
        return reply

    def _send_signed_in(self, request: HttpRequest) -> JsonReply:
        credentials = sign_in(self._connection, self._timeout)
        reply = self._client_for(credentials).send(request)
        if reply.status == 401:
            credentials = sign_in(self._connection, self._timeout, refused=credentials)
            reply = self._client_for(credentials).send(request)
        body = reply.json()
        return JsonReply(reply.status, body if isinstance(body, dict) else {}, len(reply.body))

    def _client_for(self, credentials: Credentials) -> HttpClient:
        with self._lock:
            if credentials not in self._clients:
                # A new sign-in may bring a new client certificate, which needs new sockets.
                self.close()
                self._clients[credentials] = self._new_client(credentials)
            return self._clients[credentials]

    def _new_client(self, credentials: Credentials) -> HttpClient:
        cluster = self._connection.cluster
        endpoint = Endpoint(
            self.address, credentials.tls, cluster.get("tls-server-name"), cluster.get("proxy-url")
        )
        retries = RetryPolicy(
            4,
            _TRANSIENT_STATUSES,
            # client-go allows this many.
            times_with_retry_after=10,
            connect_timeout=10,
            # Half the limit leaves time for a retry when a connection has died in silence.
            reply_timeout=self._timeout / 2,
        )
        return HttpClient(
            self.address,
            endpoint,
            timeout=self._timeout,
            retries=retries,
            headers=credentials.headers,
            watchdog=False,
        )

    def _no_reply(self, failure: Failure | ValueError) -> ProblemError:
        if isinstance(failure, TooLarge):
            message = TooLarge(f"a reply of {self.address}", MAX_REPLY_BYTES).message
            return ReplyTooLarge(Problem(NOWHERE, message, KUBECTL_HINT))
        if isinstance(failure, Unreachable):
            reason = failure.reason
        elif isinstance(failure, Failure):
            return error(NOWHERE, failure.message, failure.hint)
        else:
            reason = type(failure).__name__
        if reason == "ReadTimeoutError":
            message = f"{self.address} did not answer in time (the limit is {self._timeout:g} s)"
            return error(NOWHERE, message, f"check the network; {TIMEOUT_HINT}")
        return error(NOWHERE, f"cannot reach {self.address} ({reason})", KUBECTL_HINT)
