"""What one manifest comes to: its values and its desired Secrets, as far as they are known."""

import base64
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime
from types import MappingProxyType
from typing import NamedTuple

from ..core.desired import DesiredSecret, Serials
from ..core.plan import Definition, Entry
from ..core.problems import Location
from ..core.values import UNKNOWN, Unknown, Value

Values = Mapping[str, Value | Unknown]


class ItemExpiry(NamedTuple):
    """The end that a source states for something that was read from it."""

    ends_at: datetime | None
    """None if the source would not tell."""
    provider: str
    item: str


class Waiting(NamedTuple):
    """The answers of a definition that come later."""

    awaited: Sequence[object]
    finish: Callable[[Sequence[object]], "Resolved"]
    """Takes the results of `awaited` in order, and checks the data again, into the run's report."""
    taken: Mapping[str, tuple[Entry, str]]
    """For each key that holds a field unchanged, the entry and that field's name."""


class Resolved(NamedTuple):
    definition: Definition
    values: Values
    """The values by key, sorted. Where its Secrets differ, these are the first one's by name."""
    complete: bool
    """False when there may be more keys."""
    waiting: Waiting | None = None
    others: Mapping[str, Values] = MappingProxyType({})
    """The values of the other Secrets, by id, if they differ: each has its own salts."""
    read: Mapping[str, Location] = MappingProxyType({})
    """The UIDs of the Kubernetes Secrets that it was read from, and the entries that name them."""
    unnamed: frozenset[str] = frozenset()
    """The keys whose names the source chose, through `all`."""
    resolve_again: Callable[[Definition], "Resolved"] | None = None
    """Resolves the same answers for other targets. Only a definition with a selector has it."""
    expiries: frozenset[ItemExpiry] = frozenset()
    """Some sources state theirs only under `Run.wants_expiries`."""

    @property
    def known(self) -> bool:
        """Tell whether every key and every value is known."""
        return self.complete and UNKNOWN not in self.values.values()

    def data_of(self, secret: str = "") -> dict[str, str | Unknown]:
        """Encode the values of one of the manifest's Secrets, by default the first, in base64."""
        values = self.others.get(secret, self.values)
        data: dict[str, str | Unknown] = dict.fromkeys(values, UNKNOWN)
        # Keys that are still to come may replace the values that are here.
        if self.complete:
            for key, value in values.items():
                if value is not UNKNOWN:
                    data[key] = base64.b64encode(value.reveal()).decode()
        return data

    def desired_secrets(self, serials: Serials = MappingProxyType({})) -> Iterator[DesiredSecret]:
        """Yield the manifest's Secrets. Those with equal values share one copy of them."""
        shared = self.data_of()
        for target in self.definition.targets:
            data = self.data_of(target.id) if target.id in self.others else shared
            yield DesiredSecret(target, data, self.complete, serials)

    def named_keys(self) -> list[str] | None:
        """List the keys that the files name, present or not. None if no entry has `all`."""
        if not (selections := [entry.all for entry in self.definition.entries if entry.all]):
            return None
        written = [item.map_to for item in self.definition.field_mappings()]
        written += [key for each in selections for key in each.hide]
        return sorted({*map(str, written), *self.values.keys() - self.unnamed})

    def texts(self) -> dict[str, str]:
        """Return the known values that are UTF-8."""
        texts = {key: value.text() for key, value in self.values.items() if value is not UNKNOWN}
        return {key: text for key, text in texts.items() if text is not None}
