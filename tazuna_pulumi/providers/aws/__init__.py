"""The `aws` provider: Secrets Manager and SSM Parameter Store."""

from collections.abc import Mapping, Sequence

from ...contract import Answer, Cause, Failure, Model, Provider, Request, Text
from ...contract.config import EMPTY, HttpAddress
from . import parameters, secrets
from .client import Service

_FORMS = (
    "write secretsmanager://<name or ARN>, with ?stage=<label> or ?versionId=<id> for a version,\n"
    "or ssm://<path or ARN>; a parameter's version goes on its key, as in password:3"
)


class AwsConfig(Model):
    region: Text = EMPTY
    profile: Text = EMPTY
    endpoint: HttpAddress = EMPTY


class Aws(Provider[AwsConfig]):
    Config = AwsConfig

    def check(self, request: Request) -> None:
        if parameters.parse_uri(request.uri) is None and not secrets.parse_uri(request.uri):
            raise Failure(Cause.INVALID, "this is not an AWS uri", _FORMS)

    def check_key(self, request: Request, key: str) -> None:
        if (path := parameters.parse_uri(request.uri)) is not None:
            parameters.check_key(path, key)

    def fetch(self, requests: Sequence[Request]) -> Mapping[Request, Answer]:
        ids = {r: found for r in requests if (found := secrets.parse_uri(r.uri))}
        paths = {r: path for r in requests if (path := parameters.parse_uri(r.uri)) is not None}
        read = secrets.read(self._service("secretsmanager"), set(ids.values()))
        answers = parameters.Parameters(self._service("ssm")).answer(paths)
        return answers | {r: secrets.answer(each, read[each], r) for r, each in ids.items()}

    def _service(self, name: str) -> Service:
        config = self.config
        return Service(name, config.region, config.profile, config.endpoint, self.run.timeout)
