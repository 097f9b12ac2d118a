"""The `azure` provider: secrets of an Azure Key Vault."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from pydantic import Field

from ...contract import Answer, Cause, Failure, Model, Provider, Request, Starter, Version
from ...contract.config import EMPTY, SecureAddress
from ...contract.problems import Report
from ...contract.tools import answer_each, import_sdk
from ..external_secrets import Dialect, item_uri, require_dialect
from ..versions import Locking

if TYPE_CHECKING:
    from .client import Client

VERSION_ID = "[A-Za-z0-9]{1,64}"
_URI = re.compile(rf"azure://([A-Za-z0-9-]{{1,127}})(?:\?version=({VERSION_ID}))?")


class AzureConfig(Model):
    vault_url: SecureAddress = Field(description="Such as https://example.vault.azure.net.")
    dialect: Dialect = EMPTY

    def check(self, report: Report) -> None:
        if self.vault_url.rstrip("/").count("/") != 2:
            message = '"vaultUrl" must be the address of the vault, with nothing after its host'
            report.error(self.vault_url.at, message, "write https://<name>.vault.azure.net")


class SecretId(NamedTuple):
    secret: str
    version: str
    """The version's id, or empty for the newest."""

    @property
    def item(self) -> str:
        """Its name in the lock, or "" if the version is fixed."""
        return "" if self.version else f"azure://{self.secret}"


def _secret_id(request: Request) -> SecretId:
    if not (found := _URI.fullmatch(item_uri(request))):
        hint = (
            "write azure://<secret>, with ?version=<id> for an older version;\n"
            'a name has only letters, digits and "-", and the vault is set on the provider'
        )
        raise Failure(Cause.INVALID, "this is not an Azure Key Vault uri", hint)
    # Key Vault ignores the letter case of names.
    return SecretId(found[1].lower(), found[2] or "")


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
        _secret_id(request)
        require_dialect(request, self.config.dialect)

    def item_names(self, request: Request) -> Collection[str]:
        return {_secret_id(request).item} - {""}

    def history(self, item: str) -> Iterable[Version]:
        wanted = _secret_id(Request(item, ()))
        return self._client(wanted).history(wanted)

    def fetch(self, requests: Sequence[Request]) -> Mapping[Request, Answer]:
        client = self._client(_secret_id(requests[0]))
        return answer_each(requests, _secret_id, client.read, client.answer)

    def _client(self, first: SecretId) -> "Client":
        import_sdk("azure.identity", self.pip_extra)
        from .client import Client

        return Client(self.config, self.run, Locking(self.locked, self.run.wants_versions), first)
