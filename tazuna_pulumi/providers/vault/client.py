"""Reads and creates secrets in KV engines, and asks Vault which version each engine has."""

import re
import threading
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple
from urllib.parse import urlencode

from ...contract import Cause, Failure, Run, Version, quote
from ...contract.config import frozen
from ...contract.json_values import compact_json, parse_json
from ...contract.tools import CircuitBreaker
from . import VaultConfig
from .folders import folder_origin, path_hint
from .login import Login
from .secret import Secret
from .transport import Transport, unavailable

_LIST = "list=true"
_EXPIRY_HINT = "import to another place, or set delete_version_after to 0s there"


class _Missing(Failure):
    """Vault has nothing at a secret's path and version, not even a record of its deletion."""


class _Mount(NamedTuple):
    path: str
    """The path ends with a slash."""
    is_kv2: bool

    def api_path(self, section: str, secret: str) -> str:
        """Give the path of a secret's "data" or "metadata". KV 1 has no such sections."""
        return f"{self.path}{section}/{secret.removeprefix(self.path)}" if self.is_kv2 else secret


class Client:
    def __init__(self, config: VaultConfig, run: Run) -> None:
        self._transport = Transport(config.address, config.namespace.reveal(), run.timeout)
        method = config.auth.method if config.auth else None
        server = self._transport.settings.address, self._transport.namespace
        key = Login, server, frozen(method)
        self._login = run.once(key, lambda: Login(self._transport, method, run))
        self._mounts: list[_Mount] = []
        self._mounts_lock = threading.Lock()
        self._breaker = CircuitBreaker()
        self._config_at = cache(self._read_config)

    def read(self, path: str, version: str | None, *, is_raw: bool = False) -> Secret:
        """Read a secret. Raises Failure.

        A raw path is read as if its mount were KV 1, whose reply has nothing around the data.
        """
        mount = self._mount(path)
        origin = f"the Vault secret {quote(path)}"
        if version:
            origin += f" (version {version})"
            if not mount.is_kv2:
                raise _no_versions(mount, "remove ?version from the uri")
        if is_raw:
            mount = mount._replace(is_kv2=False)
        query = urlencode({"version": version}) if version else ""
        status, data = self._send(mount.api_path("data", path), origin, query)
        metadata: dict[str, Any] = {}
        if status == 404 and data:
            raise _deleted(origin, data.get("metadata") or {})
        if status == 200 and data is not None and mount.is_kv2:
            data, metadata = data.get("data"), data.get("metadata") or {}
        if status != 200 or data is None:
            hint = "check the path" if is_raw else path_hint(path)
            raise _Missing(Cause.NOT_FOUND, f"{origin} does not exist or is deleted", hint)
        ends = metadata.get("deletion_time")
        expiry = datetime.fromisoformat(ends) if ends else None
        served = _version(metadata) if "created_time" in metadata else None
        return Secret(origin, data, served, expiry)

    def explain(self, failure: Failure, path: str, version: str | None) -> Failure:
        """Say more of a read that found nothing or was denied, where the token may find it out."""
        is_missing, is_denied = isinstance(failure, _Missing), failure.cause is Cause.DENIED
        with suppress(Failure):
            if is_missing and version and (newest := next(self.history(path), None)):
                message = f"the Vault secret {quote(path)} has no version {version}"
                hint = f"the newest that can be read is version {newest.id}"
                return Failure(failure.cause, message, hint)
            if (is_missing or is_denied) and self.list_names(f"{path}/"):
                hint = 'name a secret in it, or end the uri with "/*" to read them all'
                if is_denied:
                    # A secret may have the same path as a folder.
                    hint = f"a folder has this path: {hint}\notherwise, {failure.hint}"
                    return Failure(failure.cause, failure.message, hint)
                message = f"{quote(path)} is a Vault folder, not a secret"
                return Failure(failure.cause, message, hint)
        return failure

    def history(self, path: str) -> Iterator[Version]:
        """Yield the readable versions, newest first. Reading each needs no right to "metadata"."""
        if not (mount := self._mount(path)).is_kv2:
            raise _no_versions(mount, "write the older value to Vault again")
        origin, query = f"the Vault secret {quote(path)}", ""
        while True:
            status, data = self._send(mount.api_path("data", path), origin, query)
            # A deleted version still has its metadata. One that is no longer kept has none.
            if not (metadata := (data or {}).get("metadata")):
                return
            version = _version(metadata)
            if status == 200:
                yield version
            if version.id == "1":
                return
            query = f"version={int(version.id) - 1}"

    def list_names(self, folder: str) -> list[str]:
        """List what is directly in a folder. A folder's name ends with a slash."""
        path = self._mount(folder).api_path("metadata", folder)
        status, data = self._send(path, folder_origin(folder), _LIST)
        return list(data["keys"]) if status == 200 else []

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

    def _send(self, path: str, what: str, query: str = "", body: object = None) -> tuple[int, Any]:
        """Return the reply's status and its `data`. Raises Failure about `what`."""
        is_write = body is not None
        with self._breaker:
            reply = self._login.send(lambda token: self._transport.send(token, path, query, body))
        # A retry can conflict with its own first attempt. The caller reads back who wrote it.
        if is_write and (reply.status == 204 or b"check-and-set parameter did not" in reply.body):
            return reply.status, None
        document = parse_json(reply.body)
        if isinstance(document, dict) and reply.status in (200, 404):
            return reply.status, document.get("data")
        if reply.status in (401, 403):
            verb = "creates" if is_write else "lists" if query == _LIST else "reads"
            hint = f"the token needs a policy that {verb} it, and the mount must exist"
            if re.search("/(meta)?data/data/", path):
                hint += ';\nthe uri has no "data/" after the mount'
            raise Failure(Cause.DENIED, f"access to {what} is denied", hint)
        failure = unavailable(reply.status)
        if reply.status in (412, 429) or reply.status >= 500:
            # Every other path would sit through the same retries.
            self._breaker.trip(failure)
        raise failure


def _version(metadata: Mapping[str, Any]) -> Version:
    return Version(
        compact_json(metadata["version"]), datetime.fromisoformat(metadata["created_time"])
    )


def _deleted(origin: str, metadata: Mapping[str, Any]) -> Failure:
    hint = "try `vault kv undelete`, or `tazuna-pulumi rollback` for an older version"
    if metadata.get("destroyed"):
        hint = "it is destroyed for good; name another version, or try `tazuna-pulumi rollback`"
    return Failure(Cause.NOT_FOUND, f"{origin} does not exist or is deleted", hint)


def _no_versions(mount: _Mount, hint: str) -> Failure:
    message = f"{quote(mount.path)} is a KV 1 mount, which has no versions"
    return Failure(Cause.NOT_FOUND, message, hint)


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
