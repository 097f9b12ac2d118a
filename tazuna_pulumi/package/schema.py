"""The package's schema, from which Pulumi generates an SDK for each language."""

import re
from typing import Any

from .. import __version__
from ..core.arguments import ARGUMENTS, Argument, Kind, spell
from ..infra.component import TazunaSecrets
from ..infra.own_resources import PACKAGE
from ..infra.state import COMPONENT_TYPE

_TEXT = {"type": "string"}
_ANY = {"$ref": "pulumi.json#/Any"}
_SUMMARY = f"{PACKAGE}:index:SecretSummary"

Schema = dict[str, Any]


def _map(of: Schema) -> Schema:
    return {"type": "object", "additionalProperties": of}


def _list(of: Schema) -> Schema:
    return {"type": "array", "items": of}


def _plain(schema: Schema) -> Schema:
    """Mark a type, and the types inside it, as one that cannot be an Output."""
    inner: Schema = {
        name: _plain(schema[name]) for name in ("items", "additionalProperties") if name in schema
    }
    return {**schema, **inner, "plain": True}


def _described(schema: Schema, description: str, **more: object) -> Schema:
    return {**schema, "description": description, **more}


_TYPES: dict[Kind, Schema] = {
    "text": _TEXT,
    "path": _TEXT,
    "flag": {"type": "boolean"},
    "names": _list(_TEXT),
    "map": _map(_ANY),
    "map of text": _map(_TEXT),
    "map of maps": _map(_map(_ANY)),
    "any": _ANY,
}


_DESCRIPTIONS = {
    name: " ".join(text.split())
    for name, text in re.findall(r":param (\w+):(.+(?:\n(?! *:).+)*)", TazunaSecrets.__doc__ or "")
}


def _input(name: str, argument: Argument) -> Schema:
    schema = _TYPES[argument.kind]
    schema = _described(
        schema if argument.allows_output else _plain(schema), _DESCRIPTIONS.get(name, "")
    )
    if argument.default:
        schema["default"] = argument.default
    return schema


INPUTS = {spell(name, "package"): _input(name, argument) for name, argument in ARGUMENTS.items()}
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
