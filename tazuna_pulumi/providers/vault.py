"""The `vault` provider: the KV engines, version 1 and 2, of Vault and OpenBao."""

import os
import re
import threading
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple
from urllib.parse import quote as escape
from urllib.parse import unquote

from ..contract.answers import Answer, Cause, Failure, Fields, Request, attempt
from ..contract.json_values import json_value, parse_json
from ..contract.provider import Provider, import_sdk
from ..contract.threads import parallel_map
from ..model import Entry
from ..problems import Report, quote
from ..text.models import HttpAddress, Model
from ..text.tree import EMPTY, Text

_WORKERS = 16
_URI = re.compile(r"vault://([^?#]+?/[^?#]+)(?:\?version=([1-9][0-9]{0,9}))?")
_SIGN_IN = "run `vault login`, or set VAULT_TOKEN"


class VaultConfig(Model):
    address: HttpAddress = EMPTY
    namespace: Text = EMPTY


class _Path(NamedTuple):
    path: str
    """With its mount."""
    version: str | None


def _parse_uri(uri: str) -> _Path | None:
    found = _URI.fullmatch(uri)
    if not found or {"", ".", ".."} & set(unquote(found[1]).split("/")):
        return None
    return _Path(unquote(found[1]), found[2])


class Vault(Provider[VaultConfig]):
    Config = VaultConfig

    def check_entry(self, entry: Entry, report: Report) -> None:
        if not _parse_uri(entry.uri):
            hint = "write vault://<mount>/<path>, with ?version=N for an older version"
            report.error(entry.uri_at, "this is not a Vault uri", hint)

    def fetch(self, requests: Sequence[Request]) -> Mapping[Request, Answer]:
        client = _Client(self.config, self.run.timeout)
        paths = {request: path for request in requests if (path := _parse_uri(request.uri))}
        distinct = list(dict.fromkeys(paths.values()))
        results = parallel_map(lambda path: attempt(client.read, path), distinct, _WORKERS)
        found = dict(zip(distinct, results, strict=True))
        return {request: found[path] for request, path in paths.items()}


def _setting(name: str) -> str:
    return os.environ.get(f"VAULT_{name}") or os.environ.get(f"BAO_{name}", "")


class _Client:
    def __init__(self, config: VaultConfig, timeout: float) -> None:
        hvac, self._requests = import_sdk("hvac", "vault"), import_sdk("requests", "vault")
        address = config.address.reveal() or _setting("ADDR")
        if not address:
            hint = 'set "vault.address" on the provider, or VAULT_ADDR'
            raise Failure(Cause.UNAVAILABLE, "Vault has no address", hint)
        client = hvac.Client(
            url=address,
            token=_setting("TOKEN") or None,
            namespace=config.namespace.reveal() or _setting("NAMESPACE") or None,
            verify=_setting("CACERT") or None,
            timeout=timeout,
            # The raw reply keeps numbers as they were written.
            adapter=hvac.adapters.RawAdapter,
        )
        self._adapter = client.adapter
        pool = self._requests.adapters.HTTPAdapter(pool_maxsize=_WORKERS)
        for scheme in ("http://", "https://"):
            self._adapter.session.mount(scheme, pool)
        self._mounts: dict[str, bool] = {}
        self._detecting = threading.Lock()
        self._fatal: Failure | None = None

    def read(self, wanted: _Path) -> Fields:
        path, version = wanted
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
        return Fields(origin, {key: json_value(node) for key, node in data.items()})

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
            self._mounts[data["path"]] = (data.get("options") or {}).get("version") == "2"
            return data["path"], self._mounts[data["path"]]

    def _get(self, path: str, what: str, version: str | None = None) -> Any:
        """The reply's `data`, or None when Vault has nothing there."""
        if self._fatal:
            raise self._fatal
        url = f"/v1/{escape(path)}" + (f"?version={version}" if version else "")
        try:
            reply = self._adapter.get(url, raise_exception=False)
        except self._requests.RequestException as failure:
            message = f"Vault cannot be reached ({type(failure).__name__})"
            hint = "check the address, the network and VAULT_CACERT"
            self._fatal = Failure(Cause.UNAVAILABLE, message, hint)
            raise self._fatal from None
        status, document = reply.status_code, parse_json(reply.content)
        if isinstance(document, dict) and status in (200, 404):
            return document.get("data") if status == 200 else None
        if status in (401, 403):
            hint = f"{_SIGN_IN}; the token needs a policy that reads it, and the mount must exist"
            raise Failure(Cause.NOT_SIGNED_IN, f"access to {what} is denied", hint)
        if status == 429:
            self._fatal = Failure(
                Cause.RATE_LIMITED, "Vault's rate limit is reached", "run again later"
            )
            raise self._fatal
        hint = "check that it is unsealed, and that the address is Vault's"
        raise Failure(Cause.UNAVAILABLE, f"Vault answered with HTTP status {status}", hint)
