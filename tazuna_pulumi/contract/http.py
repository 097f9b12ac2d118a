"""Reading from an HTTP API."""

import json
import ssl
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from urllib3 import HTTPHeaderDict
from urllib3.exceptions import HTTPError, ProxyError, SSLError

from ..net.connections import pool_for, tls_context, trust
from ..net.failure import Cause, Failure
from ..net.proxies import bypasses_proxy
from ..net.replies import MAX_REPLY_BYTES, LimitedConnection
from ..net.retries import retries_within
from ..net.size_limit import TooLarge, read_within
from ..net.threads import WORKERS
from ..net.within import Limit

if TYPE_CHECKING:
    import requests

__all__ = [
    "MAX_REPLY_BYTES",
    "Api",
    "LimitedConnection",
    "Reply",
    "bypasses_proxy",
    "pool_for",
    "read_within",
    "requests_session",
    "retries_within",
    "tls_context",
    "trust",
]

# Their pauses outlast a quota that is counted over ten seconds, as Key Vault's is.
_RETRIES = 6
_PASSING = frozenset((408, 429, 500, 502, 503, 504))


def requests_session() -> "requests.Session":
    """Make a session for a sign-in library, with our size limit and our reading of NO_PROXY."""
    from ..net.sessions import new_session

    return new_session()


class Reply(NamedTuple):
    """Its body can hold values, also after an error, so it must not be shown."""

    status: int
    headers: Mapping[str, str]
    body: bytes

    def __repr__(self) -> str:
        return f"Reply({self.status})"

    def json(self, *path: str) -> Any:
        """What the body has under these names. None if it has nothing there, or is not JSON."""
        try:
            node = json.loads(self.body)
        except (ValueError, RecursionError):
            return None
        for step in path:
            node = node.get(step) if isinstance(node, dict) else None
        return node


class Api:
    """One server, for many threads. No redirect is followed, so a token goes nowhere else."""

    def __init__(
        self,
        name: str,
        address: str,
        *,
        timeout: float,
        hint: str = "check the address and the network",
        tls: ssl.SSLContext | None = None,
        server_name: str | None = None,
        proxy: str | None = None,
    ) -> None:
        """`name` starts messages, and `hint` follows those about a server that is not there."""
        self.headers = HTTPHeaderDict()
        """Sent with each request."""
        self._name = name
        self._address = address.rstrip("/")
        self._timeout = timeout
        self._limit = Limit(timeout, name)
        self._hint = hint
        self._fatal: Failure | None = None
        self._tls_hint = "check that the server speaks TLS, and that its CA is trusted"
        if not tls and address.startswith("https:"):
            trust(tls := tls_context(verify=True))
            self._tls_hint += "; REQUESTS_CA_BUNDLE names a file of CAs"
        try:
            self._pool = pool_for(
                address,
                tls=tls,
                server_name=server_name,
                proxy=proxy,
                any_proxy=True,
                maxsize=WORKERS,
                timeout=timeout,
            )
        except (HTTPError, ValueError):
            message = f"the address of {name} or of its proxy is not valid"
            raise Failure(Cause.INVALID, message, hint) from None

    def get(self, path: str) -> Reply:
        """The reply, after retries and within the time limit.

        Raises Failure when the server cannot be reached, stays unavailable or keeps throttling.
        Each later call then raises the same at once, and so spares the server and the user.
        """
        if self._fatal:
            raise self._fatal
        try:
            return self._limit.apply(lambda: self._send(path))
        except Failure as failure:
            self._fatal = failure
            raise

    def unusable(self, reply: Reply, what: str) -> Failure:
        """For a reply that the provider does not understand."""
        message = f"{self._name} gave no usable answer for {what} (HTTP status {reply.status})"
        return Failure(Cause.UNAVAILABLE, message, self._hint)

    def _send(self, path: str) -> Reply:
        if not all(text.isascii() and text.isprintable() for text in self.headers.values()):
            message = f"the token for {self._name} has a line break, or is not ASCII"
            raise Failure(Cause.NOT_SIGNED_IN, message, "copy it again")
        retries = retries_within(self._timeout, _RETRIES, _PASSING).new(connect=2)
        try:
            reply = self._pool.request(
                "GET", self._address + path, headers=self.headers, retries=retries, redirect=False
            )
        except TooLarge:
            raise TooLarge(f"a reply of {self._name}", MAX_REPLY_BYTES) from None
        except HTTPError as failure:
            reason = getattr(failure, "reason", None) or failure
            hint = self._tls_hint if isinstance(reason, SSLError) else self._hint
            hint = "check HTTPS_PROXY and NO_PROXY" if isinstance(reason, ProxyError) else hint
            message = f"{self._name} cannot be reached ({type(reason).__name__})"
            raise Failure(Cause.UNAVAILABLE, message, hint) from None
        if reply.status == 429:
            message = f"the rate limit of {self._name} is reached, also after retries"
            hint = "run again later, or find what else uses up the quota"
            raise Failure(Cause.RATE_LIMITED, message, hint)
        if reply.status in _PASSING:
            message = (
                f"{self._name} is unavailable (HTTP status {reply.status}), also after retries"
            )
            raise Failure(Cause.UNAVAILABLE, message, f"run again later, or {self._hint}")
        return Reply(reply.status, reply.headers, reply.data)
