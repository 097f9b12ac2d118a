"""The `azure` provider: secrets of an Azure Key Vault."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pydantic import Field

from ...contract import Answer, Cause, Failure, Model, Provider, Request, Starter
from ...contract.config import EMPTY, SecureAddress
from ...contract.problems import Report
from ...contract.tools import answer_each, import_sdk
from ..external_secrets import Dialect, item_uri, require_dialect

_URI = re.compile(r"azure://([A-Za-z0-9-]{1,127})(?:\?version=([A-Za-z0-9]{1,64}))?")


class AzureConfig(Model):
    vault_url: SecureAddress = Field(description="Such as https://example.vault.azure.net.")
    dialect: Dialect = EMPTY

    def check(self, report: Report) -> None:
        if self.vault_url.rstrip("/").count("/") != 2:
            message = '"vaultUrl" must be the address of the vault, with nothing after its host'
            report.error(self.vault_url.at, message, "write https://<name>.vault.azure.net")


class Version(NamedTuple):
    secret: str
    version: str
    """The version's id, or empty for the newest."""


def _version(request: Request) -> Version:
    if not (found := _URI.fullmatch(item_uri(request))):
        hint = (
            "write azure://<secret>, with ?version=<id> for an older version;\n"
            'a name has only letters, digits and "-", and the vault is set on the provider'
        )
        raise Failure(Cause.INVALID, "this is not an Azure Key Vault uri", hint)
    # Key Vault ignores the letter case of names.
    return Version(found[1].lower(), found[2] or "")


class Azure(Provider[AzureConfig]):
    Config = AzureConfig
    pip_extra = "azure"
    starter = Starter(
        block='{vaultUrl: "https://my-vault.vault.azure.net"}',
        uri="azure://app",
        field="value",
        first_step="In tazuna.yaml, name your Key Vault and secret, and sign in to it.",
    )

    def check(self, request: Request) -> None:
        _version(request)
        require_dialect(request, self.config.dialect)

    def fetch(self, requests: Sequence[Request]) -> Mapping[Request, Answer]:
        import_sdk("azure.identity", self.pip_extra)
        from .client import Client

        client = Client(self.config, self.run, _version(requests[0]))
        return answer_each(requests, _version, client.read, client.answer)
