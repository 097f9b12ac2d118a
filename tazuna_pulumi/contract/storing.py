"""How a source takes in live Secrets, for `import secrets`. No item that exists is changed."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

from ..files.text.new_files import write_new

__all__ = ["Destination", "ImportedSecret", "write_new"]


@dataclass(frozen=True)
class ImportedSecret:
    """A live Secret that is to become one item of a source."""

    namespace: str
    name: str
    texts: Mapping[str, str] = field(repr=False)
    """The text to store for each key. A binary value is already in base64."""

    @property
    def id(self) -> str:
        return f"{self.namespace}/{self.name}"


class Destination(ABC):
    """The place in a source that `--to` names. Its methods raise Failure.

    It is made from what follows "://" and the run, and reads nothing at that time.
    """

    holds_empty_values: ClassVar[bool] = True

    def files(self) -> list[Path]:
        """Return the local files that the items are stored in."""
        return []

    def block(self, folder: Path) -> dict[str, str]:
        """Return the block of the provider that reads the items, for a tazuna.yaml in `folder`."""
        return {}

    @abstractmethod
    def entry(self, secret: ImportedSecret) -> dict[str, object]:
        """Return the entry of `secrets` that selects the Secret's item, without its `items`."""

    def field_name(self, secret: ImportedSecret, key: str) -> str:
        """Return the name under which `items` finds a key of the Secret."""
        return key

    @abstractmethod
    def describe(self, secret: ImportedSecret) -> str:
        """Name the Secret's item in the user's words."""

    @abstractmethod
    def examine(self, secrets: Sequence[ImportedSecret]) -> dict[str, Mapping[str, object]]:
        """Return the fields of each item that exists, by its Secret's id.

        Raises if the other items cannot be created.
        """

    @abstractmethod
    def create(self, secrets: Sequence[ImportedSecret], created: Callable[[], None]) -> None:
        """Create the items that `examine` did not find, and call `created` after each."""
