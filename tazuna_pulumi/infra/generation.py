"""Takes a component's generated values from their declarations to their resources.

Nothing is made or rotated before the run is accepted, yet under `adopt` acceptance depends on the
values. So the checks judge a forecast, from the state or the live Secrets, and the resources then
store just that.
"""

import asyncio
import base64
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import quote as escape

import pulumi

from ..core.arguments import Arguments
from ..core.desired import Object, Serials
from ..core.plan import Declaration
from ..core.problems import NOWHERE, Location, ProblemError, error, listing, quote
from ..core.tree import Tainted
from ..core.values import UNKNOWN
from ..files.text.variables import not_public
from ..kube.client import SecretsApi, read_secrets
from ..providers.generated import PREVIOUS, TYPE, GeneratedConfig, Kept, Recipe
from ..resolve.resolved import Resolved
from ..safety.compare import live_serials
from ..safety.facts import Decision, Rotation, Use
from . import sdk
from .gates import Gate
from .generated_value import GeneratedValue, restored, rotated, serial_of
from .manifest import Promise
from .mode import Mode
from .names import Names
from .state import History, StoredValue


class _Value(Promise):
    def __init__(self, name: str, declared_at: Location, recipe: Recipe) -> None:
        super().__init__()
        self.name = name
        self.declared_at = declared_at
        self.recipe = recipe
        self.rotation = recipe.rotation.reveal()
        self.use: Use = "unused"
        self.start: Kept | None = None
        """What its resource keeps, unless that has something already."""
        self.known_serial: int | None = None
        """That of the newest value which the stack has or adopts. None when that is not sure."""
        self.live_serial: int | None = None
        """Set when a newer value from the cluster is to take the place of the stored one."""
        self.facts: Rotation | None = None
        """What the rules judge, if the state has the value and this run may rotate it."""

    @cached_property
    def fresh(self) -> Kept:
        value = base64.b64encode(self.recipe.make()).decode()
        return Kept(value=value, previous=None, settings=self.recipe.settings(), serial=1)


class _LiveValue(NamedTuple):
    """A field of a generated value, as a key of a live Secret has it."""

    text: str
    serial: int


class Generation:
    """A component's generated values, each named "<provider>/<value>" as in its resource's URN."""

    def __init__(self, providers: Sequence[Declaration], mode: Mode, arguments: Arguments) -> None:
        self._mode = mode
        self._arguments = arguments
        self._values: dict[str, _Value] = {}
        for provider, _, config, _ in providers:
            if isinstance(config, GeneratedConfig):
                if isinstance(provider, Tainted):
                    raise ProblemError(not_public(provider))
                for name, recipe in config.values.items():
                    self._values[_id(provider, name)] = _Value(_id(provider, name), name.at, recipe)

    def promise(self, provider: str, name: str) -> Promise:
        value = self._values[_id(provider, name)]
        value.use = "used"
        return value

    def uses(self) -> dict[str, Use]:
        return {name: value.use for name, value in self._values.items()}

    def known_serials(self) -> dict[str, int]:
        values = self._values.values()
        return {each.name: each.known_serial for each in values if each.known_serial is not None}

    def rotations(self) -> dict[str, Rotation]:
        return {name: value.facts for name, value in self._values.items() if value.facts}

    async def forecast(
        self, history: History, results: Sequence[Resolved], adopting: SecretsApi | None
    ) -> None:
        """Set each value's forecast. `adopting` has the live Secrets. Raises ProblemError.

        Under `overwrites` the checks need every value, so they get the likeliest, for `confirm`.
        """
        overwrites = self._arguments.overwrites
        stored = {name: serial_of(each.kept) for name, each in history.generated.items()}
        live: Mapping[str, _LiveValue] | None = {}
        if adopting and (places := list(_places(results))):
            secrets = [secret for _, secret, _ in places]
            try:
                found = await asyncio.to_thread(read_secrets, adopting, secrets)
            except ProblemError:
                if not self._mode.preview:
                    raise
                live = None
            else:
                live = _newer(places, found, stored)
        for name, value in self._values.items():
            self._choose_start(value, history.generated.get(name), live or {})
            # An alias may give it a value that the state has under another name.
            hidden = name not in stored and history.may_inherit_values
            unsure = name not in stored and (live is None or (hidden and not overwrites))
            value.forecast = UNKNOWN if unsure else value.start
            if unsure or hidden:
                value.known_serial = None

    def _choose_start(
        self, value: _Value, stored: StoredValue | None, live: Mapping[str, _LiveValue]
    ) -> None:
        value.known_serial = serial_of(stored.kept) if stored else 0
        adopted, previous = live.get(value.name), live.get(value.name + PREVIOUS)
        if adopted or not stored:
            value.start = _first_or_adopted(value, stored, adopted, previous)
            if adopted:
                value.known_serial = adopted.serial
                value.live_serial = adopted.serial if stored else None
            return
        value.start = stored.kept
        if self._arguments.only and value.use == "unused":
            value.rotation = stored.rotation
            return
        value.facts = _describe(value, stored)
        if stored.rotation == value.rotation:
            return
        if not value.recipe.restore:
            value.start = rotated(stored.kept, stored.rotation, value.fresh)
        # The rules refuse a restore of any other rotation.
        elif value.facts["previous"] in (value.rotation, None):
            value.start = restored(stored.kept, stored.rotation, value.fresh)

    def declare(
        self, names: Names, accepted: Gate[Decision], opts: pulumi.ResourceOptions
    ) -> pulumi.Output[list[GeneratedValue]] | None:
        """Declare a resource for each value that the state is to hold, and return them."""

        def resource(value: _Value) -> GeneratedValue:
            name, options = names.child(opts, value.name)
            start = accepted.output(lambda _: self._start(value))
            live_serial = accepted.output(lambda _: value.live_serial)
            made = GeneratedValue(name, value.rotation, start, live_serial, options)
            value.open(made.kept.apply(lambda kept: self._mode.generated_value(kept, value.start)))
            return made

        def with_the_unused(decision: Decision) -> list[GeneratedValue]:
            # Only the decision tells which of the unused values the state holds already.
            unused = sorted(set(decision.generated).difference(used))
            return [*used.values(), *(resource(self._values[name]) for name in unused)]

        used = {name: resource(each) for name, each in self._values.items() if each.use == "used"}
        return accepted.output(with_the_unused) if self._values else None

    def _start(self, value: _Value) -> object:
        if self._mode.preview:
            return sdk.unknown()
        flags = {"restore": value.recipe.restore, "examined": value.facts is not None}
        return {"kept": value.start, "fresh": value.fresh, **flags}

    def abandon(self) -> None:
        """Make every value unknown after an error, so that nothing waits for one in vain."""
        for value in self._values.values():
            value.open(sdk.unknown())

    async def confirm(self) -> None:
        """Wait until the state has each forecast, before any of it is written to a cluster."""
        for name, value in self._values.items():
            if value.use == "unused":
                continue
            kept = await sdk.settle(value)
            if kept is UNKNOWN or _value_and_previous(kept) != _value_and_previous(value.start):
                message = f"the state has another generated value {quote(name)} than was examined"
                hint = "an alias hid it; give that only the old name, or alias the component back"
                raise error(NOWHERE, message, hint)


