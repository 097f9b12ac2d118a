"""Gives the id-token of an `oidc` auth-provider, and refreshes it as kubectl does.

An issuer may take each refresh token only once. So one is spent only where its successor can be
saved to the kubeconfig, in which kubectl and the Kubernetes plugin will look for it.
"""

import base64
import json
import ssl
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote_plus, urlencode, urljoin

import urllib3
import yaml

from ..gocompat.go_yaml import first_document
from ..net.failure import Cause, Failure
from ..net.http import Endpoint, HttpClient, HttpRequest, Reply
from ..net.retries import RetryPolicy
from .kubeconfig import Connection
from .tls import tls_for

_MARGIN_SECONDS = 10
_MAX_REDIRECTS = 3
_DISCOVERY_RETRIES = RetryPolicy(3, (429, 500, 502, 503, 504))
_NO_RETRIES = RetryPolicy(0, ())
_ONE_REFRESH_AT_A_TIME = threading.Lock()
_SIGN_IN_AGAIN = "sign in again, and check that kubectl works with this context"


def id_token(connection: Connection, timeout: float) -> str:
    """Give a token that has not expired. Raises Failure."""
    # Another program may have refreshed it since the kubeconfig was read.
    config = _saved_config(connection)
    if not _is_fresh(config):
        with _lock_for_writing(connection.user_file):
            config = _saved_config(connection)
            if not _is_fresh(config):
                config = _refresh(connection, config, timeout)
    return str(config["id-token"])


def expiry(token: str) -> float:
    """Give the time from which the token is no longer used, or 0 if it does not name one."""
    with suppress(ValueError, LookupError, TypeError):
        claims = json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))
        return float(claims["exp"]) - _MARGIN_SECONDS
    return 0


def _is_fresh(config: Mapping[str, str]) -> bool:
    return time.time() < expiry(config.get("id-token") or "")


def _saved_config(connection: Connection) -> Mapping[str, str]:
    user = connection.user
    # Only a plain file can be read twice, which the pipe of `KUBECONFIG=<(...)` is not.
    if (file := Path(connection.user_file)).is_file():
        users = first_document(file.read_bytes())["users"]
        user = {each["name"]: each for each in users}[connection.user_name]["user"]
    return user["auth-provider"].get("config") or {}


@contextmanager
def _lock_for_writing(path: str) -> Iterator[None]:
    """Make sure that the file can be written, and wait for this library's other refreshes.

    client-go's lock file stays untouched: a kubectl that meets it drops the tokens it has just got.
    """
    with _ONE_REFRESH_AT_A_TIME, ExitStack() as stack:
        try:
            stream = stack.enter_context(open(path, "r+b"))
        except OSError:
            message = "the oidc id-token has expired, and new tokens could not be saved"
            hint = "give the kubeconfig as a file that can be written, or with a fresh id-token"
            raise Failure(Cause.NOT_SIGNED_IN, message, hint) from None
        if sys.platform != "win32":
            import fcntl

            with suppress(OSError):  # Some network file systems have no locks.
                fcntl.flock(stream, fcntl.LOCK_EX)
        yield


def _refresh(
    connection: Connection, config: Mapping[str, str], timeout: float
) -> Mapping[str, str]:
    if not config.get("refresh-token"):
        message = "the oidc auth-provider has no valid id-token, and no refresh-token"
        raise Failure(Cause.NOT_SIGNED_IN, message, _SIGN_IN_AGAIN)
    reply = _request_tokens(config, timeout)
    given = {"id-token": _text(reply, "id_token"), "refresh-token": _text(reply, "refresh_token")}
    if tokens := {name: token for name, token in given.items() if token}:
        _save(connection, tokens)
    if "id-token" in tokens:
        return tokens
    if _is_fresh(config := _saved_config(connection)):
        # kubectl or the Kubernetes plugin got there first.
        return config
    message = f"the oidc issuer gave no new id-token: HTTP status {reply.status}"
    raise Failure(Cause.NOT_SIGNED_IN, message, _SIGN_IN_AGAIN)


def _request_tokens(config: Mapping[str, str], timeout: float) -> Reply:
    tls = tls_for(config, prefix="idp-")
    endpoint = _token_endpoint(config["idp-issuer-url"], tls, timeout)

    def post(headers: dict[str, str], **more: str) -> Reply:
        fields = {"grant_type": "refresh_token", "refresh_token": config["refresh-token"], **more}
        form = urlencode({name: text for name, text in fields.items() if text})
        headers = {**headers, "Content-Type": "application/x-www-form-urlencoded"}
        request = HttpRequest("POST", endpoint, headers, form.encode())
        return _send(request, _NO_RETRIES, tls, timeout)

    # Issuers differ in where they want the client's name, so Go tries both places.
    client, secret = config["client-id"], config.get("client-secret") or ""
    reply = post(urllib3.make_headers(basic_auth=f"{quote_plus(client)}:{quote_plus(secret)}"))
    return reply if reply.status == 200 else post({}, client_id=client, client_secret=secret)


def _token_endpoint(issuer: str, tls: ssl.SSLContext, timeout: float) -> str:
    url = issuer.removesuffix("/") + "/.well-known/openid-configuration"
    for _ in range(1 + _MAX_REDIRECTS):
        reply = _send(HttpRequest("GET", url), _DISCOVERY_RETRIES, tls, timeout)
        if not (location := reply.redirect_location()):
            break
        url = urljoin(url, location)
    if not (endpoint := _text(reply, "token_endpoint")):
        message = f"the oidc issuer names no token endpoint: HTTP status {reply.status}"
        raise Failure(Cause.UNAVAILABLE, message)
    return endpoint


def _send(request: HttpRequest, retries: RetryPolicy, tls: ssl.SSLContext, timeout: float) -> Reply:
    name, endpoint = "the oidc issuer", Endpoint(request.url, tls)
    with closing(HttpClient(name, endpoint, timeout=timeout, retries=retries)) as client:
        return client.send(request)


def _text(reply: Reply, name: str) -> str:
    text = reply.json(name)
    return text if reply.status == 200 and isinstance(text, str) else ""


def _save(connection: Connection, tokens: Mapping[str, str]) -> None:
    """Change the file in place, which keeps its links and rights.

    This edits nodes and not data, so that every other scalar keeps its quotes and its meaning.
    """
    with open(connection.user_file, "r+b") as stream:
        root = next(yaml.compose_all(stream.read(), getattr(yaml, "CSafeLoader", yaml.SafeLoader)))
        users = {_child(each, "name").value: each for each in _child(root, "users").value}
        config = _child(users[connection.user_name], "user", "auth-provider", "config")
        config.value = [(key, node) for key, node in config.value if key.value not in tokens]
        config.value += [(_quoted(name), _quoted(token)) for name, token in tokens.items()]
        text = yaml.serialize(root, allow_unicode=True, width=sys.maxsize)
        stream.seek(0)
        stream.write(text.encode())
        stream.truncate()


def _quoted(text: str) -> yaml.Node:
    return yaml.ScalarNode("tag:yaml.org,2002:str", text, style='"')


def _child(node: Any, *path: str) -> Any:
    for name in path:
        yaml.SafeLoader("").flatten_mapping(node)
        node = {key.value: value for key, value in node.value}[name]
    return node
