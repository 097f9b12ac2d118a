"""Writes tazuna_pulumi/spec.py from the JSON Schema of tazuna.yaml, which the models give.

Run it with `make spec`.
"""

import io
import json
import keyword
import re
import subprocess
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from tazuna_pulumi import cli
from tazuna_pulumi.providers.registry import BUILT_IN

SPEC = Path(__file__).parents[1] / "tazuna_pulumi" / "spec.py"

_HEADER = '''\
"""The shape of `TazunaSecrets(spec=...)`, for editors and type checkers.

The fields are those of the files, spelt the same way (docs/reference/files.md). `make spec`
generates this file from their models: do not edit it.
"""

import os
from collections.abc import Mapping, Sequence
from typing import Literal, Required, TypeAlias, TypedDict

Path: TypeAlias = str | os.PathLike[str]
Texts: TypeAlias = Mapping[str, str]
'''
# The model `Vault` or `VaultConfig` gives `VaultSpec`. These were published under other names.
_PUBLISHED_NAMES = {
    "AllFields": "AllSpec",
    "GenesisSpec": "GenesisSecretSpec",
    "ManifestEntry": "ManifestSpec",
    "NamedField": "ItemSpec",
    "ProviderEntry": "ProviderSpec",
    "Recipe": "GeneratedValueSpec",
    "TerraformStateConfig": "TfStateProviderSpec",
}
_PATH_FIELD = re.compile(r"path|file|kubeconfig|\w+(Path|File)s?")
_SCALARS = {"string": "str", "boolean": "bool", "integer": "int", "number": "float"}

Schema = dict[str, Any]


def generate() -> str:
    with redirect_stdout(io.StringIO()) as printed:
        cli.main(["schema", "tazuna"])
    models = json.loads(printed.getvalue())["$defs"]
    # Other packages' types differ between environments, so `type` is any text.
    provider = models["ProviderEntry"]["properties"]
    for outside in set(provider["type"]["enum"]).difference(BUILT_IN):
        del provider[outside]
    provider["type"] = {"type": "string"}

    writer = _Writer(models)
    writer.typed_dict("TazunaSpec", "spec")
    source = "\n\n".join([_HEADER, *writer.definitions.values()])
    formatter = [sys.executable, "-m", "ruff", "format", f"--stdin-filename={SPEC}"]
    return subprocess.check_output(formatter, input=source, encoding="utf-8")


class _Writer:
    def __init__(self, models: dict[str, Schema]) -> None:
        self._models = models
        self._started: dict[str, str] = {}
        """The model of each TypedDict."""
        self.definitions: dict[str, str] = {}
        """The source of each TypedDict, after those that it uses."""

    def typed_dict(self, model: str, field: str) -> str:
        """Define the TypedDict of `model`, which `field` holds, and return a reference to it."""
        schema = self._models[model]
        if model == "Model":
            # The provider types that have no settings share this model.
            name, schema = f"{field.capitalize()}Spec", {"properties": {}}
        else:
            name = _PUBLISHED_NAMES.get(model) or re.sub("(Config|Spec)$", "", model) + "Spec"
        # pydantic puts the module before a name that two models have.
        if "__" in model or self._started.get(name, model) != model:
            raise ValueError(f"two models have nearly the same name: rename {model}")
        if name not in self._started:
            self._started[name] = model
            self.definitions[name] = self._define(name, schema)
        return name if name in self.definitions else f'"{name}"'

    def _define(self, name: str, schema: Schema) -> str:
        hints = {field: self._hint(each, field) for field, each in schema["properties"].items()}
        required, options = schema.get("required", []), ""
        if len(required) < len(hints):
            hints |= {field: f"Required[{hints[field]}]" for field in required}
            options = ", total=False"
        if any(keyword.iskeyword(field) or not field.isidentifier() for field in hints):
            fields = ", ".join(f'"{field}": {hint}' for field, hint in hints.items())
            return f'{name} = TypedDict("{name}", {{{fields}}}{options})\n'
        lines = [f"{field}: {hint}" for field, hint in hints.items()]
        if "description" in schema:
            lines.insert(0, f'"""{schema["description"]}"""')
        body = "".join(f"    {line}\n" for line in "\n".join(lines or ["pass"]).splitlines())
        return f"class {name}(TypedDict{options}):\n{body}"

    def _hint(self, schema: Schema, field: str) -> str:
        match schema:
            case {"$ref": reference}:
                return self.typed_dict(reference.rpartition("/")[2], field)
            case {"anyOf": forms}:
                hints = [self._hint(form, field) for form in forms if form.get("type") != "null"]
                return " | ".join(hints)
            case {"enum": choices}:
                return f"Literal[{', '.join(repr(each) for each in choices if each != '')}]"
            case {"type": "array", "items": entries}:
                return f"Sequence[{self._hint(entries, field)}]"
            case {"type": "object", "additionalProperties": dict(values)}:
                hint = self._hint(values, field)
                return "Texts" if hint == "str" else f"Mapping[str, {hint}]"
            case {"type": "string" | ["string", *_]}:
                return "Path" if _PATH_FIELD.fullmatch(field) else "str"
        return _SCALARS.get(schema.get("type", ""), "object")


if __name__ == "__main__":
    SPEC.write_text(generate(), encoding="utf-8")
