"""Sends requests to Vault with its token, and follows redirects only where the token stays safe."""

import time
from functools import cache
from urllib.parse import urljoin, urlsplit

from ...contract import Cause, Failure
from ...contract.http import (
    Endpoint,
    Hints,
    HttpClient,
    HttpRequest,
    Reply,
    RetryPolicy,
    Unreachable,
)
from .settings import Settings

WORKERS = 16
_MAX_REDIRECTS = 5
_TRANSIENT_STATUSES = frozenset((412, 429, *range(500, 600))) - {501}


class Transport:
    """Raises only failures that any other request would meet too."""

    def __init__(self, settings: Settings, namespace: str, timeout: float) -> None:
        self._settings = settings
        self._timeout = timeout
        if (times := settings.max_retries()) is None:
            self._retries = RetryPolicy(4, _TRANSIENT_STATUSES, outlast_quota=True)
        else:
            self._retries = RetryPolicy(times, _TRANSIENT_STATUSES)
        self._follows_redirects = not settings.flag("DISABLE_REDIRECTS")
        self._headers = _headers(settings, namespace, timeout)
        self._unix_socket = settings.address.partition("unix://")[2]
        self._address = "http://localhost" if self._unix_socket else settings.address
        self._client_for = cache(self._new_client)
        # A bad setting is reported now, and not by each request.
        self._client_for(_origin(self._address))

    def send(self, path: str, body: bytes | None = None) -> Reply:
        """Send a GET, or with a body a PUT. Both are retried."""
        request = HttpRequest("GET" if body is None else "PUT", self._address + path, body=body)
        deadline = time.monotonic() + self._timeout
        for _ in range(1 + _MAX_REDIRECTS):
            reply = self._client_for(_origin(request.url)).send(request, deadline=deadline)
            location = reply.redirect_location()
            if not (location and self._follows_redirects):
                break
            target = urljoin(request.url, location)
            if urlsplit(request.url).scheme == "https" and urlsplit(target).scheme != "https":
                message = "Vault redirects from https to http, which would expose the token"
                hint = "set api_addr on the server to an https address, or use the active node's"
                raise Failure(Cause.UNAVAILABLE, message, hint)
            request.url = target
        return reply

    def _new_client(self, origin: str) -> HttpClient:
        settings = self._settings
        endpoint = Endpoint(
            origin,
            tls=settings.tls() if origin.startswith("https:") else None,
            server_name=settings.text("TLS_SERVER_NAME"),
            proxy=settings.text("PROXY_ADDR") or settings.text("HTTP_PROXY"),
            any_proxy=False,
            unix_socket=self._unix_socket if origin == self._address else "",
        )
        hints = Hints(
            tls=f"check that the server speaks TLS, and that {settings.variable('CACERT')} holds "
            f"its CA;\n{settings.variable('TLS_SERVER_NAME')} gives another host name to expect",
            proxy=f"check {settings.variable('PROXY_ADDR')}, or HTTPS_PROXY and NO_PROXY",
        )
        try:
            return HttpClient(
                "Vault",
                endpoint,
                timeout=self._timeout,
                retries=self._retries,
                headers=self._headers,
                hints=hints,
            )
        except Unreachable:
            message = "the proxy for Vault must be an http or https address"
            raise Failure(Cause.UNAVAILABLE, message, "SOCKS is not supported") from None


def _headers(settings: Settings, namespace: str, timeout: float) -> dict[str, str]:
    own = {
        "X-Vault-Request": "true",
        "X-Vault-Token": settings.token(timeout),
        "X-Vault-Namespace": namespace or settings.text("NAMESPACE"),
    }
    headers = settings.headers() | {name: text for name, text in own.items() if text}
    for name, text in headers.items():
        if not (text.isascii() and text.isprintable()):
            message = f"the text for the header {name} has a line break, or is not ASCII"
            raise Failure(Cause.UNAVAILABLE, message)
    return headers


def _origin(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}"
