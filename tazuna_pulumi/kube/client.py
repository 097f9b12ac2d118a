"""Lists, reads, creates and patches the Secrets of an API server."""

import json
import math
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import urlencode

from ..core.annotations import FIELD_MANAGER
from ..core.desired import Object
from ..core.problems import NOWHERE, ProblemError, error, listing, quote
from ..net.http import HttpRequest, Reply
from ..net.threads import parallel_map
from .bodies import has_shape, has_values, is_page
from .kubeconfig import Connection
from .paging import read_list
from .transport import Transport, forbids, is_status, unexpected

WORKERS = 8
# A list also brings the data of Secrets that nobody asked for, such as Helm's large records.
_MAX_SINGLE_READS = 50
_JSON = "application/json"
_JSON_PATCH = "application/json-patch+json"
_METADATA = "application/json;as=PartialObjectMetadata{};g=meta.k8s.io;v=v1, application/json"
METADATA_LIST = _METADATA.format("List")
_VERSION = "/metadata/resourceVersion"
# Validation and admission policies give these, and only to a user who has the right to ask.
_REJECTED = (400, 403, 409, 422)


class Forbidden(Exception):
    """The user lacks the right to do this."""


class SecretsApi:
    """Knows each Secret by its id, which is `<namespace>/<name>`.

    Methods raise ProblemError. It gives only the status of a reply, as the body can hold values.
    """

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.transport = Transport(connection)

    def close(self) -> None:
        """Close the sockets. A later request opens new ones."""
        self.transport.close()

    def list_metadata(self, namespace: str) -> dict[str, Object] | None:
        """Return the namespace's Secrets without their data, or None if they may not be listed."""
        return self._list(namespace, "", METADATA_LIST, "name", "uid")

    def list_whole(self, namespace: str, selector: str = "") -> dict[str, Object] | None:
        """Return the Secrets that match, with their data, or None if they may not be listed."""
        return self._list(namespace, selector, _JSON, "name")

    def _list(
        self, namespace: str, selector: str, accept: str, *required: str
    ) -> dict[str, Object] | None:
        def read_page(page: Any) -> list[Object] | None:
            return (page["items"] or []) if is_page(page, *required) else None

        url, what = self._url(namespace), f"the Secrets in {quote(namespace)}"
        found = read_list(self.transport, url, what, read_page, accept=accept, selector=selector)
        if found is None:
            return None
        return {f"{namespace}/{each['metadata']['name']}": each for each in found}

    def read(self, secret: str, *, data: bool) -> Object | None:
        """Return the Secret, or None if it does not exist. Raises Forbidden."""
        accept = _JSON if data else _METADATA.format("")
        reply = self.transport.send(self._request("GET", secret, {}, accept=accept))
        if reply.status == 403:
            raise Forbidden
        return None if is_status(reply, 404) else _secret_in(reply, "read", secret)

    def read_many(
        self, secrets: Iterable[str], *, data: bool, list_above: float = math.inf
    ) -> dict[str, Object | None]:
        """Do as `read` for each Secret, but leave out those that this user may not get.

        A namespace with more than `list_above` of them is listed, if the user may do that.
        """
        found: dict[str, Object | None] = {}
        groups = by_namespace(secrets)
        many = [namespace for namespace, group in groups.items() if len(group) > list_above]
        lists = parallel_map(self.list_whole if data else self.list_metadata, many, WORKERS)
        for namespace, listed in zip(many, lists, strict=True):
            if listed is not None:
                found |= {secret: listed.get(secret) for secret in groups.pop(namespace)}

        def read(secret: str) -> None:
            with suppress(Forbidden):
                found[secret] = self.read(secret, data=data)

        parallel_map(read, [secret for group in groups.values() for secret in group], WORKERS)
        return found

    def namespace_takes_secrets(self, namespace: str) -> bool:
        """Tell whether the namespace exists and is not being deleted. Raises Forbidden.

        It asks with a dry run, as reading a namespace needs a right that few deployers have. The
        name is not valid, so that nothing could be created even without the dry run.
        """
        probe = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "-"}}
        reply = self.transport.send(self._request("POST", namespace, {"dryRun": "All"}, probe))
        if forbids(reply, "cannot create resource"):
            raise Forbidden
        if is_status(reply, 404, *_REJECTED):
            return reply.status != 404 and "NamespaceTerminating" not in str(reply.json())
        if reply.status in (200, 201) and has_shape(reply.json(), "name"):
            return True
        raise unexpected(f"tell whether the namespace {quote(namespace)} takes Secrets", reply)

    def may_patch(self, secret: str) -> bool:
        reply = self.transport.send(self._request("PATCH", secret, {"dryRun": "All"}, []))
        if forbids(reply, "cannot patch resource"):
            return False
        if not is_status(reply, 404, *_REJECTED):
            _secret_in(reply, "try a patch of", secret)
        return True

    def create(self, secret: str, body: Object) -> None:
        namespace = secret.partition("/")[0]
        values = {"/data": body.get("data")}
        values |= {f"/metadata/{name}": value for name, value in body["metadata"].items()}
        request = self._request("POST", namespace, {"fieldManager": FIELD_MANAGER}, body)
        self._write("create", secret, request, values)

    def patch(self, secret: str, operations: list[Object], manager: str = FIELD_MANAGER) -> Object:
        """Apply a JSON patch, and return the Secret as it then is. Raises Forbidden."""
        # No field equals `object()`, so an operation without a value never counts as applied.
        values = {each["path"]: each.get("value", object()) for each in operations}
        request = self._request("PATCH", secret, {"fieldManager": manager}, operations)
        # The version makes the server refuse a patch that it has already applied.
        request.repeatable = bool(values.pop(_VERSION, None))
        return self._write("patch", secret, request, values)

    def _write(
        self, verb: str, secret: str, request: HttpRequest, values: Mapping[str, Any]
    ) -> Object:
        """Send a write. If its answer is lost, it counts as done once the Secret has `values`."""
        try:
            reply = self.transport.send(request)
            if forbids(reply, "cannot patch resource") and not request.maybe_applied:
                raise Forbidden
            return _secret_in(reply, verb, secret)
        except ProblemError as raised:
            if not request.maybe_applied:
                raise
            with suppress(Forbidden, ProblemError):
                if (live := self.read(secret, data=True)) and has_values(live, values):
                    return live
            cause = raised.problems[0].message
            message = f"the Secret {quote(secret)} may or may not have been written ({cause})"
            raise error(NOWHERE, message, "run again, which examines it anew") from None

    def _request(
        self,
        method: str,
        namespace_or_secret: str,
        query: Mapping[str, str],
        body: object = None,
        *,
        accept: str = _JSON,
    ) -> HttpRequest:
        url = self._url(namespace_or_secret)
        if query:
            url += f"?{urlencode(query)}"
        headers = {"Accept": accept, "Content-Type": _JSON_PATCH if method == "PATCH" else _JSON}
        content = None if body is None else json.dumps(body).encode()
        return HttpRequest(method, url, headers, content)

    def _url(self, namespace_or_secret: str) -> str:
        namespace, slash, name = namespace_or_secret.partition("/")
        return f"{self.transport.address}/api/v1/namespaces/{namespace}/secrets{slash}{name}"


def read_secrets(api: SecretsApi, secrets: Iterable[str]) -> dict[str, Object | None]:
    """Read each Secret with its data, or give None if it does not exist. Raises ProblemError."""
    wanted = sorted(set(secrets))
    found = api.read_many(wanted, data=True, list_above=_MAX_SINGLE_READS)
    if forbidden := [secret for secret in wanted if secret not in found]:
        raise error(NOWHERE, f"this user is forbidden to get {listing(forbidden)}")
    return found


def by_namespace(secrets: Iterable[str]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for secret in secrets:
        groups.setdefault(secret.partition("/")[0], []).append(secret)
    return groups


def _secret_in(reply: Reply, verb: str, secret: str) -> Object:
    body: Object = reply.json()
    is_valid = reply.status in (200, 201) and has_shape(body, "name", "uid")
    if is_valid and body["metadata"]["name"] == secret.partition("/")[2]:
        return body
    hint = "check that kubectl may do the same with this context"
    if is_status(reply, 404):
        hint = "it or its namespace was deleted meanwhile: run again"
    elif is_status(reply, 409):
        hint = "someone else wrote it meanwhile, perhaps another stack: run again"
    raise unexpected(f"{verb} the Secret {quote(secret)}", reply, hint)
