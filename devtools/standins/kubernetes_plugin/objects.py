"""The stand-in's requests to the API server."""

import json
import os
import subprocess
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import yaml

from ...kube_api import KubeApi
from .properties import Object

CREATOR = "pulumi-kubernetes"


class ApiError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def connect(settings: Mapping[str, str]) -> KubeApi:
    """Raises OSError when the kubeconfig gives no server that answers."""
    api = KubeApi(_entry(settings, "cluster"), _entry(settings, "user"))
    api.request("GET", "/version")
    return api


def is_another_cluster(old: Mapping[str, str], new: Mapping[str, str]) -> bool:
    """The real plugin can tell that only of two kubeconfigs that the settings name."""
    with suppress(OSError):
        if old.get("kubeconfig") and new.get("kubeconfig"):
            return _entry(old, "cluster") != _entry(new, "cluster")
    return False


def _entry(settings: Mapping[str, str], kind: str) -> Object:
    """Find the cluster or the user that the settings select. Raises OSError."""
    if given := settings.get("kubeconfig"):
        texts = {".": Path(given).read_text() if os.path.exists(given) else given}
    else:
        paths = (os.environ.get("KUBECONFIG") or os.path.expanduser("~/.kube/config")).split(":")
        texts = {path: Path(path).read_text() for path in paths if os.path.exists(path)}
    try:
        documents = {Path(path): yaml.safe_load(text) or {} for path, text in texts.items()}

        def named(kind: str, name: str) -> Object:
            return next(
                _completed(entry[kind], path.absolute() if given else path.absolute().parent)
                for path, document in documents.items()
                for entry in document.get(f"{kind}s", ())
                if entry["name"] == name
            )

        current = (document.get("current-context") for document in documents.values())
        context = named("context", settings.get("context") or next(filter(None, current)))
        return named(kind, settings.get(kind) or context[kind])
    except (StopIteration, AttributeError, KeyError, yaml.YAMLError):
        raise OSError("unable to load Kubernetes client configuration from kubeconfig") from None


def _completed(entry: Object, folder: Path) -> Object:
    """With its certificate's path made absolute, and the token that its command prints."""
    if "certificate-authority" in entry:
        entry["certificate-authority"] = str(folder / entry["certificate-authority"])
    if "exec" in entry:
        printed = subprocess.run([folder / entry["exec"]["command"]], capture_output=True)
        entry["token"] = json.loads(printed.stdout)["status"]["token"]
    return entry


class Objects:
    def __init__(self, api: KubeApi) -> None:
        self._api = api

    def _send(self, method: str, path: str, body: object = None, kind: str = "json") -> Object:
        status, reply = self._api.request(method, path, body, f"application/{kind}")
        if status >= 300:
            raise ApiError(status, reply["message"])
        return dict(reply)

    def get(self, wanted: Object) -> Object:
        return self._send("GET", _path(wanted))

    def create(self, wanted: Object, *, dry: bool) -> Object:
        collection = _path(wanted).rpartition("/")[0]
        return self._send("POST", f"{collection}?fieldManager={CREATOR}{_dry(dry)}", wanted)

    def apply(self, wanted: Object, manager: str, *, force: bool, dry: bool) -> Object:
        query = f"?fieldManager={manager}&force={str(force).lower()}{_dry(dry)}"
        return self._send("PATCH", _path(wanted) + query, wanted, "apply-patch+yaml")

    def hand_over(self, live: Object, manager: str) -> None:
        """Give the fields of the creator and of kubectl to `manager`."""
        ours: Object = {}
        others = []
        for entry in live["metadata"].get("managedFields", ()):
            name, updated = entry["manager"], entry["operation"] == "Update"
            inherited = updated and name.startswith((CREATOR, "before-first-apply"))
            if name == manager or inherited or name.startswith("kubectl"):
                _merge(ours, entry["fieldsV1"])
            else:
                others.append(entry)
        own = {"manager": manager, "operation": "Apply", "apiVersion": live["apiVersion"]}
        entries = [*others, {**own, "fieldsType": "FieldsV1", "fieldsV1": ours}]
        patch = [{"op": "add", "path": "/metadata/managedFields", "value": entries}]
        self._send("PATCH", _path(live), patch, "json-patch+json")

    def delete(self, wanted: Object) -> None:
        try:
            self._send("DELETE", _path(wanted), {"propagationPolicy": "Foreground"})
            for _ in range(1200):
                self.get(wanted)
                time.sleep(0.05)
            raise ApiError(504, "timed out waiting for the deletion")
        except ApiError as failure:
            if failure.status != 404:
                raise


def _path(wanted: Object) -> str:
    version, metadata = wanted["apiVersion"], wanted["metadata"]
    root = f"/api/{version}" if version == "v1" else f"/apis/{version}"
    scope = f"/namespaces/{metadata.get('namespace', 'default')}"
    scope = "" if wanted["kind"] == "Namespace" else scope
    return f"{root}{scope}/{wanted['kind'].lower()}s/{metadata['name']}"


def _dry(dry: bool) -> str:
    return "&dryRun=All" if dry else ""


def _merge(into: Object, fields: Object) -> None:
    for name, below in fields.items():
        _merge(into.setdefault(name, {}), below)
