"""Signs in to an API server as the same user as the Kubernetes plugin.

Kubernetes' Python client would not: it ignores impersonation, goes on anonymously when an `exec`
command fails, and sets that command no time limit. It also takes a second to import.
"""

import base64
import math
import ssl
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote as percent_encoded
from urllib.parse import unquote, urlsplit

import yaml
from urllib3 import HTTPHeaderDict

from ..core.problems import quote
from ..net.failure import Cause, Failure
from . import oidc
from .exec_plugin import run_plugin
from .kubeconfig import Connection, file_or_data
from .tls import tls_for

KUBECTL_HINT = "check that kubectl works with this context"


@dataclass(frozen=True, eq=False, repr=False)
class Credentials:
    headers: HTTPHeaderDict
    tls: ssl.SSLContext | None = None
    expires: float = math.inf


def sign_in(
    connection: Connection, timeout: float, *, refused: Credentials | None = None
) -> Credentials:
    """Give the connection's credentials, or new ones if they have expired or are `refused`.

    Threads that ask at the same time share one sign-in, also one that fails. Raises Failure.
    """
    last = connection.last_sign_in
    before = last.outcome
    with last.lock:
        is_current = isinstance(before, Credentials) and time.time() < before.expires
        if last.outcome is before and (before is refused or not is_current):
            last.outcome = _try_to_load(connection, timeout)
        outcome = last.outcome
    if isinstance(outcome, Failure):
        raise outcome
    assert isinstance(outcome, Credentials)
    return outcome


def _try_to_load(connection: Connection, timeout: float) -> Credentials | Failure:
    try:
        return _load(connection, timeout)
    except Failure as failure:
        reason, hint = failure.message, failure.hint
    except (OSError, ValueError, LookupError, TypeError, AttributeError, yaml.YAMLError) as failure:
        # Its text can quote credentials.
        reason, hint = type(failure).__name__, ""
    message = f"cannot load the kubeconfig's credentials ({reason})"
    return Failure(Cause.NOT_SIGNED_IN, message, hint or KUBECTL_HINT)


def _load(connection: Connection, timeout: float) -> Credentials:
    user = connection.user
    headers = _impersonation(user)
    if "@" in (host := urlsplit(connection.cluster.get("server", "")).netloc):
        # Go's HTTP client prefers a password in the address to all other credentials.
        name, _, password = host.rpartition("@")[0].partition(":")
        headers["Authorization"] = _basic(unquote(name), unquote(password))
    # Like client-go, this sends none of the user's credentials in clear.
    if not connection.address.startswith("https:"):
        return Credentials(headers)
    if identity := file_or_data(user, "client-certificate"):
        identity += b"\n" + file_or_data(user, "client-key")
    authorization, token, expires = _authorization(user), "", math.inf
    if (provider := user.get("auth-provider")) and not authorization:
        if provider["name"] != "oidc":
            message = f"client-go has no auth-provider {quote(provider['name'])}"
            raise Failure(Cause.INVALID, message, "use your cloud's exec plugin instead")
        token = oidc.id_token(connection, timeout)
        expires = oidc.expiry(token)
    elif user.get("exec") and not (authorization or identity):
        token, identity, expires = run_plugin(user["exec"], connection.cluster, timeout)
    if token:
        authorization = f"Bearer {token}"
    if not (authorization.isascii() and authorization.isprintable()):
        raise Failure(Cause.INVALID, "the token has a line break, or is not ASCII")
    if authorization:
        headers.setdefault("Authorization", authorization)
    return Credentials(headers, tls_for(connection.cluster, identity=identity), expires)


def _impersonation(user: Mapping[str, Any]) -> HTTPHeaderDict:
    if not user.get("as"):
        return HTTPHeaderDict()
    pairs = [("Impersonate-User", user["as"])]
    if user.get("as-uid"):
        pairs.append(("Impersonate-Uid", user["as-uid"]))
    pairs += [("Impersonate-Group", group) for group in user.get("as-groups") or ()]
    for name, texts in (user.get("as-user-extra") or {}).items():
        pairs += [(f"Impersonate-Extra-{percent_encoded(name, safe='')}", t) for t in texts]
    # Go sends UTF-8, and Python encodes headers as Latin-1.
    return HTTPHeaderDict([(name, text.encode().decode("latin-1")) for name, text in pairs])


def _authorization(user: Mapping[str, Any]) -> str:
    token = user.get("token")
    if user.get("tokenFile"):
        try:
            token = Path(user["tokenFile"]).read_text().strip() or token
        except OSError:
            if not token:
                raise Failure(Cause.NOT_SIGNED_IN, "the tokenFile cannot be read") from None
    if token:
        return f"Bearer {token}"
    if user.get("username"):
        return _basic(user["username"], user.get("password") or "")
    return ""


def _basic(name: str, password: str) -> str:
    return "Basic " + base64.b64encode(f"{name}:{password}".encode()).decode()
