"""The `gcp` provider: Google Cloud's Secret Manager."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from pydantic import Field

from ...contract import Answer, Cause, Failure, Model, Provider, Request, Starter, Text, Version
from ...contract.config import EMPTY, Filled, SecureAddress
from ...contract.json_values import stored_fields
from ...contract.problems import Report
from ...contract.tools import answer_each, import_sdk
from ..external_secrets import Dialect, item_uri, require_dialect, text_fields
from ..versions import Locking

if TYPE_CHECKING:
    from .client import Client, Secret

_SCHEME = "gcp://"
LATEST = "latest"
_URI = re.compile(r"gcp://([\w-]{1,255})(?:\?version=([1-9][0-9]{0,17}|[A-Za-z][\w-]*))?", re.ASCII)


class GcpConfig(Model):
    project: Filled = Field(description="Its id or number.")
    location: Text = Field(EMPTY, description="For regional secrets, such as europe-west1.")
    endpoint: SecureAddress = Field(EMPTY, description="The REST API's address, if not Google's.")
    impersonate: Text = Field(EMPTY, description="The address of a service account to read as.")
    dialect: Dialect = EMPTY

    def check(self, report: Report) -> None:
        if not re.fullmatch(r"([a-z0-9][a-z0-9.-]*:)?[a-z0-9][a-z0-9-]*", self.project):
            hint = "`gcloud projects list` shows them"
            report.error(self.project.at, '"project" must be a project\'s id or number', hint)
        if not re.fullmatch("[a-z0-9-]*", self.location):
            report.error(self.location.at, '"location" must be a region, such as europe-west1')
        if self.impersonate and not re.fullmatch(r"[\w.+-]+@[\w.-]+", self.impersonate, re.ASCII):
            hint = "write <name>@<project>.iam.gserviceaccount.com"
            message = '"impersonate" must be the address of a service account'
            report.error(self.impersonate.at, message, hint)


class SecretId(NamedTuple):
    secret: str
    version: str
    """A number, an alias or LATEST."""

    @property
    def item(self) -> str:
        """Its name in the lock, or "" if the version is fixed."""
        alias = "" if self.version == LATEST else f"?version={self.version}"
        return "" if self.version.isdecimal() else _SCHEME + self.secret + alias


def _secret_id(request: Request) -> SecretId:
    if not (found := _URI.fullmatch(item_uri(request))):
        hint = (
            "write gcp://<secret>, with ?version=N for an older version;\n"
            "the project and the location are set on the provider"
        )
        raise Failure(Cause.INVALID, "this is not a Google Secret Manager uri", hint)
    return SecretId(found[1], found[2] or LATEST)


class Gcp(Provider[GcpConfig]):
    Config = GcpConfig
    pip_extra = "gcp"
    starter = Starter(
        block="{project: my-project}",
        uri="gcp://app",
        field="value",
        first_step="In tazuna.yaml, name your Google project and secret, and sign in to it.",
    )

    def check(self, request: Request) -> None:
        _secret_id(request)
        require_dialect(request, self.config.dialect)

    def item_names(self, request: Request) -> Collection[str]:
        return {_secret_id(request).item} - {""}

    def history(self, item: str) -> Iterable[Version]:
        return self._client().history(_secret_id(Request(item, ())))

    def fetch(self, requests: Sequence[Request]) -> Mapping[Request, Answer]:
        fields = partial(text_fields, strict=True) if self.config.dialect else stored_fields

        def answer(secret: "Secret", request: Request) -> Answer:
            return secret.metadata.added_to(fields(secret.origin, secret.data, request))

        return answer_each(requests, _secret_id, self._client().read, answer)

    def _client(self) -> "Client":
        for module in ("google.auth", "google_crc32c"):
            import_sdk(module, self.pip_extra)
        from .client import Client

        return Client(self.config, self.run, Locking(self.locked, self.run.wants_versions))
