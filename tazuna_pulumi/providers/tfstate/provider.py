"""The `tfstate` provider."""

from collections.abc import Mapping, Sequence

from pydantic import Field as ModelField

from ...contract import (
    Answer,
    Cause,
    Failure,
    Field,
    Fields,
    Model,
    Provider,
    Request,
    Starter,
    text_value,
)
from ...contract.config import Filled
from ...contract.json_values import NullField
from .address import parse_address, valid_address
from .backends import TfState
from .state import Absent, as_text, cautions, load_state


class TerraformStateConfig(Model):
    source: Filled = ModelField(description="A name from spec.tfstates.")


class TerraformState(Provider[TfState]):
    """Reads a state. Its block only names one, and its config is that state's declaration."""

    Config = TerraformStateConfig
    starter = Starter(
        block="{source: infra}",
        field="output.password",
        spec=(
            "tfstates:\n  - {name: infra, backend: {type: local, local: {path: terraform.tfstate}}}"
        ),
        first_step="In tazuna.yaml, name your Terraform state, and an address in it.",
    )

    def check(self, request: Request) -> None:
        if request.all or request.whole:
            message = f'"{"all" if request.all else "whole"}" cannot be used with Terraform state'
            raise Failure(Cause.INVALID, message, "name each address under items")

    def check_key(self, request: Request, key: str) -> None:
        valid_address(key)

    def fetch(self, requests: Sequence[Request]) -> Mapping[Request, Answer]:
        state = load_state(self.config, self.run)
        values: dict[str, Field] = {}
        hints, warnings = {}, {}
        for key in {key for request in requests for key in request.keys}:
            try:
                node = state.find(address := parse_address(key))
                warnings[key] = cautions(address, node)
                values[key] = NullField() if node is None else text_value(as_text(node))
            except Absent as absent:
                hints[key] = str(absent)
        return dict.fromkeys(requests, Fields(state.origin, values, hints=hints, warnings=warnings))
