"""The `aws` provider: Secrets Manager and SSM Parameter Store."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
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
    Version,
)
from ...contract.config import EMPTY, HttpAddress, frozen
from ...contract.json_values import stored_fields
from ..external_secrets import Dialect, item_uri, require_dialect, text_fields
from ..versions import Locking, Metadata
from . import parameter_names, secrets
from .client import Service
from .parameter_metadata import metadata_of, read_expiries
from .parameter_store import ParameterStore
from .parameters import Parameters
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
        if parameter_names.parse_parameter_uri(uri) or secrets.parse_uri(uri):
            require_dialect(request, self.config.dialect)
        elif parameter_names.parse_uri(request.uri) is None:
            raise Failure(Cause.INVALID, "this is not an AWS uri", _FORMS)

    def check_key(self, request: Request, key: str) -> None:
        if (path := parameter_names.parse_uri(request.uri)) is not None:
            parameter_names.check_key(path, key)

    def item_names(self, request: Request) -> Collection[str]:
        if secret := secrets.parse_uri(item_uri(request)):
            return {secret.item} - {""}
        if name := parameter_names.parse_parameter_uri(item_uri(request)):
            return {parameter_names.item_name(name)} - {""}
        return parameter_names.item_names(parameter_names.parse_uri(request.uri) or "", request)

    def history(self, item: str) -> Iterable[Version]:
        if item.startswith(secrets.SCHEME):
            return secrets.history(self._service("secretsmanager"), item)
        return ParameterStore(self._service("ssm"), self._locking).history(item)

    def fetch(self, requests: Sequence[Request]) -> Mapping[Request, Answer]:
        return self._from_secrets_manager(requests) | self._from_parameter_store(requests)

    @property
    def _locking(self) -> Locking:
        return Locking(self.locked, self.run.wants_versions)

    def _from_secrets_manager(self, requests: Sequence[Request]) -> dict[Request, Answer]:
        ids = {r: found for r in requests if (found := secrets.parse_uri(item_uri(r)))}
        read = secrets.read(self._service("secretsmanager"), set(ids.values()), self._locking)

        def answer(request: Request, each: secrets.SecretId) -> Answer:
            if isinstance(secret := read[each], Failure):
                return secret
            fields = self._answer(each.origin, secret.content, request)
            reported = partial(self._locking.reported, each.item, secret.version)
            return _with_metadata(fields, lambda: Metadata(reported()))

        return {request: answer(request, each) for request, each in ids.items()}

    def _from_parameter_store(self, requests: Sequence[Request]) -> dict[Request, Answer]:
        paths = {r: p for r in requests if (p := parameter_names.parse_uri(r.uri)) is not None}
        names = {r: n for r in requests if (n := parameter_names.parse_parameter_uri(item_uri(r)))}
        service = self._service("ssm")
        parameters = Parameters(ParameterStore(service, self._locking))
        answers, texts = parameters.answer(paths), parameters.texts(names.values())
        for request, name in names.items():
            answers[request] = self._answer(parameter_names.origin_of(name), texts[name], request)
        if not (self.locked or self.run.wants_versions or self.run.wants_expiries):
            return answers

        used = {
            r: parameters.used_by(r, paths[r])
            if r in paths
            else {names[r]: parameters.found[names[r]]}
            for r, answer in answers.items()
            if isinstance(answer, Fields)
        }
        existing = (name for read in used.values() for name, found in read.items() if found)
        expiries = read_expiries(service, existing) if self.run.wants_expiries else {}
        return answers | {
            r: _with_metadata(answers[r], partial(metadata_of, read, self._locking, expiries))
            for r, read in used.items()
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


def _with_metadata(answer: Answer, describe: Callable[[], Metadata]) -> Answer:
    try:
        return describe().added_to(answer) if isinstance(answer, Fields) else answer
    except Failure as failure:
        return failure
