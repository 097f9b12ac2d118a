"""The few requests that this library makes of an API server."""

import json
from typing import Any, NamedTuple

import urllib3

from ..calls.connections import pool_for
from ..calls.replies import MAX_REPLY_BYTES
from ..calls.size_limit import TooLarge
from ..calls.time_limit import time_limit
from ..problems import NOWHERE, Problem, ProblemError, error, quote
from .compare import Object
from .credentials import KUBECTL_HINT, sign_in
from .kubeconfig import Connection
from .patches import FIELD_MANAGER

WORKERS = 8
# Secrets in one reply. The last fits the limit of a reply, however large they are.
_PAGE_SIZES = (500, 50, 5)
_MAX_LIST_BYTES = 256 * 1024 * 1024
# What a page counts for at least, so that a list of empty pages ends too.
_MIN_PAGE_BYTES = 64 * 1024
_TIMEOUT = urllib3.Timeout(connect=10, read=30)
_RETRY = urllib3.Retry(
    total=4,
    connect=0,
    read=1,
    other=0,
    redirect=False,
    status_forcelist=(429, 500, 502, 503, 504),
    backoff_factor=0.25,
    raise_on_status=False,
)
_METADATA = "application/json;as=PartialObjectMetadata{};g=meta.k8s.io;v=v1, application/json"


class Forbidden(Exception):
    """The user lacks the right to do this."""


class _ReplyTooLarge(ProblemError):
    """A list can ask again for a smaller page."""


class _Reply(NamedTuple):
    status: int
    body: Any
    size: int

    def denies(self, verb: str) -> bool:
        """By the user's rights, and not by a policy about what was sent."""
        return self.status == 403 and f"cannot {verb} resource" in self.body.get("message", "")


