"""One manifest's values as Pulumi Inputs and Outputs."""

import hmac
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, TypeVar

import pulumi

from ..problems import listing, quote
from ..resolve.resolved import Resolved
from ..values import UNKNOWN
from . import sdk
from .late import LateValues, Promise, has_promises
from .mappings import LazyOutputs
from .mode import Mode

T = TypeVar("T")


class Contents:
    def __init__(self, early: Resolved, late: LateValues, mode: Mode) -> None:
        """`early` is what could be resolved before any Output."""
        self.definition = early.definition
        self.early = early
        self._mode = mode
        self._late_values = late
        self._late = late.output(early.waiting) if early.waiting else None

    async def settled(self) -> Resolved:
        return self.early if self._late is None else (await sdk.settle(self._late)).result

    async def foreseen(self) -> Resolved:
        """Like `settled`, for the checks, which generated values have to wait for."""
        waiting = self.early.waiting
        if waiting and has_promises(waiting):
            return await self._late_values.foresee(waiting)
        return await self.settled()

    @property
    def foreseen_at_once(self) -> bool:
        awaited = self.early.waiting.awaited if self.early.waiting else ()
        return all(isinstance(each, Promise) for each in awaited)

    def derive(self, function: Callable[[Resolved], T]) -> pulumi.Input[T]:
        """The result of `function` once all values are known. It is not marked as a secret."""
        return self._when_settled(
            lambda result: function(result) if result.known else sdk.unknown()
        )

    def data(self, secret: str) -> Any:
        """A Secret's `data`, which the Secret marks as secret. None if empty, as on the server."""
        # Of what comes late, only a template's hashes can differ between one manifest's Secrets.
        may_differ = self.definition.templates or self.early.others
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
            own = result.of(secret).data()
            data = {key: sdk.unknown() if text is UNKNOWN else text for key, text in own.items()}
            return sdk.in_one_piece(data) or None

        return self._when_settled(of)

    def texts(self) -> pulumi.Input[dict[str, str]]:
        return self.derive(Resolved.texts)

    def values(self) -> Mapping[str, pulumi.Output[str]]:
        name, early = quote(self.definition.name), self.early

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

    def _when_settled(self, function: Callable[[Resolved], pulumi.Input[T]]) -> pulumi.Input[T]:
        if self._late is None:
            return function(self.early)
        return self._late.apply(lambda sealed: function(sealed.result))


def explain_unknown_keys(contents: Sequence[Contents], component: pulumi.Resource) -> None:
    """Log one line for the Secrets whose preview cannot help looking like a deletion."""

    async def explain() -> None:
        results = [await each.settled() for each in contents]
        if secrets := [t.id for r in results if not r.complete for t in r.definition.targets]:
            pulumi.log.info(
                f"the keys of {listing(secrets)} are not known yet; where this preview shows all "
                "keys as removed, `pulumi up` keeps every one that the sources still have",
                component,
            )

    # The program waits for an Output, but not for a task.
    pulumi.Output.all(explain())


def revision(key: str, secret: str, data: Mapping[str, str]) -> str:
    """A keyed digest of a Secret's data. Part of the stored format: a change restarts workloads."""
    lines = [secret, *(f"{name}={value}" for name, value in sorted(data.items()))]
    return hmac.new(key.encode(), "\n".join(lines).encode(), "sha256").hexdigest()[:32]
