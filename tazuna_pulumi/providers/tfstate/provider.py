"""The `tfstate` provider and the two template functions: values from Terraform state."""

from collections.abc import Mapping, Sequence

from pydantic import Field as ModelField

from ...contract.json_values import NullField
from ...contract.provider import Answer, Failure, Field, Fields, Provider, Request, Run, encoded
from ...formats.tazuna.genesis_secret import Entry
from ...formats.tazuna.tazuna_file import TfState
from ...problems import Location, Report, error, quote
from ...text.models import Filled, Model
from .address import FORM, Address, parse_address
from .state import Absent, as_json, as_text, load_state


class TerraformStateConfig(Model):
    source: Filled = ModelField(description="A name from spec.tfstates.")


class TerraformState(Provider[TerraformStateConfig]):
    Config = TerraformStateConfig

    def check_config(self, report: Report) -> None:
        with report.collecting():
            _source(self.config.source.at, self.config.source, self.run)

    def check_entry(self, entry: Entry, report: Report) -> None:
        if entry.all:
            message = '"all" cannot be used with Terraform state'
            report.error(entry.at, message, "name each address under items")
        for key in entry.items:
            with report.collecting():
                _address(key.at, key)

    def fetch(self, requests: Sequence[Request]) -> Mapping[Request, Answer]:
        state = load_state(_source(self.config.source.at, self.config.source, self.run), self.run)
        values: dict[str, Field] = {}
        hints = {}
        for key in {key for request in requests for key in request.keys}:
            try:
                node = state.find(parse_address(key))
                values[key] = NullField() if node is None else encoded(as_text(node))
            except Absent as absent:
                hints[key] = str(absent)
        return dict.fromkeys(requests, Fields(state.origin, values, hints=hints))


def template_function(
    run: Run, at: Location, source: str, address: str, wants_json: bool, *, offline: bool
) -> str | None:
    """The result of `tfstate` or `tfstateJSON`. Offline, the call is only checked."""
    declared, parsed = _source(at, source, run), _address(at, address)
    if offline:
        return None
    try:
        state = load_state(declared, run)
        node = state.find(parsed)
    except Failure as failure:
        raise error(at, failure.message, failure.hint) from None
    except Absent as absent:
        raise error(at, f"{quote(address)} is not in {state.origin}", str(absent)) from None
    if node is None and not wants_json:
        raise error(at, f"{quote(address)} is null in {state.origin}")
    return as_json(node) if wants_json else as_text(node)


def _source(at: Location, name: str, run: Run) -> TfState:
    if name not in run.states:
        hint = Report().choices(name, run.states, "declared in spec.tfstates")
        raise error(at, f"the tfstate {quote(name)} is not declared", hint)
    return run.states[name]


def _address(at: Location, text: str) -> Address:
    try:
        return parse_address(text)
    except ValueError as reason:
        raise error(at, f"the address {quote(text)} {reason}", FORM) from None
