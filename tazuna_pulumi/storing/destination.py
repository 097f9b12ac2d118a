"""What a source must do to take in Secrets, and a Secret as the item that it becomes."""

import base64
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import ClassVar, NamedTuple

from ..core.values import Value

# Tools and editors are apt to lose these.
_CONTROL = re.compile(r"[\0-\x08\x0b\x0c\x0e-\x1f\x7f]")


class Item(NamedTuple):
    namespace: str
    name: str
    texts: Mapping[str, str]
    """By the Secret's keys."""
    encoded: frozenset[str]
    """The keys whose text is the base64 of their value."""

    @classmethod
    def of(cls, namespace: str, name: str, data: Mapping[str, Value]) -> "Item":
        texts, encoded = {}, set()
        for key, value in sorted(data.items()):
            if (text := value.text()) is None or _CONTROL.search(text):
                text = base64.b64encode(value.reveal()).decode()
                encoded.add(key)
            texts[key] = text
        return cls(namespace, name, texts, frozenset(encoded))

    @property
    def secret(self) -> str:
        return f"{self.namespace}/{self.name}"

    def __repr__(self) -> str:
        return f"Item({self.secret!r})"


Stored = Mapping[str, object]
"""An item's fields by name, as the source has them."""


class Destination(ABC):
    """Its methods raise Failure."""

    type: ClassVar[str]
    """That of the provider that reads it."""
    holds_empty_values: ClassVar[bool] = True

    def files(self) -> list[Path]:
        """Those that it is made of."""
        return []

    def block(self) -> dict[str, str]:
        """The provider's."""
        return {}

    @abstractmethod
    def entry(self, item: Item) -> dict[str, object]:
        """Of `secrets`, without its `items`."""

    def field(self, item: Item, key: str) -> str:
        """The name under which `items` finds that key."""
        return key

    @abstractmethod
    def describe(self, item: Item) -> str:
        """Its place, in the user's words."""

    @abstractmethod
    def examine(self, items: Sequence[Item]) -> dict[str, Stored]:
        """What is there already, by Secret. Raises if the others cannot be created."""

    @abstractmethod
    def create(self, items: Sequence[Item], created: Callable[[], None]) -> None:
        """Those that `examine` did not find. Calls `created` after each."""
