"""Reading and creating secrets in KV engines, whose version Vault is asked for."""

import json
import re
import threading
from collections.abc import Mapping
from functools import cache
from typing import Any
from urllib.parse import quote as escape

from ...contract import Cause, Failure, quote
from ...contract.json_values import parse_json
from ...contract.tools import CircuitBreaker
from .settings import Settings
from .transport import Transport

_ELSEWHERE = "import to another place, or set delete_version_after to 0s there"


class Client:
    def __init__(self, address: str, namespace: str, timeout: float) -> None:
        self._settings = Settings(address)
        self._transport = Transport(self._settings, namespace, timeout)
        self._mounts: dict[str, bool] = {}
        self._detecting = threading.Lock()
        self._breaker = CircuitBreaker()
        self._settings_at = cache(self._read_settings)

    def read(self, path: str, version: str | None) -> tuple[str, dict[str, Any]]:
        """The secret in the user's words, and its data."""
        mount, versioned = self._mount(path)
        origin = f"the Vault secret {quote(path)}" + (f" (version {version})" if version else "")
        if version and not versioned:
            message = f"{quote(mount)} is a KV 1 mount, which has no versions"
            raise Failure(Cause.NOT_FOUND, message, "remove ?version from the uri")
        status, data = self._send(self._of_data(path), origin, version)
        data = data if status == 200 else None
        if data is not None and versioned:
            data = data.get("data")
        if data is None:
            hint = 'check the path; it has no "data/" after the mount'
            raise Failure(Cause.NOT_FOUND, f"{origin} does not exist or is deleted", hint)
        return origin, data

    def find(self, path: str) -> dict[str, Any] | None:
        """The secret's data. None if it can be created."""
        origin = f"the Vault secret {quote(path)}"
        status, data = self._send(self._of_data(path), origin)
        if status == 404 and data:
            hint = "`vault kv undelete` restores it, and `vault kv metadata delete` frees its path"
            raise Failure(Cause.INVALID, f"{origin} exists, as a deleted version", hint)
        if data and self._mount(path)[1]:
            _refuse_expiry(origin, data.get("metadata"))
        found: dict[str, Any] | None = data["data"] if data and self._mount(path)[1] else data
        return found

    def create(self, path: str, data: Mapping[str, str]) -> None:
        """On KV 2 it leaves a secret that exists as it is. KV 1 has no such write."""
        body = {"options": {"cas": 0}, "data": data} if self._mount(path)[1] else data
        what = f"creating the Vault secret {quote(path)}"
        status, version = self._send(self._of_data(path), what, body=body)
        if status == 404:
            raise Failure(Cause.NOT_FOUND, f"{what} failed: its mount is gone")
        _refuse_expiry(f"the new Vault secret {quote(path)}", version)

    def require_lasting(self, path: str) -> None:
        """Raise if Vault would delete a secret at `path` after a time, where the token may ask."""
        mount, versioned = self._mount(path)
        places = {f"{mount}config": f"the Vault mount {quote(mount)}"}
        places[f"{mount}metadata/{path.removeprefix(mount)}"] = f"the Vault path {quote(path)}"
        for place, what in places.items() if versioned else ():
            settings = self._settings_at(place, what)
            if re.search("[1-9]", str(settings.get("delete_version_after", ""))):
                message = f'{what} has "delete_version_after", so the values would expire'
                raise Failure(Cause.INVALID, message, _ELSEWHERE)

    def _read_settings(self, path: str, what: str) -> dict[str, Any]:
        try:
            return self._send(path, what)[1] or {}
        except Failure as failure:
            if failure.cause is not Cause.DENIED:
                raise
        return {}

    def _of_data(self, path: str) -> str:
        mount, versioned = self._mount(path)
        return f"{mount}data/{path.removeprefix(mount)}" if versioned else path

    def _mount(self, path: str) -> tuple[str, bool]:
        """The mount that holds `path`, with its trailing slash, and whether it is KV 2."""
        with self._detecting:
            for mount, versioned in self._mounts.items():
                if path.startswith(mount):
                    return mount, versioned
            what = f"the Vault mount of {quote(path)}"
            data = self._send(f"sys/internal/ui/mounts/{path}", what)[1] or {}
            if data.get("type") not in ("kv", "generic"):
                raise Failure(Cause.NOT_FOUND, f"{what} is not a KV engine")
            mount = _as_in(path, data["path"])
            self._mounts[mount] = (data.get("options") or {}).get("version") == "2"
            return mount, self._mounts[mount]

    def _send(
        self, path: str, what: str, version: str | None = None, body: object = None
    ) -> tuple[int, Any]:
        """The reply's status and `data`."""
        url = f"/v1/{escape(path)}" + (f"?version={version}" if version else "")
        is_write = body is not None
        with self._breaker:
            reply = self._transport.send(url, json.dumps(body).encode() if is_write else None)
        # A retry meets what the try before it has written. Reading back tells whose it is.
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


def _refuse_expiry(origin: str, version: Mapping[str, Any] | None) -> None:
    if version and version.get("deletion_time"):
        message = f'{origin} will expire, because of "delete_version_after"'
        raise Failure(Cause.INVALID, message, _ELSEWHERE)


def _as_in(path: str, mount: str) -> str:
    """The start of `path` up to the end of `mount`.

    For a path into a child namespace, Vault names the mount from the root namespace on.
    """
    steps = mount.split("/")
    for skipped in range(len(steps) - 1):
        if path.startswith(start := "/".join(steps[skipped:])):
            return start
    # The mount is not shown: it holds the namespace, which may be text from Terraform state.
    message = f"{quote(path)} is not below its Vault mount"
    raise Failure(Cause.NOT_FOUND, message, 'name a secret in it, and set "vault.namespace"')
