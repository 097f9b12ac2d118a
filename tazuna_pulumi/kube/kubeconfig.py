"""Finds the context and the API server that the Kubernetes plugin will use."""

import base64
import os
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import yaml

from ..core.problems import listing, quote
from ..gocompat.go_yaml import first_document

_POD_TOKEN = "/var/run/secrets/kubernetes.io/serviceaccount/token"
_FILE_FIELDS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")


class _LastSignIn:
    """Keeps the outcome of the last sign-in for as long as its Connection lives."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.outcome: object = None


@dataclass(frozen=True, repr=False)
class Connection:
    context: str | None = None
    server: str | None = None
    """The address that identifies the cluster, also in the state. If None, see `obstacle`."""
    obstacle: str = ""
    """The reason why no server was found."""
    cluster: Mapping[str, Any] = field(default_factory=dict)
    """This and `user` are the kubeconfig's entries, or in a pod those of its service account."""
    user: Mapping[str, Any] = field(default_factory=dict)
    user_name: str = ""
    user_file: str = ""
    """The file that holds `user`. It is empty for a kubeconfig that was given as text."""
    last_sign_in: _LastSignIn = field(default_factory=_LastSignIn, init=False, compare=False)

    @property
    def address(self) -> str:
        """Give the URL for requests. To client-go, a server with no scheme speaks plain HTTP."""
        written = self.cluster.get("server") or str(self.server)
        return str(self.server) if "://" in written else normal_address(f"http://{written}")

    def describe(self) -> str:
        """Name the cluster for a message."""
        return f"the context {quote(self.context)}" if self.context else "this pod's cluster"


class _Document(NamedTuple):
    content: dict[str, Any]
    file: str
    folder: str
    """The folder that the document's relative paths start from."""


def file_or_data(entry: Mapping[str, Any], name: str) -> bytes:
    """Read what an entry gives as base64 under `<name>-data`, or as a path under `name`."""
    if data := entry.get(f"{name}-data"):
        return base64.b64decode(data)
    return Path(entry[name]).read_bytes() if entry.get(name) else b""


def is_path(kubeconfig: str) -> bool:
    """Tell a path from the text of a kubeconfig, which holds credentials."""
    return not any(mark in kubeconfig for mark in ("\n", "{", ": "))


def normal_address(server: str) -> str:
    """Remove the credentials, default port and trailing slash from an API server's address."""
    parts = urlsplit(server if "://" in server else f"https://{server}")
    host = parts.netloc.rpartition("@")[2].lower()
    host = host.removesuffix(":443" if parts.scheme == "https" else ":80")
    return f"{parts.scheme}://{host}{parts.path.rstrip('/')}"


def find_connection(
    kubeconfig: str | None,
    context: str | None,
    cluster: str | None,
    *,
    files: Sequence[str] = (),
) -> Connection:
    """Find the cluster as the plugin does, given its settings of the first three names.

    `files` stand in for KUBECONFIG.
    """
    try:
        documents = _documents(kubeconfig, files)
        current = (each.content.get("current-context") for each in documents)
        context = context or next(filter(None, current), None)
        if not context:
            return _without_context(kubeconfig or next(iter(files), None), found=bool(documents))
        contexts = _entries(documents, "context")
        if context not in contexts:
            if not documents:
                return Connection(str(context), None, _no_kubeconfig(kubeconfig))
            obstacle = f"the kubeconfig has no context {quote(context)}, only {listing(contexts)}"
            return Connection(str(context), None, obstacle)
        cluster = cluster or contexts[context].get("cluster", "")
        entry = _entries(documents, "cluster").get(cluster, {})
        if not entry.get("server"):
            return Connection(context, None, f"the kubeconfig has no server for {quote(cluster)}")
        name = contexts[context].get("user") or ""
        user = _entries(documents, "user").get(name, {})
        file = next((d.file for d in documents if name in _entries([d], "user")), "")
        server = normal_address(entry["server"])
        return Connection(str(context), server, "", entry, user, name, file)
    except (OSError, yaml.YAMLError, AttributeError, KeyError, TypeError, ValueError):
        # The cause is dropped, because it can quote credentials.
        return Connection(context, None, "the kubeconfig cannot be read or is not valid")


def _no_kubeconfig(kubeconfig: str | None) -> str:
    if kubeconfig:
        return f"there is no kubeconfig at {quote(kubeconfig)}"
    if any(name.startswith("~") for name in os.environ.get("KUBECONFIG", "").split(os.pathsep)):
        return 'there is no kubeconfig, as Kubernetes does not expand the "~" in KUBECONFIG'
    return "there is no kubeconfig"


def _without_context(kubeconfig: str | None, *, found: bool) -> Connection:
    host, port = (os.environ.get(f"KUBERNETES_SERVICE_{part}") for part in ("HOST", "PORT"))
    if not kubeconfig and host and port and os.path.exists(_POD_TOKEN):
        server = normal_address(f"[{host}]:{port}" if ":" in host else f"{host}:{port}")
        authority = os.path.join(os.path.dirname(_POD_TOKEN), "ca.crt")
        cluster, user = {"certificate-authority": authority}, {"tokenFile": _POD_TOKEN}
        return Connection(None, server, "", cluster, user)
    obstacle = "the kubeconfig has no current context" if found else _no_kubeconfig(kubeconfig)
    return Connection(None, None, obstacle)


def _documents(kubeconfig: str | None, given: Sequence[str]) -> list[_Document]:
    """Read each kubeconfig, in order of precedence."""
    if kubeconfig and not is_path(kubeconfig):
        return [_Document(first_document(kubeconfig) or {}, "", "")]
    if kubeconfig:
        # The plugin takes only such a file's text, so its paths start from the plugin's folder.
        files = [(_expand_home(kubeconfig), "")]
    else:
        ambient = os.environ.get("KUBECONFIG") or os.path.expanduser("~/.kube/config")
        files = [(path, os.path.dirname(path)) for path in given or ambient.split(os.pathsep)]
    documents = []
    for path, folder in files:
        if os.path.exists(path):
            content = first_document(Path(path).read_bytes()) or {}
            documents.append(_Document(content, os.path.abspath(path), folder))
    return documents


def _expand_home(path: str) -> str:
    """Expand "~/" as the plugin does: to the account's home folder, whatever HOME says."""
    if not path.startswith("~/"):
        return path
    with suppress(ImportError, KeyError):
        import pwd

        return os.path.join(pwd.getpwuid(os.getuid()).pw_dir, path[2:])
    return os.path.expanduser(path)


def _entries(documents: list[_Document], kind: str) -> dict[str, dict[str, Any]]:
    entries: dict[str, dict[str, Any]] = {}
    for content, _, folder in documents:
        for named in content.get(f"{kind}s") or []:
            entry = dict(named.get(kind) or {})
            for name in _FILE_FIELDS:
                if entry.get(name):
                    entry[name] = os.path.abspath(os.path.join(folder, entry[name]))
            # A command without a separator is looked for on PATH.
            if os.sep in (command := (entry.get("exec") or {}).get("command", "")):
                absolute = os.path.abspath(os.path.join(folder, command))
                entry["exec"] = {**entry["exec"], "command": absolute}
            entries.setdefault(str(named["name"]), entry)
    return entries
