"""Reads from an HTTP API: with `Api`, or with `HttpClient` where a server needs other rules."""

import json
import ssl
from typing import TYPE_CHECKING, Any

from urllib3 import HTTPHeaderDict

from ..net.connections import bypasses_proxy, pool_for, tls_context, trust
from ..net.failure import Cause, CircuitBreaker, Failure
from ..net.http import Endpoint, Hints, HttpClient, HttpRequest, Reply, Unreachable
from ..net.limits import read_within
from ..net.replies import MAX_REPLY_BYTES, limit_replies
from ..net.retries import RetryPolicy, retries_within

if TYPE_CHECKING:
    import requests

__all__ = [
    "MAX_REPLY_BYTES",
    "Api",
    "Endpoint",
    "Hints",
    "HttpClient",
    "HttpRequest",
    "Reply",
    "RetryPolicy",
    "Unreachable",
    "bypasses_proxy",
    "pool_for",
    "read_within",
    "requests_session",
    "retries_within",
    "tls_context",
    "trust",
]

# The pauses of six retries outlast a quota that is counted over ten seconds, as Key Vault's is.
_RETRIES = RetryPolicy(6, (408, 429, 500, 502, 503, 504), times_to_connect=2)


def requests_session() -> "requests.Session":
    """Make a session for a sign-in library, with our size limit and our reading of NO_PROXY."""
    import requests  # It is installed only with the clouds' sign-in libraries.

    class Adapter(requests.adapters.HTTPAdapter):
        def init_poolmanager(self, *arguments: Any, **options: Any) -> None:
            super().init_poolmanager(*arguments, **options)
            limit_replies(self.poolmanager)

        def proxy_manager_for(self, proxy: str, **options: Any) -> Any:
            return limit_replies(super().proxy_manager_for(proxy, **options))

        def send(self, request: requests.PreparedRequest, *arguments: Any, **options: Any) -> Any:
            if bypasses_proxy(request.url or ""):
                options["proxies"] = {}
            return super().send(request, *arguments, **options)

    session = requests.Session()
    for scheme in ("http://", "https://"):
        session.mount(scheme, Adapter())
    return session


class Api:
    """Reads from one server, for many threads. It follows no redirect, so a token stays there."""

    def __init__(
        self,
        name: str,
        address: str,
        *,
        timeout: float,
        hint: str = Hints().network,
        tls: ssl.SSLContext | None = None,
        server_name: str | None = None,
        proxy: str | None = None,
    ) -> None:
        """`name` starts messages, and `hint` follows those about a server that is not there."""
        self.headers = HTTPHeaderDict()
        """These are sent with each request."""
        self._name = name
        self._address = address.rstrip("/")
        self._hint = hint
        self._breaker = CircuitBreaker()
        hints = Hints(network=hint)
        if not tls and address.startswith("https:"):
            tls = tls_context(verify=True)
            trust(tls)
            hints = hints._replace(tls=f"{hints.tls}; REQUESTS_CA_BUNDLE names a file of CAs")
        endpoint = Endpoint(address, tls, server_name, proxy)
        try:
            self._client = HttpClient(
                name, endpoint, timeout=timeout, retries=_RETRIES, hints=hints
            )
        except (Unreachable, ValueError):
            message = f"the address of {name} or of its proxy is not valid"
            raise Failure(Cause.INVALID, message, hint) from None

    def get(self, path: str, *, bearer: str = "") -> Reply:
        """Return the reply, after retries and within the time limit.

        Raises Failure when the server cannot be reached, stays unavailable or keeps throttling.
        Each later call then raises the same at once, and so spares the server and the user.
        """
        with self._breaker:
            return self._send(HttpRequest("GET", self._address + path, self._headers(bearer)))

    def post(self, path: str, document: object, *, bearer: str = "") -> Reply:
        """Send JSON, as for a login. It is not sent again if the server may have acted on it."""
        headers = self._headers(bearer) | {"Content-Type": "application/json"}
        body = json.dumps(document).encode()
        with self._breaker:
            return self._send(HttpRequest("POST", self._address + path, headers, body, False))

    def unusable(self, reply: Reply, what: str) -> Failure:
        """Make the failure for a reply that the provider does not understand."""
        message = f"{self._name} gave no usable answer for {what} (HTTP status {reply.status})"
        return Failure(Cause.UNAVAILABLE, message, self._hint)

    def _headers(self, bearer: str) -> HTTPHeaderDict:
        headers = self.headers.copy()
        if bearer:
            headers["Authorization"] = f"Bearer {bearer}"
        return headers

    def _send(self, request: HttpRequest) -> Reply:
        if not all(text.isascii() and text.isprintable() for text in request.headers.values()):
            message = f"the token for {self._name} has a line break, or is not ASCII"
            raise Failure(Cause.NOT_SIGNED_IN, message, "copy it again")
        reply = self._client.send(request)
        if reply.status == 429:
            message = f"the rate limit of {self._name} is reached, also after retries"
            hint = "run again later, or find what else uses up the quota"
            raise Failure(Cause.RATE_LIMITED, message, hint)
        if reply.status in _RETRIES.statuses:
            message = f"{self._name} is unavailable (HTTP status {reply.status})"
            if request.repeatable:
                message += ", also after retries"
            raise Failure(Cause.UNAVAILABLE, message, f"run again later, or {self._hint}")
        return reply
