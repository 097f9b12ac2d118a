"""The `kubernetes` provider: Secrets that already exist in a cluster."""

import base64
import os
import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

from pydantic import Field

from ..contract import (
    Answer,
    Cause,
    Failure,
    Fields,
    Model,
    Provider,
    Request,
    Starter,
    Text,
    Value,
    quote,
)
from ..contract.config import EMPTY
from ..contract.json_values import json_object
from ..contract.problems import Report
from ..contract.tools import answer_each
from .external_secrets import Dialect, item_uri, require_dialect, secret_fields

if TYPE_CHECKING:
    from ..contract.http import Api

_LABEL = r"[a-z0-9](?:[-a-z0-9]*[a-z0-9])?"
_URI = re.compile(rf"kubernetes://({_LABEL}/{_LABEL}(?:\.{_LABEL})*)")


class KubernetesConfig(Model):
    context: Text = Field(EMPTY, description="By default, the kubeconfig's current context.")
    kubeconfig: Text = Field(EMPTY, description="A path. By default, the one that kubectl uses.")
    dialect: Dialect = EMPTY

    def check(self, report: Report) -> None:
        if re.search(r"\n|^\s*\{|: ", self.kubeconfig):
            message = '"kubeconfig" must be a path: the text of one holds credentials'
            report.error(self.kubeconfig.at, message, "put it in a file outside the repository")


def _secret(request: Request) -> str:
    if not (found := _URI.fullmatch(item_uri(request))):
        hint = "write kubernetes://<namespace>/<name>; the Secret's keys go under items"
        raise Failure(Cause.INVALID, "this is not a Kubernetes uri", hint)
    return found[1]


class Kubernetes(Provider[KubernetesConfig]):
    Config = KubernetesConfig
    starter = Starter(
        block="{context: other-cluster}",
        uri="kubernetes://default/app",
        first_step="In tazuna.yaml, name the context and the Secret to copy, and sign in to it.",
    )

    def check(self, request: Request) -> None:
        _secret(request)
        require_dialect(request, self.config.dialect)

    def fetch(self, requests: Sequence[Request]) -> Mapping[Request, Answer]:
        from ..contract.kubernetes import connect

        kubeconfig = None
        if path := self.config.kubeconfig:
            kubeconfig = self.run.file(Text.of(os.path.expanduser(path.reveal()), path.at))
        api, cluster = connect(kubeconfig, self.config.context, timeout=self.run.timeout)
        return answer_each(requests, _secret, partial(_read, api, cluster), self._answer)

    def _answer(self, fields: Fields, request: Request) -> Fields:
        fields = fields._replace(whole=json_object(fields.values)) if request.whole else fields
        return secret_fields(fields, request) if self.config.dialect else fields


def _read(api: "Api", cluster: str, secret: str) -> Fields:
    namespace, _, name = secret.partition("/")
    origin = f"the Secret {quote(secret)} of {cluster}"
    reply = api.get(f"/api/v1/namespaces/{namespace}/secrets/{name}")
    body = reply.json()
    kind = body.get("kind") if isinstance(body, dict) else None
    if reply.status == 200 and kind == "Secret":
        data = body.get("data") or {}
        values = {key: Value(base64.b64decode(text or "")) for key, text in data.items()}
        return Fields(origin, values, uid=body["metadata"]["uid"])
    if reply.status == 401 or (reply.status == 403 and b"system:anonymous" in reply.body):
        hint = "sign in again, and check that kubectl works with this context"
        raise Failure(Cause.NOT_SIGNED_IN, f"{cluster} is not signed in to its cluster", hint)
    if reply.status == 403:
        hint = f'give its user a Role with the verb "get" on secrets in {quote(namespace)}'
        raise Failure(Cause.DENIED, f"access to {origin} is denied", hint)
    if reply.status == 404 and kind == "Status":
        hint = (
            "check its name, its namespace and the provider's context\n"
            "it must exist before the run: a component cannot read a Secret that it writes"
        )
        raise Failure(Cause.NOT_FOUND, f"{origin} does not exist", hint)
    raise api.unusable(reply, f"the Secret {quote(secret)}")
