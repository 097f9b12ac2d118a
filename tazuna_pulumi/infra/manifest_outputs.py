"""One manifest's values as Pulumi Inputs and Outputs."""

import asyncio
import hmac
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, TypeVar

import pulumi

from ..core.problems import quote
from ..core.values import UNKNOWN
from ..resolve.resolved import Resolved
from . import sdk
from .contents import Contents
from .late import Sealed
from .mappings import LazyOutputs
from .mode import Mode

T = TypeVar("T")


class ManifestOutputs:
    """Nothing comes out of here before the checks have released the values."""

    def __init__(self, contents: Contents, released: "asyncio.Future[Sealed]", mode: Mode) -> None:
        self.definition = contents.definition
        self._contents = contents
        self._mode = mode
        self._released = sdk.depending_on([contents.late] if contents.late else [], released)

    def derive(self, function: Callable[[Resolved], T]) -> pulumi.Output[T]:
        """The result of `function` once all values are known. It is not marked as a secret."""
        return self._when_released(
            lambda result: function(result) if result.known else sdk.unknown()
        )

    def keys(self) -> pulumi.Input[list[str]]:
        early = self._contents.early
        return list(early.values) if early.known else self.derive(lambda got: list(got.values))

    def data(self, secret: str) -> Any:
        """A Secret's `data`, which the Secret marks as secret. None if empty, as on the server."""
        early = self._contents.early
        if early.complete and not early.values:
            return None
        # Of what comes late, only a template's hashes can differ between one manifest's Secrets.
        may_differ = self.definition.templates or early.others
        return self._data(secret) if may_differ else self._shared_data

    @cached_property
    def _shared_data(self) -> Any:
        return self._data("")

    def _data(self, secret: str) -> Any:
        def of(result: Resolved) -> Any:
            # The plugin shows unknown data as the removal of every key, so a preview names the
            # keys wherever it can. An update must never write a part.
            if not (result.known or (result.complete and self._mode.preview)):
                return sdk.unknown()
            return sdk.in_one_piece(result.of(secret).data()) or None

        return self._when_released(of)

    def texts(self) -> pulumi.Input[dict[str, str]]:
        return self.derive(Resolved.texts)

    def values(self) -> Mapping[str, pulumi.Output[str]]:
        name, early = quote(self.definition.name), self._contents.early

        def one(key: str) -> pulumi.Output[str]:
            def pick(result: Resolved) -> str:
                value = result.values.get(key, UNKNOWN)
                if value is UNKNOWN or (text := value.text()) is None:
                    raise pulumi.RunError(f"the manifest {name} has no text value for {quote(key)}")
                return text

            return pulumi.Output.secret(self.derive(pick))

        return LazyOutputs(
            early.texts() if early.known else early.values,
            one,
            f"a key with a UTF-8 value in the manifest {name}",
            any_key=not early.complete,
            together=lambda: pulumi.Output.secret(self.texts()),
        )

    def _when_released(self, function: Callable[[Resolved], pulumi.Input[T]]) -> pulumi.Output[T]:
        return self._released.apply(lambda sealed: function(sealed.result))


def revision(key: str, secret: str, data: Mapping[str, str]) -> str:
    """A keyed digest of a Secret's data. Part of the stored format: a change restarts workloads."""
    lines = [secret, *(f"{name}={value}" for name, value in sorted(data.items()))]
    return hmac.new(key.encode(), "\n".join(lines).encode(), "sha256").hexdigest()[:32]
