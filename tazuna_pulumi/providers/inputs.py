"""The `pulumi` provider: values that the Pulumi program passes in. It needs no Pulumi itself."""

from collections.abc import Hashable, Mapping, Sequence
from inspect import isawaitable

from ..contract import (
    UNKNOWN,
    Answer,
    Cause,
    Failure,
    Field,
    Fields,
    Later,
    Model,
    Provider,
    Request,
    Starter,
    Value,
    quote,
)
from ..contract.json_values import json_value
from ..contract.problems import listing

_EXACT_INTEGERS = 2**53


class PulumiInputs(Provider[Model]):
    local = True
    starter = Starter(
        inputs='{"pulumi": {"password": pulumi.Config().require_secret("password")}}',
        commands=("pulumi config set --secret password",),
    )

    @property
    def _inputs(self) -> object:
        """The values by provider name and key, or None outside a Pulumi program."""
        return self.run.supplied.get("pulumi")

    @property
    def _origin(self) -> str:
        return f"inputs[{quote(self.name)}]"

    def identity(self) -> Hashable:
        return type(self), self.name

    def fetch(self, requests: Sequence[Request]) -> Mapping[Request, Answer]:
        if self._inputs is None:
            message = f"the provider {quote(self.name)} has type pulumi, and needs a Pulumi run"
            hint = "its values come from the program's inputs: use `pulumi preview`, or --manifest"
            raise Failure(Cause.UNAVAILABLE, message, hint)
        own = self._inputs if _is_pending(self._inputs) else self._own_inputs(self._inputs)
        if _is_pending(own):
            return {request: self._later(request, own) for request in requests}
        given = self._require_mapping(own)
        fields = self._fields({k: v if _is_scalar(v) else UNKNOWN for k, v in given.items()})
        return {
            request: self._later(request, given)
            if request.whole and UNKNOWN in fields.values.values()
            else self._key_by_key(request, given, _with_whole(fields, given, request))
            for request in requests
        }

    def _later(self, request: Request, pending: object) -> Later:
        """Wait for a mapping that is still to come: all the inputs, or those of this provider."""

        def then(arrived: Sequence[object]) -> Fields:
            (found,) = arrived
            if found is UNKNOWN:
                return Fields.unknown(request)
            own = self._own_inputs(found) if pending is self._inputs else found
            given = self._require_mapping(own)
            return _with_whole(self._fields(given), given, request)

        return Later(Fields.unknown(request), [pending], then)

    def _key_by_key(self, request: Request, given: Mapping[str, object], fields: Fields) -> Answer:
        # Only the keys that the request uses, so that others cannot hold its Secrets up.
        used = fields.values if request.all else request.keys
        waiting = [key for key in used if fields.values.get(key) is UNKNOWN]

        def then(arrived: Sequence[object]) -> Fields:
            kept = {key: field for key, field in fields.values.items() if key not in waiting}
            late = self._fields(dict(zip(waiting, arrived, strict=True)))
            return Fields(self._origin, {**kept, **late.values})

        return Later(fields, [given[key] for key in waiting], then) if waiting else fields

    def _own_inputs(self, inputs: object) -> object:
        if inputs is not None and not isinstance(inputs, Mapping):
            message = '"inputs" must be a mapping from provider names to their keys'
            raise Failure(Cause.UNREADABLE, message)
        if (own := (inputs or {}).get(self.name)) is None:
            raise self._not_set(listing(inputs or ()))
        return own

    def _require_mapping(self, own: object) -> Mapping[str, object]:
        if own is None:
            raise self._not_set("None")
        if not isinstance(own, Mapping):
            raise Failure(Cause.UNREADABLE, f"{self._origin} must be a mapping from keys to values")
        return own

    def _not_set(self, given: str) -> Failure:
        hint = f'pass it in "inputs", the argument or the stack config; given: {given}'
        return Failure(Cause.NOT_FOUND, f"{self._origin} is not set", hint)

    def _fields(self, own: Mapping[str, object]) -> Fields:
        return Fields(self._origin, {k: _field(v) for k, v in own.items() if v is not None})


def _with_whole(fields: Fields, given: Mapping[str, object], request: Request) -> Fields:
    return fields._replace(whole=_field(given, sort=True)) if request.whole else fields


def _is_scalar(value: object) -> bool:
    return value is None or isinstance(value, str | bytes | int | float)


def _is_pending(value: object) -> bool:
    """Tell whether what should be a mapping may be an Output or an awaitable of one."""
    return isawaitable(value) or not (isinstance(value, Mapping) or _is_scalar(value))


def _field(value: object, *, sort: bool = False) -> Field:
    if value is UNKNOWN:
        return UNKNOWN
    if isinstance(value, bytes):
        return Value(value)
    try:
        return json_value(_with_integers(value), sort=sort)
    except (TypeError, ValueError):
        return Failure(Cause.UNREADABLE, "has no exact form as text", "pass text or bytes")


def _with_integers(value: object) -> object:
    """Restore whole numbers: Pulumi carries every number as a float, so a port is 5432.0."""
    if isinstance(value, Mapping):
        return {key: _with_integers(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_with_integers(item) for item in value]
    if not isinstance(value, float):
        return value
    if not abs(value) < _EXACT_INTEGERS:
        raise ValueError
    return int(value) if value.is_integer() else value
