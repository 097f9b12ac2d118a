"""Requests to Vault: retried, redirected only where the token stays safe, and limited in time."""

import socket
from functools import cache
from typing import Any
from urllib.parse import urljoin, urlsplit

import urllib3
from urllib3.exceptions import HTTPError, ProxyError, SSLError

from ...contract import Cause, Failure
from ...contract.http import LimitedConnection, pool_for, retries_within
from ...contract.tools import within
from .settings import Settings

WORKERS = 16
_RETRIES = 4
_REDIRECTS = 5
_PASSING = frozenset((412, 429, *range(500, 600))) - {501}


class Transport:
    """Raises Failure. Each of its failures would strike any other path too."""

    def __init__(self, settings: Settings, namespace: str, timeout: float) -> None:
        self._settings = settings
        self._timeout = timeout
        self._retries = settings.max_retries()
        self._follows = not settings.flag("DISABLE_REDIRECTS")
        own = {
            "X-Vault-Request": "true",
            "X-Vault-Token": settings.token(timeout),
            "X-Vault-Namespace": namespace or settings.text("NAMESPACE"),
        }
        self._headers = settings.headers() | {name: text for name, text in own.items() if text}
        for name, text in self._headers.items():
            if not (text.isascii() and text.isprintable()):
                message = f"the text for the header {name} has a line break, or is not ASCII"
                raise Failure(Cause.UNAVAILABLE, message)
        self._socket = settings.address.partition("unix://")[2]
        self._base = "http://localhost" if self._socket else settings.address
        self._pool = cache(self._connect)
        self._pool(_origin(self._base))

    def send(self, path: str, body: bytes | None = None) -> tuple[int, bytes]:
        """The status and body of the last reply. With a body it is a PUT, which is retried too."""
        try:
            return within(self._timeout, "Vault", lambda: self._follow(self._base + path, body))
        except HTTPError as failure:
            raise self._unreachable(getattr(failure, "reason", None) or failure) from None

    def _follow(self, url: str, body: bytes | None) -> tuple[int, bytes]:
        retries = retries_within(
            self._timeout,
            _RETRIES if self._retries is None else self._retries,
            _PASSING,
            outlast_quota=self._retries is None,
        )
        for _ in range(1 + _REDIRECTS):
            pool = self._pool(_origin(url))
            reply = pool.request(
                "GET" if body is None else "PUT",
                url,
                body=body,
                headers=self._headers,
                retries=retries,
                redirect=False,
            )
            if not (self._follows and (location := reply.get_redirect_location())):
                break
            target = urljoin(url, location)
            if urlsplit(url).scheme == "https" and urlsplit(target).scheme != "https":
                message = "Vault redirects from https to http, which would expose the token"
                hint = "set api_addr on the server to an https address, or use the active node's"
                raise Failure(Cause.UNAVAILABLE, message, hint)
            url = target
        return reply.status, reply.data

    def _connect(self, origin: str) -> urllib3.PoolManager | urllib3.HTTPConnectionPool:
        options: dict[str, Any] = {"maxsize": WORKERS, "timeout": self._timeout}
        if self._socket and origin == self._base:
            return _SocketPool("localhost", path=self._socket, **options)
        text = self._settings.text
        try:
            return pool_for(
                origin,
                tls=self._settings.tls() if origin.startswith("https:") else None,
                server_name=text("TLS_SERVER_NAME"),
                proxy=text("PROXY_ADDR") or text("HTTP_PROXY"),
                **options,
            )
        except HTTPError:
            message = "the proxy for Vault must be an http or https address"
            raise Failure(Cause.UNAVAILABLE, message, "SOCKS is not supported") from None

    def _unreachable(self, reason: Exception) -> Failure:
        name = self._settings.variable
        if isinstance(reason, SSLError):
            hint = (
                f"check that the server speaks TLS, and that {name('CACERT')} holds its CA;\n"
                f"{name('TLS_SERVER_NAME')} gives another host name to expect"
            )
        elif isinstance(reason, ProxyError):
            hint = f"check {name('PROXY_ADDR')}, or HTTPS_PROXY and NO_PROXY"
        else:
            hint = "check the address and the network"
        message = f"Vault cannot be reached ({type(reason).__name__})"
        return Failure(Cause.UNAVAILABLE, message, hint)


def _origin(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}"


class _SocketConnection(LimitedConnection):
    def __init__(self, *, path: str, **options: Any) -> None:
        super().__init__(**options)
        self._path = path

    def connect(self) -> None:
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.connect(self._path)


class _SocketPool(urllib3.HTTPConnectionPool):
    ConnectionCls = _SocketConnection
