"""What a definition comes to: the data of its Secrets, as far as it is known."""

import base64
from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from ..core.plan import Definition, Entry
from ..core.problems import Location
from ..core.values import UNKNOWN, Unknown, Value


class Waiting(NamedTuple):
    """The answers of a definition that come later."""

    awaited: Sequence[object]
    finish: Callable[[Sequence[object]], "Resolved"]
    """Takes the results of `awaited` in order, and checks the data again, into the run's report."""
    taken: Mapping[str, tuple[Entry, str]]
    """For each key that holds a field unchanged, the entry and that field's name."""


class Resolved(NamedTuple):
    definition: Definition
    values: Mapping[str, Value | Unknown]
    """By key, sorted. Where its Secrets differ, these are the first one's by name."""
    complete: bool
    """False when there may be more keys."""
    waiting: Waiting | None = None
    others: Mapping[str, Mapping[str, Value | Unknown]] = MappingProxyType({})
    """The values of the other Secrets, by id, if they differ: each has its own salts."""
    read: Mapping[str, Location] = MappingProxyType({})
    """The UIDs of the Kubernetes Secrets that it was read from, and the entries that name them."""
    unnamed: frozenset[str] = frozenset()
    """The keys whose names the source chose, through `all`."""

    def of(self, secret: str) -> "Resolved":
        return self._replace(values=self.others[secret]) if secret in self.others else self

    @property
    def known(self) -> bool:
        """Whether every key and every value is."""
        return self.complete and UNKNOWN not in self.values.values()

    def named_keys(self) -> list[str] | None:
        """List the keys that the files name, present or not. None if no entry has `all`."""
        if not (selections := [entry.all for entry in self.definition.entries if entry.all]):
            return None
        written = [item.key for item in self.definition.items()]
        written += [key for each in selections for key in each.hidden]
        return sorted({*map(str, written), *self.values.keys() - self.unnamed})

    def base64(self) -> dict[str, str]:
        """The known values, as a Secret's `data` holds them."""
        return {
            key: base64.b64encode(value.reveal()).decode()
            for key, value in self.values.items()
            if value is not UNKNOWN
        }

    def data(self) -> dict[str, str | Unknown]:
        """Like `base64`, with UNKNOWN for the other keys."""
        # Keys that are still to come may replace the values that are here.
        return {**dict.fromkeys(self.values, UNKNOWN), **(self.base64() if self.complete else {})}

    def texts(self) -> dict[str, str]:
        """The known values that are UTF-8."""
        texts = {key: value.text() for key, value in self.values.items() if value is not UNKNOWN}
        return {key: text for key, text in texts.items() if text is not None}
