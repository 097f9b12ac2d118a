"""The desired Secret, which alone knows how to become a Kubernetes body."""

import json
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

from .annotations import OWNER_ANNOTATION, SERIALS_ANNOTATION
from .problems import Location
from .selectors import Selector
from .tree import EMPTY, Text
from .values import UNKNOWN, Unknown

Object = dict[str, Any]
"""A Kubernetes object, or a part of one, as the API server has it."""
Serials = Mapping[str, int] | Unknown
Restart = bool | tuple[str, ...]
"""Whether to restart the workloads that would keep an old value, or else exactly which ones."""

METADATA_MAPS = ("labels", "annotations")
REQUIRED_KEYS = {
    "kubernetes.io/tls": [["tls.crt"], ["tls.key"]],
    "kubernetes.io/basic-auth": [["username", "password"]],
    "kubernetes.io/ssh-auth": [["ssh-privatekey"]],
    "kubernetes.io/dockercfg": [[".dockercfg"]],
    "kubernetes.io/dockerconfigjson": [[".dockerconfigjson"]],
}
"""For each built-in type, groups of keys. The Secret needs one key from every group."""
# No server knows this kind. Applied as a Secret, such a body would drop the owner's keys.
_PATCH_KIND = "SecretPatch"


class Target(NamedTuple):
    """What the files say about one Secret, apart from its data."""

    namespace: Text
    name: Text
    type: str
    labels: Mapping[Text, Text]
    annotations: Mapping[Text, Text]
    at: Location
    context: Text = EMPTY
    """The kubeconfig context that the files name for it, if any."""
    restart: Restart | None = None
    """None leaves that to the component."""
    merge: bool = False
    """Only its keys are ours, and someone else has the Secret. It then has no type or metadata."""
    selector: Selector | None = None
    """Set while it stands for one Secret in each namespace that matches."""

    @property
    def id(self) -> str:
        return f"{self.namespace}/{self.name}"

    def as_deployed(self, body: Object) -> "Target":
        """Return the target that gives this body again, whatever the files say now."""
        metadata = body["metadata"]
        annotations = dict(metadata.get("annotations", {}))
        annotations.pop(OWNER_ANNOTATION, None)
        return self._replace(
            merge=is_merge(body),
            type=body.get("type", ""),
            labels=_as_texts(metadata.get("labels", {})),
            annotations=_as_texts(annotations),
        )


class DesiredSecret(NamedTuple):
    """One Secret as a run is to leave it, as far as that is known yet."""

    target: Target
    data: Mapping[str, str | Unknown]
    """The values by key, in base64."""
    complete: bool = True
    """False when there may be more keys."""
    serials: Serials = MappingProxyType({})
    """The serial numbers of the generated values that went into `data`."""

    def __repr__(self) -> str:
        return f"DesiredSecret({self.id!r})"

    @property
    def id(self) -> str:
        return self.target.id

    @property
    def known(self) -> bool:
        """Tell whether every key and every value is known."""
        return self.complete and UNKNOWN not in self.data.values()

    @property
    def empty_keys(self) -> list[str]:
        return [key for key, text in self.data.items() if text == ""]

    def body(self, owner: str | Unknown | None = None) -> Object:
        """Build the Kubernetes object, with the owner mark if `owner` is given."""
        target = self.target
        if target.merge:
            return merge_body(target.namespace.reveal(), target.name.reveal(), self.data)
        annotations: Object = _as_plain(target.annotations)
        if owner is not None:
            annotations[OWNER_ANNOTATION] = owner
        if serials := self.serials_as_json():
            annotations[SERIALS_ANNOTATION] = serials
        metadata = {
            "namespace": target.namespace.reveal(),
            "name": target.name.reveal(),
            "labels": _as_plain(target.labels),
            "annotations": annotations,
        }
        return {
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": without_empty(metadata),
            "type": target.type,
            "data": dict(self.data),
        }

    def serials_as_json(self) -> str | Unknown | None:
        if self.serials is UNKNOWN:
            return UNKNOWN
        # A value that has no serial number yet must not change the Secrets that have it.
        counted = {name: serial for name, serial in sorted(self.serials.items()) if serial}
        return json.dumps(counted) if counted else None


def merge_body(namespace: str, name: str, data: Mapping[str, object]) -> Object:
    """Spell the keys that go into someone else's Secret."""
    metadata = {"namespace": namespace, "name": name}
    return {"apiVersion": "v1", "kind": _PATCH_KIND, "metadata": metadata, "data": dict(data)}


def is_merge(body: Object) -> bool:
    return body.get("kind") == _PATCH_KIND


def without_empty(fields: Object) -> Object:
    """Leave out empty fields, as the server does. With them, every run would show a change."""
    return {name: value for name, value in fields.items() if value}


def settings_of(body: Object) -> Object:
    """Pick the fields of a body that say what kind of Secret it is, such as `type`."""
    others = ("apiVersion", "kind", "metadata", "data")
    return {name: value for name, value in body.items() if name not in others}


def _as_plain(texts: Mapping[Text, Text]) -> dict[str, str]:
    return {name.reveal(): text.reveal() for name, text in texts.items()}


def _as_texts(plain: Mapping[str, str]) -> dict[Text, Text]:
    return {Text.of(name): Text.of(text) for name, text in plain.items()}
