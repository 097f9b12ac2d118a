"""`schema`: JSON Schema for editors, generated from the models."""

import json
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from ..formats.tazuna.genesis_secret import GenesisSecret, GenesisSpec
from ..formats.tazuna.tazuna_file import TazunaFile
from ..providers.registry import TYPES, provider_class
from ..text.models import Model


def schema(file: str) -> int:
    print(json.dumps(_tazuna() if file == "tazuna" else _generate(GenesisSecret), indent=2))
    return 0


def _generate(root: type[Model], *others: type[Model]) -> dict[str, Any]:
    _, document = models_json_schema([(model, "validation") for model in (root, *others)])
    for model in document["$defs"].values():
        # An unknown field only gets a warning from `check`, but an editor should point at it.
        model["additionalProperties"] = False
        for name, field in model["properties"].items():
            field.pop("title", None)
            field.pop("default", None)
            if name not in model.get("required", ()) and field.keys() & {"type", "enum"}:
                notes = {"description": field.pop("description")} if "description" in field else {}
                model["properties"][name] = {"anyOf": [field, {"type": "null"}], **notes}
    top = document["$defs"].pop(root.__name__)
    return {"$schema": GenerateJsonSchema.schema_dialect, **top, **document}


def _tazuna() -> dict[str, Any]:
    configs = {name: provider_class(name).Config for name in TYPES}
    document = _generate(TazunaFile, GenesisSpec, *configs.values())
    definitions = document["$defs"]
    definitions["TazunaSpec"]["required"] = ["manifests"]
    inline = {"$ref": f"#/$defs/{GenesisSpec.__name__}"}
    definitions["GenesisBlock"]["properties"]["spec"]["anyOf"] = [inline, {"type": "null"}]
    entry = definitions["ProviderEntry"]
    entry["required"] = ["name", "type"]
    entry["properties"]["type"] = {"enum": list(TYPES)}
    entry["allOf"] = []
    for name, config in configs.items():
        block = {"$ref": f"#/$defs/{config.__name__}"}
        entry["properties"][name] = {"anyOf": [block, {"type": "null"}]}
        entry["allOf"].append(
            {
                "if": {"properties": {"type": {"const": name}}},
                "then": {"required": [name] if "required" in definitions[config.__name__] else []},
                "else": {"properties": {name: {"type": "null"}}},
            }
        )
    return document
