"""Reads from a Kubernetes API server."""

import os

from ..core.problems import quote
from ..files.text.reading import File
from ..kube.credentials import KUBECTL_HINT, sign_in
from ..kube.kubeconfig import Connection, find_connection
from ..net.failure import Cause, Failure
from .http import Api, Reply

__all__ = ["connect"]


def connect(kubeconfig: File | None, context: str, *, timeout: float) -> tuple[Api, str]:
    """Sign in as kubectl does. Return the API server, and what messages may call its cluster.

    The defaults are kubectl's: its kubeconfig and current context, or in a pod the service account.
    Raises Failure.
    """
    if kubeconfig and not os.path.isfile(kubeconfig.path):
        hint = "its path is relative to the folder of the root tazuna.yaml"
        raise Failure(Cause.NOT_SIGNED_IN, f"there is no kubeconfig at {kubeconfig.name}", hint)
    files = [kubeconfig.path] if kubeconfig else []
    connection = find_connection(None, context or None, None, files=files)
    if not connection.server:
        message = f"there is no cluster to read from: {connection.obstacle}"
        hint = 'set "context" or "kubeconfig" on the provider, or KUBECONFIG'
        raise Failure(Cause.NOT_SIGNED_IN, message, hint)
    name = context or connection.context
    cluster = f"the context {quote(name)}" if name else "this pod's cluster"
    return _ApiServer(f"the API server of {cluster}", connection, timeout), cluster


class _ApiServer(Api):
    """Gets a new token, once for each request, when the server refuses the present one."""

    def __init__(self, name: str, connection: Connection, timeout: float) -> None:
        self._connection = connection
        self._timeout = timeout
        self._credentials = sign_in(connection, timeout)
        super().__init__(
            name,
            connection.address,
            timeout=timeout,
            hint=KUBECTL_HINT,
            tls=self._credentials.tls,
            server_name=connection.cluster.get("tls-server-name"),
            proxy=connection.cluster.get("proxy-url"),
        )
        self.headers.extend(self._credentials.headers)

    def get(self, path: str, *, bearer: str = "") -> Reply:
        used = self._credentials
        if (reply := super().get(path, bearer=bearer)).status != 401:
            return reply
        renewed = sign_in(self._connection, self._timeout, refused=used)
        if token := renewed.headers.get("Authorization"):
            self.headers["Authorization"] = token
        self._credentials = renewed
        return super().get(path, bearer=bearer)
