"""Reads what tazuna.yaml declares: spec.tfstates, and spec.providers with the default one."""

from collections.abc import Sequence
from typing import Any

from ...contract import Failure, Run
from ...core.plan import Declaration
from ...core.problems import NOWHERE, Location, Report, choices, error, listing, quote
from ...core.tree import Node, Null, Text
from ...gocompat.json_text import go_json
from ...providers.guard import guarded, provider_class, type_names
from ...providers.registry import BUILT_IN, built_in
from ...providers.tfstate.backends import TfState
from ..text.models import Model, report_unknown, validate
from ..text.variables import Variables
from .tazuna_file import ProviderEntry

DEFAULT_PROVIDER = "default-op"
_DEFAULT_TYPE = "onepassword"
_RESERVED = "the built-in 1Password provider needs no declaration; remove or rename this one"


class States:
    """The Terraform states, for the template functions and the providers of that type."""

    def __init__(self, states: Sequence[TfState], run: Run, report: Report) -> None:
        self._run = run
        self._declared: dict[str, TfState] = {}
        for state in states:
            if self._declared.setdefault(state.name, state) is not state:
                report.error(state.name.at, f"the tfstate {quote(state.name)} is declared twice")

    def named(self, at: Location, name: str) -> TfState:
        if name not in self._declared:
            hint = choices(name, self._declared, "declared in spec.tfstates")
            raise error(at, f"the tfstate {quote(name)} is not declared", hint)
        return self._declared[name]

    def look_up(self, at: Location, name: str, address: str, wants_json: bool) -> str | None:
        """Return the result of `tfstate` or `tfstateJSON`. Offline, the call is only checked."""
        from ...providers.tfstate.address import parse_address
        from ...providers.tfstate.state import as_text, cautions, load_state

        declared = self.named(at, name)
        try:
            parsed = parse_address(address)
            if self._run.offline:
                return None
            state = load_state(declared, self._run)
            node = state.find(parsed)
        except Failure as failure:
            raise error(at, failure.message, failure.hint) from None
        if node is None and not wants_json:
            raise error(at, f"{quote(address)} is null in {state.origin}")
        for caution in cautions(parsed, node):
            raise error(at, f"{quote(address)} {caution.message}", caution.hint)
        return go_json(node) if wants_json else as_text(node)


class Declarations:
    def __init__(
        self, entries: Sequence[ProviderEntry], states: States, variables: Variables, report: Report
    ) -> None:
        self._states = states
        self._variables = variables
        self._declared: dict[str, Declaration | None] = {DEFAULT_PROVIDER: None}
        for entry in entries:
            declaration = None
            with report.collecting():
                declaration = self._declare(entry, report)
            name = entry.name
            if not name:
                report.error(entry.at, 'a provider needs a "name" that is not empty')
            elif name == DEFAULT_PROVIDER:
                report.error(name.at, f"the provider name {quote(name)} is reserved", _RESERVED)
            elif name in self._declared:
                report.error(name.at, f"the provider {quote(name)} is declared twice", "rename one")
            else:
                self._declared[name] = declaration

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

    def _declare(self, entry: ProviderEntry, report: Report) -> Declaration | None:
        types = type_names()
        if not entry.type:
            raise error(entry.at, '"type" is required', f"provider types: {listing(types)}")
        if entry.type not in types:
            hint = report.choices(entry.type, types, "provider types")
            hint += "\na type from another package needs that package in this Python environment"
            raise error(entry.type.at, f"unknown provider type {quote(entry.type)}", hint)
        config: Any = None
        with report.collecting(entry.type.at):
            kind = provider_class(entry.type)
            # The validators of its model are the provider's code too.
            with report.collecting(entry.at), guarded(entry.name, kind.__module__):
                config = _config(entry, kind.Config, self._variables, report)
        if config is None:
            return None
        if entry.type == "tfstate":
            config = self._states.named(config.source.at, config.source)
        return Declaration(entry.name, entry.type, config, kind)


def _config(
    entry: ProviderEntry, model: type[Model], variables: Variables, report: Report
) -> Model | None:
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
    filling = Report(parent=report)
    block = variables.fill_settings(block, filling)
    return None if filling.failed else validate(model, block, report)
