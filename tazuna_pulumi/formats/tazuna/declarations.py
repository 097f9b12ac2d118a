"""spec.providers, and the provider that needs no declaration."""

from collections.abc import Sequence
from typing import Any

from ...model import Declaration
from ...problems import NOWHERE, Report, listing, quote
from ...providers.registry import TYPES, provider_class
from ...text.models import validate, warn_unknown
from ...text.tree import Null, Text
from .states import States
from .tazuna_file import ProviderEntry

DEFAULT_PROVIDER = "default-op"
_DEFAULT_TYPE = "onepassword"


class Declarations:
    def __init__(self, entries: Sequence[ProviderEntry], states: States, report: Report) -> None:
        self._states = states
        self._declared: dict[str, Declaration | None] = {DEFAULT_PROVIDER: None}
        for entry in entries:
            declaration = None
            with report.collecting():
                declaration = self._declare(entry, report)
            if self._accepts_name(entry, report):
                self._declared[entry.name] = declaration

    def find(self, name: Text, report: Report) -> Declaration | None:
        """The provider of that name. None after a problem, which is then in a report."""
        key = name or DEFAULT_PROVIDER
        if key not in self._declared:
            hint = report.choices(name, self._declared, "declared providers")
            report.error(name.at, f"the provider {quote(name)} is not declared", hint)
            return None
        if key == DEFAULT_PROVIDER and not self._declared[key]:
            config = provider_class(_DEFAULT_TYPE).Config.model_construct()
            self._declared[key] = Declaration(DEFAULT_PROVIDER, _DEFAULT_TYPE, config)
        return self._declared[key]

    def valid(self) -> tuple[Declaration, ...]:
        return tuple(filter(None, self._declared.values()))

    def _accepts_name(self, entry: ProviderEntry, report: Report) -> bool:
        name = entry.name
        if not name:
            report.error(entry.at, 'a provider needs a "name" that is not empty')
        elif name == DEFAULT_PROVIDER:
            hint = "the built-in 1Password provider needs no declaration; remove or rename this one"
            report.error(name.at, f"the provider name {quote(name)} is reserved", hint)
        elif name in self._declared:
            report.error(name.at, f"the provider {quote(name)} is declared twice", "rename one")
        else:
            return True
        return False

    def _declare(self, entry: ProviderEntry, report: Report) -> Declaration | None:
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
        config: Any = validate(kind.Config, block, report)
        if config is None:
            return None
        if entry.type == "tfstate":
            config = self._states.named(config.source.at, config.source)
        return Declaration(entry.name, entry.type, config)
