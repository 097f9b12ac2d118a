"""The `vault` provider: the KV engines, version 1 and 2, of Vault and OpenBao."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple
from urllib.parse import unquote

from ...contract import Answer, Cause, Failure, Model, Provider, Request, Starter, Text
from ...contract import Run as Run
from ...contract.config import EMPTY, HttpAddress
from ...contract.json_values import json_fields
from ...contract.storing import Destination as Destination
from ...contract.tools import answer_each
from ..external_secrets import Dialect, vault_fields

_URI = re.compile(r"vault://([^?#]+?/[^?#]+)(?:\?version=([1-9][0-9]{0,9}))?")


class VaultConfig(Model):
    address: HttpAddress = EMPTY
    namespace: Text = EMPTY
    dialect: Dialect = EMPTY


class _Path(NamedTuple):
    path: str
    """The secret's path, which starts with its mount."""
    version: str | None


def parse_path(request: Request) -> _Path:
    found = _URI.fullmatch(request.uri)
    if not found or {"", ".", ".."} & set(unquote(found[1]).split("/")):
        hint = "write vault://<mount>/<path>, with ?version=N for an older version"
        raise Failure(Cause.INVALID, "this is not a Vault uri", hint)
    return _Path(unquote(found[1]), found[2])


class Vault(Provider[VaultConfig]):
    Config = VaultConfig
    starter = Starter(
        uri="vault://secret/app",
        first_step=(
            "In tazuna.yaml, name a Vault secret of yours. Set VAULT_ADDR, and run `vault login`."
        ),
    )

    def check(self, request: Request) -> None:
        parse_path(request)

    def fetch(self, requests: Sequence[Request]) -> Mapping[Request, Answer]:
        from .client import WORKERS, Client

        config = self.config
        client = Client(config.address.reveal(), config.namespace.reveal(), self.run.timeout)
        fields = vault_fields if config.dialect else json_fields
        return answer_each(
            requests,
            parse_path,
            lambda secret: client.read(secret.path, secret.version),
            lambda found, request: fields(*found, request),
            workers=WORKERS,
        )