class SecretsApi:
    """Takes Secrets by id. Raises ProblemError, with only the status of a reply: it can hold
    values."""

    def __init__(self, connection: Connection) -> None:
        self._server = str(connection.server)
        headers, tls = sign_in(connection, time_limit())
        self._headers = urllib3.HTTPHeaderDict(headers)
        try:
            self._pool = pool_for(
                self._server,
                tls=tls,
                server_name=connection.cluster.get("tls-server-name"),
                proxy=connection.cluster.get("proxy-url"),
                maxsize=WORKERS,
                timeout=_TIMEOUT,
                retries=_RETRY,
            )
        except urllib3.exceptions.HTTPError as failure:
            raise self._unreachable(failure) from None

    def list_metadata(self, namespace: str) -> dict[str, Object] | None:
        """The namespace's Secrets by id. None when it may not be listed."""
        return self._list(namespace, _METADATA.format("List"), {})

    def list_whole(self, namespace: str, selector: str = "") -> dict[str, Object] | None:
        """The same with their data, for those that have the labels."""
        return self._list(namespace, "application/json", {"labelSelector": selector})

    def _list(self, namespace: str, accept: str, query: dict[str, str]) -> dict[str, Object] | None:
        found: dict[str, Object] = {}
        query, sizes, total = dict(query), list(_PAGE_SIZES), 0
        while total <= _MAX_LIST_BYTES:
            query["limit"] = str(sizes[0])
            try:
                status, page, size = self._send("GET", _path(namespace), query, accept)
            except _ReplyTooLarge:
                if not (sizes := sizes[1:]):
                    raise
                continue
            total += max(size, _MIN_PAGE_BYTES)
            if status == 400 and query.get("labelSelector"):
                hint = "write it as for kubectl, such as app=shop,tier!=test"
                raise error(NOWHERE, "the API server refuses the label selector", hint)
            if status != 200:
                return None
            found |= {f"{namespace}/{e['metadata']['name']}": e for e in page["items"] or ()}
            if not page["metadata"].get("continue"):
                return found
            query["continue"] = page["metadata"]["continue"]
        limit = f"the limit of {_MAX_LIST_BYTES >> 20} MiB"
        raise error(NOWHERE, f"the list of the Secrets in {quote(namespace)} passes {limit}")

    def read(self, secret: str, *, data: bool) -> Object | None:
        """Raises Forbidden."""
        accept = "application/json" if data else _METADATA.format("")
        reply = self._send("GET", _path(secret), {}, accept)
        if reply.status == 403:
            raise Forbidden
        return None if reply.status == 404 else self._checked("read", secret, reply)

    def namespace_takes_secrets(self, namespace: str) -> bool:
        """False when it is missing or being deleted. Raises Forbidden.

        Asks with a dry run, as reading a namespace needs a right that few deployers have. The name
        is not valid, so that nothing could be created even without the dry run.
        """
        probe = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "-"}}
        reply = self._send("POST", _path(namespace), {"dryRun": "All"}, body=probe)
        if reply.denies("create"):
            raise Forbidden
        return reply.status != 404 and "NamespaceTerminating" not in str(reply.body)

    def may_patch(self, secret: str) -> bool:
        return not self._send("PATCH", _path(secret), {"dryRun": "All"}, body=[]).denies("patch")

    def create(self, secret: str, body: Object) -> None:
        path = _path(secret.partition("/")[0])
        reply = self._send("POST", path, {"fieldManager": FIELD_MANAGER}, body=body)
        self._checked("create", secret, reply)

    def patch(self, secret: str, operations: list[Object]) -> None:
        """Raises Forbidden."""
        reply = self._send("PATCH", _path(secret), {"fieldManager": FIELD_MANAGER}, body=operations)
        if reply.denies("patch"):
            raise Forbidden
        self._checked("patch", secret, reply)

    def _send(
        self,
        method: str,
        path: str,
        query: dict[str, str],
        accept: str = "application/json",
        body: object = None,
    ) -> _Reply:
        kind = "application/json-patch+json" if method == "PATCH" else "application/json"
        headers = self._headers | {"Accept": accept, "Content-Type": kind}
        payload: Any = None if body is None else json.dumps(body)
        try:
            reply = self._pool.request_encode_url(
                method, self._server + path, query, headers, body=payload
            )
            is_json = "json" in reply.headers.get("Content-Type", "")
            parsed = reply.json() if is_json or reply.status < 300 else {}
        except TooLarge:
            message = TooLarge(f"a reply of {self._server}", MAX_REPLY_BYTES).message
            raise _ReplyTooLarge(Problem(NOWHERE, message, KUBECTL_HINT)) from None
        except (urllib3.exceptions.HTTPError, ValueError, RecursionError) as failure:
            raise self._unreachable(failure) from None
        if reply.status == 401 or (reply.status == 403 and "system:anonymous" in str(parsed)):
            message = f"cannot sign in to {self._server}: HTTP status {reply.status}"
            raise error(NOWHERE, message, KUBECTL_HINT)
        return _Reply(reply.status, parsed, len(reply.data))

    def _unreachable(self, failure: Exception) -> ProblemError:
        cause = type(getattr(failure, "reason", None) or failure).__name__
        return error(NOWHERE, f"cannot reach {self._server} ({cause})", KUBECTL_HINT)

    def _checked(self, verb: str, secret: str, reply: _Reply) -> Object:
        if reply.status in (200, 201):
            return dict(reply.body)
        hint = {
            404: "it or its namespace was deleted meanwhile: run again",
            409: "someone else wrote it meanwhile, perhaps another stack: run again",
        }.get(reply.status, "check that kubectl may do the same with this context")
        message = f"cannot {verb} the Secret {quote(secret)}: HTTP status {reply.status}"
        raise error(NOWHERE, message, hint)


def _path(namespace_or_secret: str) -> str:
    namespace, slash, name = namespace_or_secret.partition("/")
    return f"/api/v1/namespaces/{namespace}/secrets{slash}{name}"
