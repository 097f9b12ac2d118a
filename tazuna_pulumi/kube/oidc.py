"""Gives the id-token of an `oidc` auth-provider, and refreshes it as kubectl does.

An issuer may take each refresh token only once. So one is spent only where its successor can be
saved to the kubeconfig, in which kubectl and the Kubernetes plugin will look for it.
"""

import base64
import json
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote_plus, urlencode

import urllib3
import yaml

from ..gocompat.go_yaml import first_document
from ..net.connections import close_pools, pool_for
from ..net.failure import Cause, Failure
from ..net.retries import retries_within
from .kubeconfig import Connection
from .tls import tls_for

_MARGIN_SECONDS = 10
_ONE_REFRESH_AT_A_TIME = threading.Lock()
_SIGN_IN_AGAIN = "sign in again, and check that kubectl works with this context"


def id_token(connection: Connection, timeout: float) -> str:
    """Give a token that has not expired. Raises Failure."""
    # Another program may have refreshed it since the kubeconfig was read.
    config = _saved_config(connection)
    if not _is_fresh(config):
        with _sole_writer(connection.user_file):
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
def _sole_writer(path: str) -> Iterator[None]:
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
    reply = _ask_issuer(config, timeout)
    tokens = {name: _text(reply, name.replace("-", "_")) for name in ("id-token", "refresh-token")}
    if tokens := {name: token for name, token in tokens.items() if token}:
        _save(connection, tokens)
    if "id-token" in tokens:
        return tokens
    if _is_fresh(config := _saved_config(connection)):
        # kubectl or the Kubernetes plugin got there first.
        return config
    message = f"the oidc issuer gave no new id-token: HTTP status {reply.status}"
    raise Failure(Cause.NOT_SIGNED_IN, message, _SIGN_IN_AGAIN)


def _ask_issuer(config: Mapping[str, str], timeout: float) -> urllib3.BaseHTTPResponse:
    tls = tls_for(config, prefix="idp-")

    def send(method: str, url: str, **options: Any) -> urllib3.BaseHTTPResponse:
        try:
            pool = pool_for(url, tls=tls, server_name=None, proxy=None, any_proxy=True)
            try:
                return pool.request(method, url, timeout=urllib3.Timeout(timeout), **options)
            finally:
                close_pools(pool)
        except urllib3.exceptions.HTTPError as failure:
            reason = type(getattr(failure, "reason", None) or failure).__name__
            message = f"the oidc issuer cannot be reached: {reason}"
            raise Failure(Cause.UNAVAILABLE, message) from None

    discovery = config["idp-issuer-url"].removesuffix("/") + "/.well-known/openid-configuration"
    reply = send("GET", discovery, retries=retries_within(timeout, 3, (429, 500, 502, 503, 504)))
    if not (endpoint := _text(reply, "token_endpoint")):
        message = f"the oidc issuer names no token endpoint: HTTP status {reply.status}"
        raise Failure(Cause.UNAVAILABLE, message)

    def post(headers: dict[str, str], **more: str) -> urllib3.BaseHTTPResponse:
        fields = {"grant_type": "refresh_token", "refresh_token": config["refresh-token"], **more}
        form = urlencode({name: text for name, text in fields.items() if text})
        headers = {**headers, "Content-Type": "application/x-www-form-urlencoded"}
        return send("POST", endpoint, headers=headers, body=form, retries=False)

    # Issuers differ in where they want the client's name, so Go tries both places.
    client, secret = config["client-id"], config.get("client-secret") or ""
    reply = post(urllib3.make_headers(basic_auth=f"{quote_plus(client)}:{quote_plus(secret)}"))
    return reply if reply.status == 200 else post({}, client_id=client, client_secret=secret)


def _text(reply: urllib3.BaseHTTPResponse, name: str) -> str:
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        if reply.status == 200 and isinstance(text := reply.json()[name], str):
            return text
    return ""


def _save(connection: Connection, tokens: Mapping[str, str]) -> None:
    """Change the file in place, which keeps its links and rights.

    This edits nodes and not data, so that every other scalar keeps its quotes and its meaning.
    """
    with open(connection.user_file, "r+b") as stream:
        root = next(yaml.compose_all(stream.read(), getattr(yaml, "CSafeLoader", yaml.SafeLoader)))
        users = {_child(each, "name").value: each for each in _child(root, "users").value}
        config = _child(users[connection.user_name], "user", "auth-provider", "config")
        config.value = [pair for pair in config.value if pair[0].value not in tokens]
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
