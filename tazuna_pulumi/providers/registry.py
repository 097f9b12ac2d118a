"""The provider types, and the providers that one tazuna.yaml declares."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any

from ..contract.provider import Provider, Run
from ..formats.tazuna.tazuna_file import ProviderEntry
from ..problems import NOWHERE, Report, listing, quote
from ..text.models import validate, warn_unknown
from ..text.tree import Null, Text

DEFAULT_PROVIDER = "default-op"

# By name, so that a run imports only the types that it declares.
TYPES = {
    "onepassword": ("onepassword", "OnePassword"),
    "envfile": ("envfile", "EnvFile"),
    "tfstate": ("tfstate.provider", "TerraformState"),
    "vault": ("vault", "Vault"),
    "aws": ("aws", "Aws"),
    "sops": ("sops", "Sops"),
    "pulumi": ("inputs", "PulumiInputs"),
}


def provider_class(type_name: str) -> type[Provider[Any]]:
    module, name = TYPES[type_name]
    found: type[Provider[Any]] = getattr(import_module(f"{__package__}.{module}"), name)
    return found


class Registry:
    """The declared providers and the built-in one. Building it reads no source."""

    def __init__(self, entries: Sequence[ProviderEntry], run: Run, report: Report) -> None:
        self._run = run
        self._types: dict[str, str] = {DEFAULT_PROVIDER: "onepassword"}
        self._providers: dict[str, Provider[Any] | None] = {}
        for entry in entries:
            provider = self._build(entry, report)
            if self._accepts_name(entry, report):
                self._types[entry.name] = entry.type
                self._providers[entry.name] = provider

    def find(self, name: Text, report: Report) -> Provider[Any] | None:
        """The provider of that name. None after a problem, which is then in a report."""
        key = name or DEFAULT_PROVIDER
        if key not in self._types:
            hint = report.choices(name, self._types, "declared providers")
            report.error(name.at, f"the provider {quote(name)} is not declared", hint)
            return None
        if key not in self._providers:
            built_in = provider_class(self._types[key])
            self._providers[key] = built_in(key, built_in.Config.model_construct(), self._run)
        return self._providers[key]

    def _accepts_name(self, entry: ProviderEntry, report: Report) -> bool:
        name = entry.name
        if not name:
            report.error(entry.at, 'a provider needs a "name" that is not empty')
        elif name == DEFAULT_PROVIDER:
            hint = "the built-in 1Password provider needs no declaration; remove or rename this one"
            report.error(name.at, f"the provider name {quote(name)} is reserved", hint)
        elif name in self._types:
            report.error(name.at, f"the provider {quote(name)} is declared twice", "rename one")
        else:
            return True
        return False

    def _build(self, entry: ProviderEntry, report: Report) -> Provider[Any] | None:
        if not entry.type:
            report.error(entry.at, '"type" is required', f"provider types: {listing(TYPES)}")
            return None
        if entry.type not in TYPES:
            hint = report.choices(entry.type, TYPES, "provider types")
            report.error(entry.type.at, f"unknown provider type {quote(entry.type)}", hint)
            return None
        block = Null(NOWHERE)
        for key, node in entry.blocks.items():
            if key.lower() not in TYPES:
                warn_unknown(key, ["name", "type", *TYPES], report)
            elif isinstance(node, Null):
                continue
            elif key.lower() != entry.type:
                message = f"a provider of type {quote(entry.type)} cannot have {quote(key)}"
                report.error(key.at, message, "remove this block, or change the type")
            elif not isinstance(block, Null):
                report.error(key.at, f"{quote(key)} is set twice, in different letter case")
            else:
                block = node
        kind = provider_class(entry.type)
        required = [name for name, field in kind.Config.model_fields.items() if field.is_required()]
        if isinstance(block, Null) and required:
            report.error(entry.at, f'"{entry.type}.{required[0]}" is required')
            return None
        config = validate(kind.Config, block, report)
        if config is None:
            return None
        provider = kind(entry.name, config, self._run)
        provider.check_config(report)
        return provider
