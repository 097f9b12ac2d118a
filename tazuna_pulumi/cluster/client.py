"""Reads and writes live Secrets. Only adoption and moves import it, as it is slow to load."""

import json
from collections.abc import Callable
from typing import Any

from kubernetes import client, config

from ..model import Target
from ..problems import NOWHERE, error, quote
from .compare import Object
from .kubeconfig import Connection
from .patches import FIELD_MANAGER

_TIMEOUT = (10, 30)


class SecretsApi:
    """Raises ProblemError. The server's replies can hold values, so only their status is shown."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        settings = client.Configuration()
        try:
            if self._connection.cluster is None:
                config.load_incluster_config(settings)
            else:
                document = {
                    "clusters": [{"name": "one", "cluster": self._connection.cluster}],
                    "users": [{"name": "one", "user": self._connection.user}],
                    "contexts": [{"name": "one", "context": {"cluster": "one", "user": "one"}}],
                }
                config.load_kube_config_from_dict(document, "one", settings, persist_config=False)
        except Exception as failure:
            message = f"cannot load the kubeconfig's credentials ({type(failure).__name__})"
            raise error(NOWHERE, message, "check that kubectl works with this context") from None
        self._api = client.CoreV1Api(client.ApiClient(settings))

    def read(self, target: Target) -> Object | None:
        call = self._api.read_namespaced_secret
        return self._call("read", target, call, target.name.reveal(), target.namespace.reveal())

    def create(self, target: Target, body: Object) -> None:
        call, namespace = self._api.create_namespaced_secret, target.namespace.reveal()
        self._call("create", target, call, namespace, body, field_manager=FIELD_MANAGER)

    def patch(self, target: Target, operations: list[Object]) -> None:
        call = self._api.patch_namespaced_secret
        where = target.name.reveal(), target.namespace.reveal()
        self._call("take over", target, call, *where, operations, field_manager=FIELD_MANAGER)

    def _call(
        self, verb: str, target: Target, call: Callable[..., Any], *args: object, **options: object
    ) -> Object | None:
        try:
            reply = call(*args, **options, _preload_content=False, _request_timeout=_TIMEOUT)
            status, body = reply.status, reply.data
        except client.ApiException as failure:
            status, body = failure.status, b""
        except Exception as failure:
            message = f"cannot reach {self._connection.server} ({type(failure).__name__})"
            raise error(NOWHERE, message, "check that kubectl works with this context") from None
        if status in (200, 201):
            return dict(json.loads(body))
        if status == 404 and verb == "read":
            return None
        hint = {
            404: "create its namespace first",
            409: "it was changed meanwhile: run again",
        }.get(status, "check that kubectl may do the same with this context")
        message = f"cannot {verb} the Secret {quote(target.id)}: HTTP status {status}"
        raise error(target.at, message, hint)
