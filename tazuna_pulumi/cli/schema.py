"""`schema`: JSON Schema for editors, generated from the models."""

import json
import sys
from argparse import Namespace
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from ..core.problems import ProblemError, Report, quote
from ..files.tazuna.genesis_secret import GenesisSecret, GenesisSpec
from ..files.tazuna.tazuna_file import GenesisBlock, ProviderEntry, TazunaFile, TazunaSpec
from ..files.text.models import FREE_PREFIX, Model
from ..providers.guard import guarded, provider_class, type_names
from ..providers.registry import BUILT_IN


def main(arguments: Namespace, _report: Report) -> int:
    if arguments.file == "tazuna":
        document = _tazuna_schema()
    else:
        document, _ = _generate(GenesisSecret)
    print(json.dumps(document, indent=2))
    return 0


def _generate(root: type[Model], *others: type[Model]) -> tuple[dict[str, Any], dict[Any, str]]:
    """Return the schema, and each model's name in it, as two packages' models may share a name."""
    references, document = models_json_schema([(m, "validation") for m in (root, *others)])
    names = {model: each["$ref"].rpartition("/")[2] for (model, _), each in references.items()}
    for model in (each for each in document["$defs"].values() if "properties" in each):
        model["additionalProperties"] = False
        model["patternProperties"] = {f"^{FREE_PREFIX}": {}}
        for name, field in model["properties"].items():
            field.pop("title", None)
            field.pop("default", None)
            if name not in model.get("required", ()) and field.keys() & {"type", "enum"}:
                notes = {"description": field.pop("description")} if "description" in field else {}
                model["properties"][name] = {"anyOf": [field, {"type": "null"}], **notes}
    top = document["$defs"].pop(names[root])
    return {"$schema": GenerateJsonSchema.schema_dialect, **top, **document}, names


def _configs() -> dict[str, type[Model]]:
    """Return each provider type's model. A broken type is left out, with a warning."""
    configs = {}
    for name in type_names():
        try:
            with guarded(name, ""):
                config = provider_class(name).Config
                if name not in BUILT_IN:
                    config.model_json_schema()
                configs[name] = config
        except ProblemError as failure:
            print(f"warning: the schema leaves out {quote(name)}: {failure}", file=sys.stderr)
    return configs


def _tazuna_schema() -> dict[str, Any]:
    configs, parts = _configs(), (TazunaSpec, GenesisSpec, GenesisBlock, ProviderEntry)
    document, names = _generate(TazunaFile, *parts, *configs.values())
    definitions = {model: document["$defs"].get(name) for model, name in names.items()}

    def optional(model: type[Model]) -> list[dict[str, str]]:
        return [{"$ref": f"#/$defs/{names[model]}"}, {"type": "null"}]

    definitions[TazunaSpec]["required"] = ["manifests"]
    definitions[GenesisBlock]["properties"]["spec"]["anyOf"] = optional(GenesisSpec)
    entry = definitions[ProviderEntry]
    entry["required"] = ["name", "type"]
    entry["properties"]["type"] = {"enum": list(configs)}
    entry["allOf"] = []
    for name, config in configs.items():
        entry["properties"][name] = {"anyOf": optional(config)}
        entry["allOf"].append(
            {
                "if": {"properties": {"type": {"const": name}}},
                "then": {"required": [name] if "required" in definitions[config] else []},
                "else": {"properties": {name: {"type": "null"}}},
            }
        )
    return document
