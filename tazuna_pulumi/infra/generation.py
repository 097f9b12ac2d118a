"""A component's generated values, from their declarations to their resources.

Nothing is made or rotated before the run is accepted, yet under `adopt` acceptance depends on the
values. So the checks judge a forecast, from the state or the live Secrets, and the resources then
store just that.
"""

import asyncio
import base64
from collections.abc import Awaitable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any
from urllib.parse import quote as escape

import pulumi

from ..cluster.compare import Object
from ..cluster.facts import Decision, Use
from ..cluster.kubeconfig import Connection
from ..cluster.survey import read_secrets
from ..model import Declaration
from ..problems import NOWHERE, ProblemError, error, listing, quote
from ..providers.generated import PREVIOUS, TYPE, GeneratedConfig, Kept, Recipe
from ..resolve.resolved import Resolved
from ..text.tree import Tainted
from ..text.variables import not_public
from ..values import UNKNOWN
from . import sdk
from .generated_value import GeneratedValue
from .late import Promise
from .mode import Mode
from .names import Names
from .state import History


class _Value(Promise):
    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        self.recipe = recipe
        self.rotation = recipe.rotation.reveal()
        self.use: Use = "unused"
        self.start: Kept | None = None
        """What its resource keeps, unless that has something already."""

    @cached_property
    def fresh(self) -> Kept:
        value = base64.b64encode(self.recipe.make()).decode()
        return Kept(value=value, previous=None, settings=self.recipe.settings())


class Generation:
    """A value is named "<provider>/<value>", which is part of its resource's URN."""

    def __init__(self, providers: Sequence[Declaration], mode: Mode, *, hold_unused: bool) -> None:
        """Under `hold_unused`, only what this run uses is rotated. Raises ProblemError."""
        self._mode = mode
        self._hold_unused = hold_unused
        self._values: dict[str, _Value] = {}
        for provider, _, config, _ in providers:
            if isinstance(config, GeneratedConfig):
                if isinstance(provider, Tainted):
                    raise ProblemError(not_public(provider))
                for name, recipe in config.values.items():
                    self._values[_id(provider, name)] = _Value(recipe)

    def promise(self, provider: str, name: str) -> Promise:
        value = self._values[_id(provider, name)]
        value.use = "used"
        return value

    def uses(self) -> dict[str, Use]:
        return {name: value.use for name, value in self._values.items()}

    async def foresee(
        self,
        history: History,
        results: Sequence[Resolved],
        adopting: Connection | None,
        *,
        upsert: bool,
    ) -> None:
        """Sets each value's forecast. `adopting` leads to the live Secrets. Raises ProblemError.

        Under `upsert` the checks need every value, so they get the likeliest, for `confirm`.
        """
        new = {name for name in self._values if name not in history.generated}
        live: Mapping[str, str] | None = {}
        if adopting and (places := list(_places(results, new))):
            try:
                found = await asyncio.to_thread(read_secrets, adopting, [s for _, s, _ in places])
            except ProblemError:
                if not self._mode.preview:
                    raise
                live = None
            else:
                live = _agreed(places, found)
        for name, value in self._values.items():
            rotation, kept = history.generated.get(name, (None, None))
            if kept is None:
                kept = value.fresh.copy()
                if live and name in live:
                    kept["value"] = live[name]
                kept["previous"] = (live or {}).get(name + PREVIOUS)
            elif self._hold_unused and value.use == "unused":
                value.rotation = rotation
            elif rotation != value.rotation:
                kept = {**value.fresh, "previous": kept["value"]}
            value.start = kept
            # An alias may give it a value that the state has under another name.
            unsure = name in new and (live is None or (history.foreign and not upsert))
            value.forecast = UNKNOWN if unsure else kept

    def register(
        self, names: Names, decision: Awaitable[Decision], opts: pulumi.ResourceOptions
    ) -> pulumi.Output[list[GeneratedValue]] | None:
        """The resources, if any value is declared. `decision` may be awaited many times."""

        async def start(value: _Value) -> Any:
            await decision
            if self._mode.preview:
                return sdk.unknown()
            return {"kept": value.start, "fresh": value.fresh}

        def resource(name: str, value: _Value) -> GeneratedValue:
            child, own = names.child(opts, name)
            made = GeneratedValue(child, value.rotation, start(value), own)
            value.keep(made.kept.apply(lambda kept: self._mode.kept(kept, value.start)))
            return made

        async def with_the_unused() -> list[GeneratedValue]:
            rest = sorted(set((await decision).generated).difference(used))
            return [*used.values(), *(resource(name, self._values[name]) for name in rest)]

        used = {name: resource(name, v) for name, v in self._values.items() if v.use != "unused"}
        return pulumi.Output.from_input(with_the_unused()) if self._values else None

    def abandon(self) -> None:
        """After an error, so that nothing waits for a value that will not be made."""
        for value in self._values.values():
            value.keep(sdk.unknown())

    async def confirm(self) -> None:
        """Waits until the state has each forecast, before any of it is written to a cluster."""
        for name, value in self._values.items():
            if value.use == "unused":
                continue
            kept = await sdk.settle(value)
            if kept is UNKNOWN or _both(kept) != _both(value.start):
                message = f"the state has another generated value {quote(name)} than was examined"
                hint = (
                    'an alias hid it; write that as Alias(name="old"), or alias the component back'
                )
                raise error(NOWHERE, message, hint)


def _id(provider: str, name: str) -> str:
    return f"{escape(provider, safe='')}/{name}"


def _both(kept: Any) -> tuple[str, str | None]:
    return kept["value"], kept.get("previous")


def _places(results: Sequence[Resolved], new: set[str]) -> Iterator[tuple[str, str, str]]:
    """Each field of a new value that maps straight to a key, with that Secret and key."""
    for result in results:
        for key, (entry, field) in result.waiting.taken.items() if result.waiting else ():
            if entry.provider and entry.provider.type == TYPE:
                name = _id(entry.provider.name, field)
                if name.removesuffix(PREVIOUS) in new:
                    yield from ((name, target.id, key) for target in result.definition.targets)


def _agreed(
    places: Sequence[tuple[str, str, str]], live: Mapping[str, Object | None]
) -> dict[str, str]:
    holders: dict[str, dict[str, str]] = {}
    for name, secret, key in places:
        if key in (data := (live[secret] or {}).get("data", {})):
            holders.setdefault(name, {}).setdefault(data[key], secret)
    for name, secrets in holders.items():
        if len(secrets) > 1:
            message = (
                f"the generated value {quote(name)} cannot start as its live one: "
                f"it differs in {listing(secrets.values())}"
            )
            raise error(NOWHERE, message, "make them agree, or declare a value for each")
    return {name: next(iter(secrets)) for name, secrets in holders.items()}
