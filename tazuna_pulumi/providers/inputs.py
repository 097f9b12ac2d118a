"""The `pulumi` provider: values that the Pulumi program passes in. It needs no Pulumi itself."""

from collections.abc import Hashable, Mapping, Sequence

from ..contract.json_values import json_value
from ..contract.provider import Answer, Cause, Failure, Field, Fields, Provider, Request
from ..problems import listing, quote
from ..text.models import Model
from ..values import UNKNOWN, Value

_EXACT_INTEGERS = 2**53


class InputsConfig(Model):
    pass


class PulumiInputs(Provider[InputsConfig]):
    Config = InputsConfig
    local = True

    def identity(self) -> Hashable:
        return type(self), self.name

    def fetch(self, requests: Sequence[Request]) -> Mapping[Request, Answer]:
        return self.answer(requests, self.run.inputs)

    def answer(self, requests: Sequence[Request], inputs: object) -> dict[Request, Answer]:
        """`inputs` maps provider names to keys to values. Any level of it may be UNKNOWN."""
        found = self._read(inputs)
        return {request: found or Fields.unknown(request) for request in requests}

    def _read(self, inputs: object) -> Answer | None:
        origin = f"inputs[{quote(self.name)}]"
        if inputs is None:
            message = f"the provider {quote(self.name)} has type pulumi, and needs a Pulumi run"
            hint = "its values come from the program's inputs: use `pulumi preview`, or other tags"
            return Failure(Cause.UNAVAILABLE, message, hint)
        own = inputs.get(self.name) if isinstance(inputs, Mapping) else inputs
        if own is UNKNOWN:
            return None
        if own is None:
            given = listing(inputs if isinstance(inputs, Mapping) else ())
            hint = f'pass it in "inputs", the argument or the stack config; given: {given}'
            return Failure(Cause.NOT_FOUND, f"{origin} is not set", hint)
        if not isinstance(own, Mapping):
            return Failure(Cause.UNREADABLE, f"{origin} must be a mapping from keys to values")
        return Fields(origin, {k: _field(value) for k, value in own.items() if value is not None})


def _field(value: object) -> Field:
    if value is UNKNOWN:
        return UNKNOWN
    if isinstance(value, bytes):
        return Value(value)
    try:
        return json_value(_with_integers(value))
    except (TypeError, ValueError):
        hint = "pass text or bytes"
        return Failure(Cause.UNREADABLE, "has no exact form as text", hint)


def _with_integers(value: object) -> object:
    """Pulumi carries every number as a float, so a port arrives as 5432.0."""
    if isinstance(value, Mapping):
        return {key: _with_integers(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_with_integers(item) for item in value]
    if not isinstance(value, float):
        return value
    if not abs(value) < _EXACT_INTEGERS:
        raise ValueError
    return int(value) if value.is_integer() else value
