"""Reads and creates secrets in KV engines, and asks Vault which version each engine has."""

import json
import re
import threading
import time
from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple
from urllib.parse import quote as escape
from urllib.parse import urljoin, urlsplit

from ...contract import Cause, Failure, quote
from ...contract.http import HttpClient, HttpRequest, Reply, Unreachable
from ...contract.json_values import parse_json
from ...contract.tools import CircuitBreaker
from .settings import Settings

WORKERS = 16
_MAX_REDIRECTS = 5
_EXPIRY_HINT = "import to another place, or set delete_version_after to 0s there"


class _Mount(NamedTuple):
    path: str
    """The path ends with a slash."""
    is_kv2: bool

    def api_path(self, section: str, secret: str) -> str:
        """Give the path of a secret's "data" or "metadata". KV 1 has no such sections."""
        return f"{self.path}{section}/{secret.removeprefix(self.path)}" if self.is_kv2 else secret


class Client:
    def __init__(self, address: str, namespace: str, timeout: float) -> None:
        self._settings = Settings(address)
        self._timeout = timeout
        self._retries = self._settings.retries()
        self._follows_redirects = not self._settings.flag("DISABLE_REDIRECTS")
        self._headers = self._settings.headers(namespace, timeout)
        self._http_for = cache(self._new_http_client)
        # A bad setting is reported now, and not by each request.
        self._http_for(_server_of(self._settings.url))
        self._mounts: list[_Mount] = []
        self._mounts_lock = threading.Lock()
        self._breaker = CircuitBreaker()
        self._config_at = cache(self._read_config)

    def read(self, path: str, version: str | None) -> tuple[str, dict[str, Any]]:
        """Return what messages call the secret, and its data."""
        mount = self._mount(path)
        origin = f"the Vault secret {quote(path)}"
        if version:
            origin += f" (version {version})"
            if not mount.is_kv2:
                message = f"{quote(mount.path)} is a KV 1 mount, which has no versions"
                raise Failure(Cause.NOT_FOUND, message, "remove ?version from the uri")
        status, data = self._send(mount.api_path("data", path), origin, version)
        if status == 200 and data is not None and mount.is_kv2:
            data = data.get("data")
        if status != 200 or data is None:
            hint = 'check the path; it has no "data/" after the mount'
            raise Failure(Cause.NOT_FOUND, f"{origin} does not exist or is deleted", hint)
        return origin, data

    def find(self, path: str) -> dict[str, Any] | None:
        """Return the secret's data, or None if it can be created."""
        mount = self._mount(path)
        origin = f"the Vault secret {quote(path)}"
        status, data = self._send(mount.api_path("data", path), origin)
        if status == 404 and data:
            hint = "`vault kv undelete` restores it, and `vault kv metadata delete` frees its path"
            raise Failure(Cause.INVALID, f"{origin} exists, as a deleted version", hint)
        found: dict[str, Any] | None = data
        if data and mount.is_kv2:
            _refuse_expiry(origin, data.get("metadata"))
            found = data["data"]
        return found

    def create(self, path: str, data: Mapping[str, str]) -> None:
        """Write a secret. On KV 2 one that exists is left as it is; KV 1 has no such write."""
        mount = self._mount(path)
        body = {"options": {"cas": 0}, "data": data} if mount.is_kv2 else data
        what = f"creating the Vault secret {quote(path)}"
        status, version = self._send(mount.api_path("data", path), what, body=body)
        if status == 404:
            raise Failure(Cause.NOT_FOUND, f"{what} failed: its mount is gone")
        _refuse_expiry(f"the new Vault secret {quote(path)}", version)

    def require_lasting(self, path: str) -> None:
        """Raise if Vault would delete a secret at `path` after a time, where the token may ask."""
        mount = self._mount(path)
        if not mount.is_kv2:
            return
        places = {
            f"{mount.path}config": f"the Vault mount {quote(mount.path)}",
            mount.api_path("metadata", path): f"the Vault path {quote(path)}",
        }
        for place, what in places.items():
            config = self._config_at(place, what)
            if re.search("[1-9]", str(config.get("delete_version_after", ""))):
                message = f'{what} has "delete_version_after", so the values would expire'
                raise Failure(Cause.INVALID, message, _EXPIRY_HINT)

    def _read_config(self, path: str, what: str) -> dict[str, Any]:
        try:
            _, config = self._send(path, what)
        except Failure as failure:
            if failure.cause is not Cause.DENIED:
                raise
            return {}
        return config or {}

    def _mount(self, path: str) -> _Mount:
        with self._mounts_lock:
            for mount in self._mounts:
                if path.startswith(mount.path):
                    return mount
            what = f"the Vault mount of {quote(path)}"
            _, data = self._send(f"sys/internal/ui/mounts/{path}", what)
            if not data or data.get("type") not in ("kv", "generic"):
                raise Failure(Cause.NOT_FOUND, f"{what} is not a KV engine")
            options = data.get("options") or {}
            mount = _Mount(_mount_prefix(path, data["path"]), options.get("version") == "2")
            self._mounts.append(mount)
            return mount

    def _send(
        self, path: str, what: str, version: str | None = None, body: object = None
    ) -> tuple[int, Any]:
        """Return the reply's status and its `data`. Raises Failure about `what`."""
        url = f"{self._settings.url}/v1/{escape(path)}"
        if version:
            url += f"?version={version}"
        is_write = body is not None
        content = json.dumps(body).encode() if is_write else None
        with self._breaker:
            reply = self._follow(HttpRequest("PUT" if is_write else "GET", url, body=content))
        # A retry can conflict with its own first attempt. The caller reads back who wrote it.
        if is_write and (reply.status == 204 or b"check-and-set parameter did not" in reply.body):
            return reply.status, None
        document = parse_json(reply.body)
        if isinstance(document, dict) and reply.status in (200, 404):
            return reply.status, document.get("data")
        failure = self._refusal(reply.status, what, "creates" if is_write else "reads")
        if reply.status in (412, 429) or reply.status >= 500:
            # Every other path would sit through the same retries.
            self._breaker.trip(failure)
        raise failure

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
        try:
            return HttpClient(
                "Vault",
                self._settings.endpoint(server),
                timeout=self._timeout,
                retries=self._retries,
                headers=self._headers,
                hints=self._settings.hints(),
            )
        except Unreachable:
            message = "the proxy for Vault must be an http or https address"
            raise Failure(Cause.UNAVAILABLE, message, "SOCKS is not supported") from None

    def _refusal(self, status: int, what: str, verb: str) -> Failure:
        if status in (401, 403):
            hint = (
                f"log in, or set {self._settings.variable('TOKEN')}; "
                f"the token needs a policy that {verb} it, and the mount must exist"
            )
            return Failure(Cause.DENIED, f"access to {what} is denied", hint)
        if status == 429:
            hint = (
                "run again later, or wait longer: TAZUNA_PULUMI_TIMEOUT sets the limit in seconds"
            )
            return Failure(Cause.RATE_LIMITED, "Vault's rate limit is reached", hint)
        hint = "check that it is unsealed, and that the address is Vault's"
        return Failure(Cause.UNAVAILABLE, f"Vault answered with HTTP status {status}", hint)


def _server_of(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}"


def _refuse_expiry(origin: str, version: Mapping[str, Any] | None) -> None:
    if version and version.get("deletion_time"):
        message = f'{origin} will expire, because of "delete_version_after"'
        raise Failure(Cause.INVALID, message, _EXPIRY_HINT)


def _mount_prefix(path: str, mount: str) -> str:
    """Return the start of `path`, up to the end of `mount`.

    For a path into a child namespace, Vault names the mount from the root namespace on.
    """
    steps = mount.split("/")
    for skipped in range(len(steps) - 1):
        if path.startswith(start := "/".join(steps[skipped:])):
            return start
    # The mount is not shown: it holds the namespace, which may be text from Terraform state.
    message = f"{quote(path)} is not below its Vault mount"
    raise Failure(Cause.NOT_FOUND, message, 'name a secret in it, and set "vault.namespace"')
