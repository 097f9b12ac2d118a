"""One manifest's values as secret Outputs."""

import hmac
from collections.abc import Callable, Mapping
from functools import cached_property
from types import MappingProxyType
from typing import Any, TypeVar

import pulumi

from ..problems import Report, quote
from ..providers.inputs import PulumiInputs
from ..resolve.assemble import Resolved
from ..resolve.resolution import Resolution
from ..values import UNKNOWN
from .runtime import LazyOutputs, as_run_error, log, settle, unknown

T = TypeVar("T")


def without_outputs(inputs: Any, depth: int = 0) -> Any:
    """`inputs` with UNKNOWN for each part that has to be waited for."""
    if isinstance(inputs, Mapping) and depth < 2:
        return {key: without_outputs(value, depth + 1) for key, value in inputs.items()}
    return inputs if inputs is None or isinstance(inputs, str | bytes | int | float) else UNKNOWN


class Contents:
    def __init__(self, early: Resolved, resolution: Resolution, inputs: Any) -> None:
        """`early` is what could be resolved before any Output."""
        self.manifest = early.manifest
        self._early = early
        self._late: pulumi.Output[_Sealed] | None = None
        if early.values is None and (needed := self._needed(inputs)):

            def complete(arrived: dict[str, Any]) -> _Sealed:
                report = Report()
                result = resolution.with_inputs(self.manifest, arrived, report)
                log(report)
                with as_run_error():
                    report.raise_errors()
                return _Sealed(result)

            self._late = pulumi.Output.from_input(needed).apply(complete)

    def _needed(self, inputs: Any) -> dict[str, Any]:
        """Only the inputs that this manifest reads, so that others cannot make it unknown."""
        keys: dict[str, set[str] | None] = {}
        for _, request, provider in self.manifest.sources:
            if isinstance(provider, PulumiInputs):
                earlier = keys.get(provider.name, set())
                keys[provider.name] = (
                    None if request.all or earlier is None else {*earlier, *request.keys}
                )
        needed = {}
        own: Any
        for name, wanted in keys.items():
            if not isinstance(inputs, Mapping):
                own = pulumi.Output.from_input(inputs).apply(lambda whole, n=name: whole.get(n))  # type: ignore[misc]
            elif isinstance(own := inputs[name], Mapping):
                own = {key: value for key, value in own.items() if wanted is None or key in wanted}
            needed[str(name)] = own
        return needed

    def derive(self, function: Callable[[Resolved], T]) -> pulumi.Input[T]:
        """The result of `function` once all values are known. It is not marked as a secret."""

        def when_known(result: Resolved) -> pulumi.Input[T]:
            return unknown() if result.values is None else function(result)

        if self._late is None:
            return when_known(self._early)
        return pulumi.Output.unsecret(self._late.apply(lambda sealed: when_known(sealed.result)))

    async def settled(self) -> Resolved:
        sealed = UNKNOWN if self._late is None else await settle(self._late)
        return self._early if sealed is UNKNOWN else sealed.result

    @cached_property
    def data(self) -> Any:
        """A Secret's `data`, which the Secret marks as secret. None if empty, as on the server."""
        # Pulumi would make an Output of each item of a dict, and leaves other mappings alone.
        return self.derive(lambda result: MappingProxyType(result.base64()) or None)

    def texts(self) -> pulumi.Input[dict[str, str]]:
        def decode(result: Resolved) -> dict[str, str]:
            texts = {key: value.text() for key, value in (result.values or {}).items()}
            return {key: text for key, text in texts.items() if text is not None}

        return self.derive(decode)

    def values(self) -> Mapping[str, pulumi.Output[str]]:
        name, known = quote(self.manifest.name), self._early.values

        def one(key: str) -> pulumi.Output[str]:
            def pick(result: Resolved) -> str:
                value = (result.values or {}).get(key)
                if value is None or (text := value.text()) is None:
                    raise pulumi.RunError(f"the manifest {name} has no text value for {quote(key)}")
                return text

            return pulumi.Output.secret(self.derive(pick))

        keys = [k for k in self._early.keys if known is None or known[k].text() is not None]
        noun = f"a key with a UTF-8 value in the manifest {name}"
        return LazyOutputs(keys, one, noun, any_key=not self._early.all_keys_known)


class _Sealed:
    """Carries a result through an Output, which would take a tuple apart."""

    def __init__(self, result: Resolved) -> None:
        self.result = result


def revision(key: str, secret: str, result: Resolved) -> str:
    """A keyed digest of a Secret's data. Part of the stored format: a change restarts workloads."""
    lines = [secret, *(f"{name}={value}" for name, value in sorted(result.base64().items()))]
    return hmac.new(key.encode(), "\n".join(lines).encode(), "sha256").hexdigest()[:32]
