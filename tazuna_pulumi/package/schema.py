"""The package's schema, from which Pulumi generates an SDK for each language."""

from typing import Any

from .. import __version__
from ..infra.own_resources import PACKAGE
from ..infra.state import COMPONENT_TYPE

_TEXT = {"type": "string"}
_FLAG = {"type": "boolean"}
_ANY = {"$ref": "pulumi.json#/Any"}
_SUMMARY = f"{PACKAGE}:index:SecretSummary"

Schema = dict[str, Any]


def _map(of: Schema) -> Schema:
    return {"type": "object", "additionalProperties": of}


def _list(of: Schema) -> Schema:
    return {"type": "array", "items": of}


def _plain(kind: Schema) -> Schema:
    """It decides which Secrets exist, or what may be done to them, so it cannot be an Output."""
    inner: Schema = {
        name: _plain(kind[name]) for name in ("items", "additionalProperties") if name in kind
    }
    return {**kind, **inner, "plain": True}


def _described(kind: Schema, description: str, **more: object) -> Schema:
    return {**kind, "description": description, **more}


INPUTS = {
    "path": _described(
        _plain(_TEXT), "The tazuna.yaml, from the program's folder. By default, tazuna.yaml."
    ),
    "spec": _described(
        _plain(_map(_ANY)),
        "What tazuna.yaml has under `spec`, in place of `path`. Write numbers as text.",
    ),
    "vars": _described(
        _plain(_map(_TEXT)),
        "Variables for the GenesisSecrets, which win over those of the files. They are not secret.",
    ),
    "environment": _described(
        _plain(_TEXT), "Required when the file declares environments. Empty text selects none."
    ),
    "tags": _described(
        _plain(_list(_TEXT)), "The manifests that this component owns; by default all."
    ),
    "only": _described(
        _plain(_list(_TEXT)),
        "Fetch only these manifests. The others stay as they are, and nothing is deleted.",
    ),
    "inputs": _described(
        _map(_map(_ANY)), "Values for providers of type pulumi, by provider name and key."
    ),
    "kubeconfig": _described(
        _ANY, "A path, text or object. By default `kubernetes:kubeconfig`, then the ambient one."
    ),
    "context": _described(
        _TEXT, "By default `kubernetes:context`, then the kubeconfig's current context."
    ),
    "adopt": _described(
        _plain(_FLAG), "Take over Secrets that already exist with equal data and no other owner."
    ),
    "allowRemoval": _described(
        _plain(_list(_TEXT)),
        "The Secrets, keys and generated values that may be lost although no edit of the files "
        "plainly asks for it. `*` matches any text.",
    ),
    "clusterId": _described(
        _TEXT, "Names the cluster where its address does not, as behind a tunnel."
    ),
    "moveToCluster": _described(
        _TEXT, "The new cluster's address, or its `clusterId`: consent to one move."
    ),
    "fetchInPreview": _described(
        _plain(_FLAG),
        "When false, a preview reads no source, and values are unknown in it.",
        default=True,
    ),
    "guardDeletes": _described(
        _plain(_FLAG),
        "Check the cluster and the owners before a destroy, or the removal of this component, "
        "deletes a Secret.",
        default=True,
    ),
}
OUTPUTS = {
    "values": _described(
        _map(_map(_TEXT)),
        "By manifest name and key. A value that is not UTF-8 is only in its Secret.",
        secret=True,
    ),
    "names": _described(_map(_TEXT), "Each Secret's name, by `namespace/name`."),
    "revisions": _described(
        _map(_TEXT), "By `namespace/name`, text that changes exactly when the Secret's data does."
    ),
    "secrets": _described(
        _map({"$ref": f"#/types/{_SUMMARY}"}),
        "A summary of each Secret, by `namespace/name`. Export it and `values` under these names "
        "for other stacks.",
    ),
}
SUMMARY = {
    "namespace": _described(_TEXT, "The Secret's namespace."),
    "name": _described(_TEXT, "Its name."),
    "type": _described(_TEXT, "Its type, such as Opaque."),
    "keys": _described(_list(_TEXT), "The names of its keys, sorted."),
    "manifest": _described(_TEXT, "The manifest that it comes from."),
    "revision": _described(_TEXT, "Changes exactly when its data does."),
}
SCHEMA = {
    "name": PACKAGE,
    "version": __version__,
    "displayName": "Tazuna Secrets",
    "description": "Puts values from secret managers and files into Kubernetes Secrets.",
    "license": "MIT",
    "keywords": ["kind/component", "category/utility", "kubernetes", "secrets"],
    "resources": {
        COMPONENT_TYPE: {
            "isComponent": True,
            "description": (
                "The Kubernetes Secrets of a tazuna.yaml. Every file, value and live Secret is "
                "checked before the first one is written."
            ),
            "inputProperties": INPUTS,
            "properties": OUTPUTS,
            "required": list(OUTPUTS),
        }
    },
    "types": {
        _SUMMARY: {
            "type": "object",
            "description": "One Secret, without its values.",
            "properties": SUMMARY,
            "required": list(SUMMARY),
        }
    },
    # So that an SDK asks for the version of the plugin that it was generated from.
    "language": {
        language: {"respectSchemaVersion": True}
        for language in ("csharp", "go", "nodejs", "python")
    },
}
