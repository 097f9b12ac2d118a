"""The `infisical` provider: the secrets in the folders of one Infisical project."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import ClassVar, NamedTuple
from urllib.parse import unquote

from pydantic import Field as ModelField

from ...contract import (
    Answer,
    Cause,
    Caution,
    Failure,
    Field,
    Fields,
    Model,
    Provider,
    Request,
    Run,
    Starter,
    Text,
    quote,
    text_value,
)
from ...contract.config import EMPTY, Filled, Flag, SecureAddress, VariableName
from ...contract.job_token import JobToken
from ...contract.json_values import json_object, stored_fields, with_paths
from ...contract.problems import Report
from ...contract.tools import read_each
from ..external_secrets import Dialect, item_uri, require_dialect, text_fields
from .references import Folder, Search, Secrets

# Infisical's cloud allows 120 reads a minute on its free plan.
_WORKERS = 4
_URI = re.compile(
    r"""infisical://(?P<environment>[\w-]+) (?P<path>(?:/[\w-]+)*) /?
    (?: \?secret=(?P<secret>[^?#&]+)
      | \?(?P<find>find) (?:=(?P<start>[^?#&]+))? (?P<recursive>&recursive)?
    )?""",
    re.ASCII | re.VERBOSE,
)
TOKEN = "INFISICAL_TOKEN"
CLIENT_ID = "INFISICAL_UNIVERSAL_AUTH_CLIENT_ID"
_CLIENT_SECRET = "INFISICAL_UNIVERSAL_AUTH_CLIENT_SECRET"
_RIVAL = Caution(
    "is in several of the folders, with different values, and Infisical's order decides",
    'rename one, or name it under "items" with the uri of its folder',
)
_UNREAD = Failure(Cause.UNAVAILABLE, "was not read")


def variable_text(name: str) -> str:
    return os.environ.get(name, "").strip()


class OidcLogin(JobToken):
    identity_id: Filled = ModelField(description="The id of the machine identity.")


class UniversalLogin(Model):
    instead_of: ClassVar[Mapping[str, str]] = {
        "clientsecret": f"a file never holds a credential: remove it, and set {_CLIENT_SECRET}"
    }
    client_id: Text = ModelField(EMPTY, description=f"In place of {CLIENT_ID}.")
    client_secret_variable: VariableName = ModelField(
        EMPTY, description=f"In place of {_CLIENT_SECRET}."
    )

    @property
    def identity(self) -> str:
        return self.client_id.reveal() or variable_text(CLIENT_ID)

    @property
    def variable(self) -> str:
        return self.client_secret_variable or _CLIENT_SECRET

    def credential(self) -> dict[str, str] | None:
        secret = variable_text(self.variable)
        if not (self.identity and secret):
            return None
        return {"clientId": self.identity, "clientSecret": secret}

    def claim(self, run: Run) -> None:
        run.claim_secret(self.variable, self.identity, "clientSecretVariable")


class InfisicalAuth(Model):
    """How to log in where no token is set. The first that has its credential is used."""

    oidc: OidcLogin | None = None
    universal: UniversalLogin | None = None

    @property
    def last_resort(self) -> UniversalLogin:
        """The universal login, which the variables alone can give."""
        return self.universal or UniversalLogin.model_construct()


class InfisicalConfig(Model):
    project: Filled = ModelField(description="Its id or its slug.")
    address: SecureAddress = ModelField(EMPTY, description="By default, https://app.infisical.com.")
    auth: InfisicalAuth | None = None
    expand_references: Flag = ModelField(True, description="If false, ${NAME} stays as text.")
    dialect: Dialect = EMPTY

    def check(self, report: Report) -> None:
        if not re.fullmatch("[a-z0-9][a-z0-9_-]*", self.project):
            hint = "the project's settings in Infisical show both"
            report.error(self.project.at, '"project" must be a project\'s id or slug', hint)


class _Item(NamedTuple):
    folder: Folder
    secret: str
    """Empty unless the item is this one secret of the folder."""


def _item(request: Request) -> _Item:
    found = _URI.fullmatch(item_uri(request))
    if not found or ("#" in request.uri and not found["secret"]):
        hint = (
            "write infisical://<environment>/<folder>, with the environment's slug;\n"
            "?secret=<name> after it selects one secret that holds JSON"
        )
        raise Failure(Cause.INVALID, "this is not an Infisical uri", hint)
    search = (
        Search(unquote(found["start"] or ""), bool(found["recursive"])) if found["find"] else None
    )
    folder = Folder(found["environment"], found["path"] or "/", search)
    return _Item(folder, unquote(found["secret"] or ""))


class Infisical(Provider[InfisicalConfig]):
    Config = InfisicalConfig
    starter = Starter(
        block="{project: my-project}",
        uri="infisical://dev/app",
        field="PASSWORD",
        first_step=(
            "In tazuna.yaml, name your Infisical project and folder. Set INFISICAL_TOKEN, or\n"
            "INFISICAL_UNIVERSAL_AUTH_CLIENT_ID and INFISICAL_UNIVERSAL_AUTH_CLIENT_SECRET."
        ),
    )

    def __init__(self, name: str, config: InfisicalConfig, run: Run) -> None:
        super().__init__(name, config, run)
        auth = config.auth or InfisicalAuth.model_construct()
        login = auth.last_resort
        # Whether OIDC has a token shows only at the login, which claims the secret if it has none.
        may_be_unused = run.offline or auth.oidc or variable_text(TOKEN)
        if login.client_id or (login.credential() and not may_be_unused):
            login.claim(run)

    def check(self, request: Request) -> None:
        is_search = _item(request).folder.search is not None
        require_dialect(request, self.config.dialect, has_own_option=is_search)

    def fetch(self, requests: Sequence[Request]) -> Mapping[Request, Answer]:
        from .client import Client

        secrets = Secrets(Client(self.config, self.run).read, self.config.expand_references)

        def answer(request: Request) -> Fields:
            item = _item(request)
            if item.secret:
                return self._one_secret(secrets, item, request)
            return _whole_folder(secrets, item.folder, request)

        return read_each(answer, requests, workers=_WORKERS)

    def _one_secret(self, secrets: Secrets, item: _Item, request: Request) -> Fields:
        origin = f"the secret {quote(item.secret)} in {item.folder.origin}"
        if item.secret not in secrets.names(item.folder):
            raise Failure(Cause.NOT_FOUND, f"{origin} does not exist")
        if isinstance(text := secrets.text(item.folder, item.secret), Failure):
            raise Failure(text.cause, f"{origin} {text.message}", text.hint)
        return (text_fields if self.config.dialect else stored_fields)(origin, text, request)


def _whole_folder(secrets: Secrets, folder: Folder, request: Request) -> Fields:
    names = secrets.names(folder)
    if not names:
        hint = "Infisical leaves out the secrets that the identity's role may not describe"
        raise Failure(Cause.NOT_FOUND, f"{folder.origin} has no secret that can be seen", hint)
    # A reference can cost a read of another folder, so only the wanted secrets are expanded.
    paths = [key for key in request.keys if "." in key and key not in names]
    values: dict[str, Field] = dict.fromkeys(names, _UNREAD)
    texts: dict[str, str] = {}
    unusable_paths: dict[str, Field] = {}
    for name in names:
        into_it = [path for path in paths if path.startswith(f"{name}.")]
        if into_it or request.wants(name):
            text = secrets.text(folder, name)
            if isinstance(text, Failure):
                values[name] = text
                unusable_paths |= dict.fromkeys(into_it, text)
            else:
                values[name], texts[name] = text_value(text), text
    whole = json_object(values) if request.whole else None
    rivals = {name: [_RIVAL] for name in names if secrets.has_rival(folder, name)}
    fields = Fields(folder.origin, values | unusable_paths, values, warnings=rivals, whole=whole)
    return with_paths(fields, texts, request)