def _describe(value: _Value, stored: StoredValue) -> Rotation:
    recipe, kept = value.recipe, stored.kept
    return Rotation(
        at=str(recipe.rotation.at if recipe.rotation else value.declared_at),
        wanted=value.rotation,
        restore=recipe.restore,
        present=stored.rotation,
        previous=kept.get("previousRotation"),
        hasPrevious=kept.get("previous") is not None,
        hadBefore=value.rotation in kept.get("earlierRotations", ()),
        restored=bool(kept.get("restored")),
    )


def _first_or_adopted(
    value: _Value,
    stored: StoredValue | None,
    adopted: _LiveValue | None,
    previous: _LiveValue | None,
) -> Kept:
    """Start from the live fields, where there are any. `stored` is older than those."""
    start = value.fresh.copy()
    if adopted:
        start["value"], start["serial"] = adopted.text, max(adopted.serial, 1)
    if stored:
        successor = rotated(stored.kept, stored.rotation, start)
        start["earlierRotations"] = successor["earlierRotations"]
        follows = start["serial"] == successor["serial"] and start["value"] != stored.kept["value"]
        if follows and (not previous or previous.text == successor["previous"]):
            start = successor
            # The files are as old as the state, so the live value's own rotation is not known.
            if stored.rotation == value.rotation:
                del start["previousRotation"]
    if previous:
        start["previous"] = previous.text
    if value.recipe.restore and start["previous"] is not None:
        start["restored"] = True
    return start


def forecast_serials(result: Resolved) -> dict[str, int]:
    """Give the serial numbers that the generated values in a manifest are expected to have."""
    values = (each for each in _used_by(result) if each.forecast is not UNKNOWN)
    return {each.name: serial_of(each.forecast) for each in values}


async def stored_serials(result: Resolved) -> Serials:
    """Wait for the serial numbers that the state has for the generated values in a manifest."""
    found = {each.name: await sdk.settle(each) for each in _used_by(result)}
    if UNKNOWN in found.values():
        return UNKNOWN
    return {name: serial_of(kept) for name, kept in found.items()}


def _used_by(result: Resolved) -> list[_Value]:
    awaited = result.waiting.awaited if result.waiting else ()
    return [each for each in awaited if isinstance(each, _Value)]


def _id(provider: str, name: str) -> str:
    return f"{escape(provider, safe='')}/{name}"


def _value_and_previous(kept: Any) -> tuple[str, str | None]:
    return kept["value"], kept.get("previous")


def _places(results: Sequence[Resolved]) -> Iterator[tuple[str, str, str]]:
    """Yield each generated field that maps straight to a key, with that Secret and key."""
    for result in results:
        for key, (entry, field) in result.waiting.taken.items() if result.waiting else ():
            if entry.provider and entry.provider.type == TYPE:
                name = _id(entry.provider.name, field)
                yield from ((name, target.id, key) for target in result.definition.targets)


def _newer(
    places: Sequence[tuple[str, str, str]],
    live: Mapping[str, Object | None],
    stored: Mapping[str, int],
) -> dict[str, _LiveValue]:
    """Find the live fields of the values that the state lacks, or has in an older version."""
    holders: dict[str, dict[_LiveValue, str]] = {}
    for field, secret, key in places:
        name, found = field.removesuffix(PREVIOUS), live[secret]
        if found and key in found.get("data", {}):
            serial = live_serials(found, key).get(name, 0)
            if serial > stored.get(name, -1):
                value = _LiveValue(found["data"][key], serial)
                holders.setdefault(field, {}).setdefault(value, secret)
    newest = {}
    for field, secrets in holders.items():
        serial = max(value.serial for value in secrets)
        first, *others = (value for value in secrets if value.serial == serial)
        if others:
            message = (
                f"the generated value {quote(field)} cannot start as its live one: "
                f"it differs in {listing(secrets[value] for value in (first, *others))}"
            )
            raise error(NOWHERE, message, "make them agree, or declare a value for each")
        newest[field] = first
    return newest
