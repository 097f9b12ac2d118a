"""Reading from KV engines, whose version Vault is asked for."""

import threading
from typing import Any
from urllib.parse import quote as escape

from ...contract import Cause, Failure, quote
from ...contract.json_values import parse_json
from .settings import Settings
from .transport import Transport


class Client:
    def __init__(self, address: str, namespace: str, timeout: float) -> None:
        self._settings = Settings(address)
        self._transport = Transport(self._settings, namespace, timeout)
        self._mounts: dict[str, bool] = {}
        self._detecting = threading.Lock()
        self._fatal: Failure | None = None

    def read(self, path: str, version: str | None) -> tuple[str, dict[str, Any]]:
        """The secret in the user's words, and its data."""
        mount, versioned = self._mount(path)
        origin = f"the Vault secret {quote(path)}" + (f" (version {version})" if version else "")
        if version and not versioned:
            message = f"{quote(mount)} is a KV 1 mount, which has no versions"
            raise Failure(Cause.NOT_FOUND, message, "remove ?version from the uri")
        below = path.removeprefix(mount)
        data = self._get(f"{mount}data/{below}" if versioned else path, origin, version)
        if data is not None and versioned:
            data = data.get("data")
        if data is None:
            hint = 'check the path; it has no "data/" after the mount'
            raise Failure(Cause.NOT_FOUND, f"{origin} does not exist or is deleted", hint)
        return origin, data

    def _mount(self, path: str) -> tuple[str, bool]:
        """The mount that holds `path`, with its trailing slash, and whether it is KV 2."""
        with self._detecting:
            for mount, versioned in self._mounts.items():
                if path.startswith(mount):
                    return mount, versioned
            what = f"the Vault mount of {quote(path)}"
            data = self._get(f"sys/internal/ui/mounts/{path}", what) or {}
            if data.get("type") not in ("kv", "generic"):
                raise Failure(Cause.NOT_FOUND, f"{what} is not a KV engine")
            mount = _as_in(path, data["path"])
            self._mounts[mount] = (data.get("options") or {}).get("version") == "2"
            return mount, self._mounts[mount]

    def _get(self, path: str, what: str, version: str | None = None) -> Any:
        """The reply's `data`, or None when Vault has nothing there."""
        if self._fatal:
            raise self._fatal
        url = f"/v1/{escape(path)}" + (f"?version={version}" if version else "")
        try:
            status, body = self._transport.get(url)
        except Failure as failure:
            self._fatal = failure
            raise
        document = parse_json(body)
        if isinstance(document, dict) and status in (200, 404):
            return document.get("data") if status == 200 else None
        if status in (401, 403):
            hint = (
                f"log in, or set {self._settings.variable('TOKEN')}; "
                "the token needs a policy that reads it, and the mount must exist"
            )
            raise Failure(Cause.DENIED, f"access to {what} is denied", hint)
        if status == 429:
            hint = (
                "run again later, or wait longer: TAZUNA_PULUMI_TIMEOUT sets the limit in seconds"
            )
            self._fatal = Failure(Cause.RATE_LIMITED, "Vault's rate limit is reached", hint)
            raise self._fatal
        hint = "check that it is unsealed, and that the address is Vault's"
        refused = Failure(Cause.UNAVAILABLE, f"Vault answered with HTTP status {status}", hint)
        # Every other path would sit through the same retries.
        self._fatal = refused if status == 412 or status >= 500 else self._fatal
        raise refused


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
