"""The `aws` provider: Secrets Manager and SSM Parameter Store."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from ...contract import (
    Answer,
    Cause,
    Failure,
    Fields,
    Provider,
    Request,
    Starter,
    Text,
    Value,
)
from ...contract.config import EMPTY, HttpAddress, frozen
from ...contract.json_values import stored_fields
from ..external_secrets import Dialect, item_uri, require_dialect, text_fields
from . import parameters, secrets
from .client import Service
from .roles import RoleSettings, role_credentials

_FORMS = (
    "write secretsmanager://<name or ARN>, with ?stage=<label> or ?versionId=<id> for a version,\n"
    "or ssm://<path or ARN>; a parameter's version goes on its key, as in password:3;\n"
    "or parameter://<name or ARN> for one parameter, with :<version> after it"
)


class AwsConfig(RoleSettings):
    region: Text = EMPTY
    profile: Text = EMPTY
    endpoint: HttpAddress = EMPTY
    dialect: Dialect = EMPTY


class Aws(Provider[AwsConfig]):
    Config = AwsConfig
    pip_extra = "aws"
    starter = Starter(
        uri="secretsmanager://app",
        first_step="In tazuna.yaml, name a secret of your AWS account, and sign in to it.",
    )

    def check(self, request: Request) -> None:
        uri = item_uri(request)
        if parameters.parse_parameter_uri(uri) or secrets.parse_uri(uri):
            require_dialect(request, self.config.dialect)
        elif parameters.parse_uri(request.uri) is None:
            raise Failure(Cause.INVALID, "this is not an AWS uri", _FORMS)

    def check_key(self, request: Request, key: str) -> None:
        if (path := parameters.parse_uri(request.uri)) is not None:
            parameters.check_key(path, key)

    def fetch(self, requests: Sequence[Request]) -> Mapping[Request, Answer]:
        ids = {r: found for r in requests if (found := secrets.parse_uri(item_uri(r)))}
        paths = {r: path for r in requests if (path := parameters.parse_uri(r.uri)) is not None}
        read = secrets.read(self._service("secretsmanager"), set(ids.values()))
        names = {r: name for r in requests if (name := parameters.parse_parameter_uri(item_uri(r)))}
        store = parameters.Parameters(self._service("ssm"))
        answers, texts = store.answer(paths), store.texts(names.values())
        answers |= {r: self._answer(each.origin, read[each], r) for r, each in ids.items()}
        return answers | {
            r: self._answer(parameters.origin_of(n), texts[n], r) for r, n in names.items()
        }

    def _answer(self, origin: str, content: secrets.Content | Failure, request: Request) -> Answer:
        if isinstance(content, Failure):
            return content
        if self.config.dialect:
            return text_fields(origin, content, request)
        if isinstance(content, str):
            return stored_fields(origin, content, request)
        return Fields(origin, {"value": Value(content)}, whole=Value(content))

    def _service(self, name: str) -> Service:
        config = self.config
        place = config.region, config.profile, config.endpoint
        return Service(name, *place, self.run.timeout, self._role_credentials)

    def _role_credentials(self) -> Any:
        config = self.config
        if not config.role:
            return None
        # Providers that differ only in what they read share one session of the role.
        login = config.model_copy(update=dict.fromkeys(("region", "endpoint", "dialect"), EMPTY))
        assume = partial(role_credentials, config, config.region, config.profile, self.run)
        return self.run.once(frozen(login), assume)
