"""Reads spec.providers, and adds the default provider, which needs no declaration."""

from collections.abc import Sequence
from typing import Any

from ...contract import Failure
from ...core.plan import Declaration
from ...core.problems import NOWHERE, ProblemError, Report, listing, quote
from ...core.tree import Node, Null, Text
from ...providers.guard import guarded, report_failure
from ...providers.registry import BUILT_IN, built_in, provider_class, type_names
from ..text.models import Model, report_unknown, validate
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
        """Look up a provider by its name. Returns None after a problem, which has been reported."""
        key = name or DEFAULT_PROVIDER
        if key not in self._declared:
            hint = report.choices(name, self._declared, "declared providers")
            report.error(name.at, f"the provider {quote(name)} is not declared", hint)
            return None
        if key == DEFAULT_PROVIDER and not self._declared[key]:
            config = (kind := built_in(_DEFAULT_TYPE)).Config.model_construct()
            self._declared[key] = Declaration(DEFAULT_PROVIDER, _DEFAULT_TYPE, config, kind)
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
        types = type_names()
        if not entry.type:
            report.error(entry.at, '"type" is required', f"provider types: {listing(types)}")
            return None
        if entry.type not in types:
            hint = report.choices(entry.type, types, "provider types")
            hint += "\na type from another package needs that package in this Python environment"
            report.error(entry.type.at, f"unknown provider type {quote(entry.type)}", hint)
            return None
        try:
            kind = provider_class(entry.type)
        except Failure as failure:
            report_failure(failure, entry.type.at, report)
            return None
        # The validators of its model are the provider's code too.
        config: Any = guarded(entry.name, kind.__module__, _config, entry, kind.Config, report)
        if isinstance(config, Failure | ProblemError):
            report_failure(config, entry.at, report)
            return None
        if config is None:
            return None
        if entry.type == "tfstate":
            config = self._states.named(config.source.at, config.source)
        return Declaration(entry.name, entry.type, config, kind)


def _config(entry: ProviderEntry, model: type[Model], report: Report) -> Model | None:
    block: Node = Null(NOWHERE)
    for key, node in entry.blocks.items():
        is_own = key.lower() == entry.type.lower()
        if not is_own and key.lower() not in BUILT_IN:
            report_unknown(key, ["name", "type", entry.type], report)
        elif isinstance(node, Null):
            continue
        elif not is_own:
            message = f"a provider of type {quote(entry.type)} cannot have {quote(key)}"
            report.error(key.at, message, "remove this block, or change the type")
        elif not isinstance(block, Null):
            report.error(key.at, f"{quote(key)} is set twice, in different letter case")
        else:
            block = node
    required = [f.alias or name for name, f in model.model_fields.items() if f.is_required()]
    if isinstance(block, Null) and required:
        report.error(entry.at, f"{quote(f'{entry.type}.{required[0]}')} is required")
        return None
    return validate(model, block, report)
