"""Sends requests to an API server as the kubeconfig's user, and says why one got no answer."""

import threading

from ..core.problems import NOWHERE, ProblemError, error
from ..net.http import Endpoint, HttpClient, HttpRequest, Reply, Unreachable
from ..net.limits import TIMEOUT_HINT, time_limit
from ..net.retries import RetryPolicy
from .credentials import KUBECTL_HINT, Credentials, sign_in
from .kubeconfig import Connection

_TRANSIENT_STATUSES = (429, 500, 502, 503, 504)
_NOT_SIGNED_IN = ("system:anonymous", "cannot impersonate resource")


def is_status(reply: Reply, *statuses: int) -> bool:
    """Tell whether Kubernetes gave one of these, and not some proxy on the way."""
    return reply.status in statuses and reply.json("kind") == "Status"


def forbids(reply: Reply, *phrases: str) -> bool:
    """Tell whether this is a 403 whose message has one of the phrases."""
    return reply.status == 403 and any(each in str(reply.json("message")) for each in phrases)


def unexpected(what: str, reply: Reply, hint: str = KUBECTL_HINT) -> ProblemError:
    """Say that `what` could not be done. The body is left out, as it can hold values."""
    message = f"cannot {what}: HTTP status {reply.status}"
    if reply.status < 300:
        message += ", with a body that is not what Kubernetes sends"
        hint = "check that the context's server is an API server, and any proxy on the way"
    return error(NOWHERE, message, hint)


class Transport:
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

    def send(self, request: HttpRequest) -> Reply:
        """Return the reply. Raises ProblemError unless the server knows the user and is well."""
        try:
            credentials = sign_in(self._connection, self._timeout)
            reply = self._client_for(credentials).send(request)
            if reply.status == 401:
                credentials = sign_in(self._connection, self._timeout, refused=credentials)
                reply = self._client_for(credentials).send(request)
        except (Unreachable, ValueError) as failure:
            reason = failure.reason if isinstance(failure, Unreachable) else type(failure).__name__
            raise error(NOWHERE, f"cannot reach {self.address} ({reason})", KUBECTL_HINT) from None
        status = f"HTTP status {reply.status}"
        if reply.status == 401 or forbids(reply, *_NOT_SIGNED_IN):
            raise error(NOWHERE, f"cannot sign in to {self.address}: {status}", KUBECTL_HINT)
        if reply.status == 429:
            message = f"{self.address} is limiting the rate of requests: {status}"
            raise error(NOWHERE, message, f"run again later; {TIMEOUT_HINT}")
        if reply.status in _TRANSIENT_STATUSES:
            state = "has an internal error" if reply.status == 500 else "is unavailable"
            hint = f"run again later, or {KUBECTL_HINT}"
            raise error(NOWHERE, f"{self.address} {state}: {status}", hint)
        return reply

    def _client_for(self, credentials: Credentials) -> HttpClient:
        with self._lock:
            if credentials not in self._clients:
                # A new sign-in may bring a new client certificate, which needs new sockets.
                self.close()
                self._clients[credentials] = self._new_client(credentials)
            return self._clients[credentials]

    def _new_client(self, credentials: Credentials) -> HttpClient:
        cluster = self._connection.cluster
        server_name, proxy = cluster.get("tls-server-name"), cluster.get("proxy-url")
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
            Endpoint(self.address, credentials.tls, server_name, proxy),
            timeout=self._timeout,
            retries=retries,
            headers=credentials.headers,
        )
