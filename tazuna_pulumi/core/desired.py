"""The desired Secret, which alone knows how to become a Kubernetes body."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from .problems import Location
from .tree import EMPTY, Text

Object = dict[str, Any]
"""A Kubernetes object, or a part of one, as the API server has it."""


class Target(NamedTuple):
    """One Secret, without its data."""

    namespace: Text
    name: Text
    type: str
    labels: Mapping[Text, Text]
    annotations: Mapping[Text, Text]
    at: Location
    context: Text = EMPTY
    """The kubeconfig context that the files name for it, if any."""

    @property
    def id(self) -> str:
        return f"{self.namespace}/{self.name}"

    def metadata(self, marks: Mapping[str, object] | None = None) -> dict[str, Any]:
        """As Kubernetes takes it, with `marks` among the annotations.

        Empty parts are left out, as the server has them; otherwise every run shows a change.
        """
        parts = {
            "namespace": self.namespace.reveal(),
            "name": self.name.reveal(),
            "labels": _plain(self.labels),
            "annotations": {**_plain(self.annotations), **(marks or {})},
        }
        return {name: part for name, part in parts.items() if part}


def _plain(texts: Mapping[Text, Text]) -> dict[str, str]:
    return {key.reveal(): text.reveal() for key, text in texts.items()}
