"""Signs in to an API server as the same user as the Kubernetes plugin.

Kubernetes' Python client would not: it ignores impersonation, goes on anonymously when an `exec`
command fails, and sets that command no time limit. It also takes a second to import.
"""

import base64
import json
import ssl
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote as percent_encoded

from ..calls.connections import tls_context
from ..calls.failure import Failure
from ..calls.process import run_tool
from ..problems import NOWHERE, ProblemError, error, quote
from .kubeconfig import Connection

KUBECTL_HINT = "check that kubectl works with this context"
_EXEC_EXTENSION = "client.authentication.k8s.io/exec"


class Credentials(NamedTuple):
    headers: list[tuple[str, str]]
    tls: ssl.SSLContext | None

    def __repr__(self) -> str:
        return "Credentials()"


def sign_in(connection: Connection, timeout: float) -> Credentials:
    """Raises ProblemError."""
    cluster, user = connection.cluster, connection.user
    try:
        headers = _impersonation(user)
        # Like client-go, this sends no credentials in clear.
        if not str(connection.server).startswith("https:"):
            return Credentials(headers, None)
        tls = _trusting(cluster)
        certificate, key = _contents(user, "client-certificate"), _contents(user, "client-key")
        authorization = _authorization(user)
        if user.get("exec") and not (authorization or certificate):
            status = _run_exec(user["exec"], cluster, timeout)
            authorization = status.get("token") and f"Bearer {status['token']}"
            certificate, key = (
                status.get(name, "").encode() for name in ("clientCertificateData", "clientKeyData")
            )
        if certificate:
            _present(tls, certificate + b"\n" + key)
        return Credentials(headers + [("Authorization", authorization)] * bool(authorization), tls)
    except Failure as failure:
        raise _cannot(failure.message) from None
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as failure:
        # Its text can quote credentials.
        raise _cannot(type(failure).__name__) from None


def _cannot(reason: str) -> ProblemError:
    return error(NOWHERE, f"cannot load the kubeconfig's credentials ({reason})", KUBECTL_HINT)


def _impersonation(user: Mapping[str, Any]) -> list[tuple[str, str]]:
    if not user.get("as"):
        return []
    headers = [("Impersonate-User", user["as"])]
    headers += [("Impersonate-Uid", user["as-uid"])] if user.get("as-uid") else []
    headers += [("Impersonate-Group", group) for group in user.get("as-groups") or ()]
    for name, texts in (user.get("as-user-extra") or {}).items():
        headers += [(f"Impersonate-Extra-{percent_encoded(name, safe='')}", t) for t in texts]
    return headers


def _contents(entry: Mapping[str, Any], field: str) -> bytes:
    if data := entry.get(f"{field}-data"):
        return base64.b64decode(data)
    return Path(entry[field]).read_bytes() if entry.get(field) else b""


def _trusting(cluster: Mapping[str, Any]) -> ssl.SSLContext:
    if cluster.get("insecure-skip-tls-verify"):
        return tls_context(verify=False)
    tls = tls_context(verify=True)
    if authority := _contents(cluster, "certificate-authority"):
        tls.load_verify_locations(cadata=authority.decode("ascii", "ignore"))
    else:
        tls.load_default_certs()
    return tls


def _present(tls: ssl.SSLContext, pem: bytes) -> None:
    # `ssl` takes a key only from a file.
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "client.pem")).write_bytes(pem)
        tls.load_cert_chain(file, password="")


def _authorization(user: Mapping[str, Any]) -> str:
    if user.get("tokenFile"):
        return f"Bearer {Path(user['tokenFile']).read_text().strip()}"
    if user.get("token"):
        return f"Bearer {user['token']}"
    if user.get("username"):
        login = f"{user['username']}:{user.get('password', '')}"
        return f"Basic {base64.b64encode(login.encode()).decode()}"
    if provider := user.get("auth-provider"):
        # Never refreshed here: that could use up the refresh token that the kubeconfig holds.
        if token := (provider.get("config") or {}).get("id-token"):
            return f"Bearer {token}"
        raise _cannot(f"the auth-provider {quote(provider['name'])} has no id-token")
    return ""


def _run_exec(settings: dict[str, Any], cluster: Mapping[str, Any], timeout: float) -> Any:
    spec: dict[str, Any] = {"interactive": False}
    if settings.get("provideClusterInfo"):
        extensions = {each["name"]: each["extension"] for each in cluster.get("extensions") or ()}
        authority = base64.b64encode(_contents(cluster, "certificate-authority")).decode()
        shared = ("server", "tls-server-name", "insecure-skip-tls-verify", "proxy-url")
        spec["cluster"] = {name: cluster[name] for name in shared if name in cluster} | {
            "certificate-authority-data": authority,
            "config": extensions.get(_EXEC_EXTENSION),
        }
    request = {"apiVersion": settings["apiVersion"], "kind": "ExecCredential", "spec": spec}
    variables = {each["name"]: each["value"] for each in settings.get("env") or ()}
    done = run_tool(
        [settings["command"], *(settings.get("args") or ())],
        timeout=timeout,
        install_hint="",
        variables={**variables, "KUBERNETES_EXEC_INFO": json.dumps(request)},
    )
    if done.returncode:
        raise _cannot(f"{quote(settings['command'])} ended with status {done.returncode}")
    return json.loads(done.stdout)["status"]
