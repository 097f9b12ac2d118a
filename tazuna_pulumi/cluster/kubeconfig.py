"""Finds the context and the API server that the Kubernetes plugin will use."""

import os
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import yaml

from ..problems import listing, quote

_POD_TOKEN = "/var/run/secrets/kubernetes.io/serviceaccount/token"
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_FILE_FIELDS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")


class Connection(NamedTuple):
    context: str | None = None
    server: str | None = None
    """None when there is no cluster to talk to; `obstacle` then says why."""
    obstacle: str = ""
    cluster: dict[str, Any] | None = None
    """The kubeconfig's entry. None in a pod, which uses its service account."""
    user: dict[str, Any] | None = None

    def __repr__(self) -> str:
        return f"Connection({self.context!r}, {self.server!r})"


def is_path(kubeconfig: str) -> bool:
    """As opposed to the text of a kubeconfig, which holds credentials."""
    return not any(mark in kubeconfig for mark in ("\n", "{", ": "))


def normal_address(server: str) -> str:
    """An API server's address without credentials, default port or trailing slash."""
    parts = urlsplit(server if "://" in server else f"https://{server}")
    host = parts.netloc.rpartition("@")[2].lower()
    host = host.removesuffix(":443" if parts.scheme == "https" else ":80")
    return f"{parts.scheme}://{host}{parts.path.rstrip('/')}"


def find_connection(kubeconfig: str | None, context: str | None, cluster: str | None) -> Connection:
    """The arguments are the plugin's settings of those names."""
    try:
        documents = _documents(kubeconfig)
        context = context or next(
            filter(None, (d.get("current-context") for d, _ in documents)), None
        )
        if not context:
            return _without_context(kubeconfig, found=bool(documents))
        contexts = _entries(documents, "context")
        if context not in contexts:
            obstacle = f"the kubeconfig has no context {quote(context)}, only {listing(contexts)}"
            return Connection(str(context), None, obstacle if documents else _absent(kubeconfig))
        cluster = cluster or contexts[context].get("cluster", "")
        entry = _entries(documents, "cluster").get(cluster, {})
        if not entry.get("server"):
            return Connection(context, None, f"the kubeconfig has no server for {quote(cluster)}")
        user = _entries(documents, "user").get(contexts[context].get("user", ""), {})
        return Connection(str(context), normal_address(entry["server"]), "", entry, user)
    except (OSError, yaml.YAMLError, AttributeError, KeyError, TypeError, ValueError):
        # The cause is dropped, because it can quote credentials.
        return Connection(context, None, "the kubeconfig cannot be read or is not valid")


def _absent(kubeconfig: str | None) -> str:
    return (
        f"there is no kubeconfig at {quote(kubeconfig)}" if kubeconfig else "there is no kubeconfig"
    )


def _without_context(kubeconfig: str | None, *, found: bool) -> Connection:
    host, port = (os.environ.get(f"KUBERNETES_SERVICE_{part}") for part in ("HOST", "PORT"))
    if not kubeconfig and host and port and os.path.exists(_POD_TOKEN):
        return Connection(
            None, normal_address(f"[{host}]:{port}" if ":" in host else f"{host}:{port}")
        )
    obstacle = "the kubeconfig has no current context" if found else _absent(kubeconfig)
    return Connection(None, None, obstacle)


def _documents(kubeconfig: str | None) -> list[tuple[dict[str, Any], str]]:
    """Each kubeconfig in order of precedence, with the folder that its paths start from."""
    if kubeconfig and not is_path(kubeconfig):
        return [(yaml.load(kubeconfig, _LOADER) or {}, "")]
    ambient = os.environ.get("KUBECONFIG") or "~/.kube/config"
    documents = []
    for name in [kubeconfig] if kubeconfig else ambient.split(os.pathsep):
        if os.path.exists(path := os.path.expanduser(name)):
            with open(path, "rb") as stream:
                documents.append((yaml.load(stream, _LOADER) or {}, os.path.dirname(path)))
    return documents


def _entries(documents: list[tuple[dict[str, Any], str]], kind: str) -> dict[str, dict[str, Any]]:
    entries: dict[str, dict[str, Any]] = {}
    for document, folder in documents:
        for named in document.get(f"{kind}s") or []:
            entry = dict(named.get(kind) or {})
            for field in _FILE_FIELDS:
                if entry.get(field):
                    entry[field] = os.path.abspath(os.path.join(folder, entry[field]))
            entries.setdefault(str(named["name"]), entry)
    return entries
