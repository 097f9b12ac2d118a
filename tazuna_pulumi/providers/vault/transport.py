"""Sends a request to Vault, and follows its redirects."""

import json
import re
import time
from functools import cache
from urllib.parse import quote as escape
from urllib.parse import urljoin, urlsplit

from ...contract import Cause, Failure, Text, quote
from ...contract.http import HttpClient, HttpRequest, Reply, Unreachable
from .settings import Settings, require_header_text

_MAX_REDIRECTS = 5


class Transport:
    def __init__(self, address: Text, namespace: str, timeout: float) -> None:
        """Take the provider's own settings. The variables fill in those that are empty."""
        self.settings = Settings(address.reveal())
        # Text from Terraform state may be secret.
        self._name = "Vault" if address.at.tainted else _name_in_messages(self.settings.address)
        self.namespace = namespace or self.settings.text("NAMESPACE")
        self._timeout = timeout
        self._retries = self.settings.retries()
        self._follows_redirects = not self.settings.flag("DISABLE_REDIRECTS")
        self._headers = self.settings.headers(self.namespace)
        self._http_for = cache(self._new_http_client)
        # A bad setting is reported now, and not by each request.
        self._http_for(_server_of(self.settings.url))

    def send(
        self, token: str, path: str, query: str = "", body: object = None, repeatable: bool = True
    ) -> Reply:
        """Read `path`, or write to it if there is a `body`. Raises Failure if no reply comes."""
        url = f"{self.settings.url}/v1/{escape(path)}"
        if query:
            url += f"?{query}"
        headers = {"X-Vault-Token": token} if token else {}
        require_header_text(headers)
        if body is None:
            return self._follow(HttpRequest("GET", url, headers))
        return self._follow(HttpRequest("PUT", url, headers, json.dumps(body).encode(), repeatable))

    def _follow(self, request: HttpRequest) -> Reply:
        """Send the request, and follow redirects only where the token stays safe."""
        deadline = time.monotonic() + self._timeout
        for _ in range(1 + _MAX_REDIRECTS):
            reply = self._http_for(_server_of(request.url)).send(request, deadline=deadline)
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

    def _new_http_client(self, server: str) -> HttpClient:
        is_own = server == _server_of(self.settings.url)
        try:
            return HttpClient(
                self._name if is_own else f"the server to which {self._name} redirects",
                self.settings.endpoint(server),
                timeout=self._timeout,
                retries=self._retries,
                headers=self._headers,
                hints=self.settings.hints(),
            )
        except Unreachable:
            message = "the proxy for Vault must be an http or https address"
            raise Failure(Cause.UNAVAILABLE, message, "SOCKS is not supported") from None


def unavailable(status: int) -> Failure:
    """Make the failure for a reply that is neither an answer nor a refusal."""
    if status == 429:
        hint = "run again later, or wait longer: TAZUNA_PULUMI_TIMEOUT sets the limit in seconds"
        return Failure(Cause.RATE_LIMITED, "Vault's rate limit is reached", hint)
    hint = "check that it is unsealed, and that the address is Vault's"
    return Failure(Cause.UNAVAILABLE, f"Vault answered with HTTP status {status}", hint)


def _name_in_messages(address: str) -> str:
    """Name Vault with its server, unless the address may hold a credential."""
    server = re.match(r"(?i)unix://.*|https?://[^/?#]*", address)
    if not server or "@" in address:
        return "Vault"
    return f"Vault at {quote(server[0])}"


def _server_of(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}"
