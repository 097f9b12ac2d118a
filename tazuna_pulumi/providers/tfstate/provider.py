"""The `tfstate` provider."""

from collections.abc import Mapping, Sequence

from pydantic import Field as ModelField

from ...contract.answers import Answer, Field, Fields, Request, encoded
from ...contract.json_values import NullField
from ...contract.provider import Provider
from ...model import Entry
from ...problems import Report
from ...text.models import Filled, Model
from .address import address_at, parse_address
from .backends import TfState
from .state import Absent, as_text, cautions, load_state


class TerraformStateConfig(Model):
    source: Filled = ModelField(description="A name from spec.tfstates.")


class TerraformState(Provider[TfState]):
    """Its block only names a state, and it is given that state's declaration as its config."""

    Config = TerraformStateConfig

    def check_entry(self, entry: Entry, report: Report) -> None:
        if entry.all or entry.whole:
            message = f'"{"all" if entry.all else "whole"}" cannot be used with Terraform state'
            report.error(entry.at, message, "name each address under items")
        for key in entry.items:
            with report.collecting():
                address_at(key.at, key)

    def fetch(self, requests: Sequence[Request]) -> Mapping[Request, Answer]:
        state = load_state(self.config, self.run)
        values: dict[str, Field] = {}
        hints, warnings = {}, {}
        for key in {key for request in requests for key in request.keys}:
            try:
                node = state.find(address := parse_address(key))
                warnings[key] = cautions(address, node)
                values[key] = NullField() if node is None else encoded(as_text(node))
            except Absent as absent:
                hints[key] = str(absent)
        return dict.fromkeys(requests, Fields(state.origin, values, hints=hints, warnings=warnings))
