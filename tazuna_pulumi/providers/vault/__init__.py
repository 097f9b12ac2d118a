"""The `vault` provider: the KV engines, version 1 and 2, of Vault and OpenBao."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple
from urllib.parse import unquote

from ...contract.answers import Answer, Request, attempt
from ...contract.json_values import json_fields
from ...contract.provider import Provider
from ...contract.threads import parallel_map
from ...model import Entry
from ...problems import Report
from ...text.models import HttpAddress, Model
from ...text.tree import EMPTY, Text

_URI = re.compile(r"vault://([^?#]+?/[^?#]+)(?:\?version=([1-9][0-9]{0,9}))?")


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
        from .client import Client
        from .transport import WORKERS

        config = self.config
        client = Client(config.address.reveal(), config.namespace.reveal(), self.run.timeout)
        paths = {request: path for request in requests if (path := _parse_uri(request.uri))}
        distinct = list(dict.fromkeys(paths.values()))
        results = parallel_map(lambda path: attempt(client.read, *path), distinct, WORKERS)
        found = dict(zip(distinct, results, strict=True))
        return {
            request: json_fields(*item, request) if isinstance(item := found[path], tuple) else item
            for request, path in paths.items()
        }
