"""What a source supplies to the conformance suite."""

import json
from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType

import pytest


class SetUp:
    """A test reads these attributes after `store`, which may set them."""

    type: str
    """The name of the entry point."""
    settings: Mapping[str, object] = MappingProxyType({})
    """The provider's block in tazuna.yaml."""
    uri = ""
    """Selects the stored item."""
    all: bool | Mapping[str, object] = True
    """How an entry writes `all` to get every field of the item. False if `check` refuses it."""
    stores_empty = True
    """False if the source refuses to store an empty value, so that `store` raises."""
    infallible = False
    """True for a source inside the process, which has no item to lose and is never down or slow."""
    folder: Path
    """That of tazuna.yaml: a new one for each test."""

    @pytest.fixture(autouse=True)
    def _new_folder(self, tmp_path: Path) -> None:
        self.folder = tmp_path

    def store(self, values: dict[str, str]) -> None:
        """Put one item with these fields into the source."""
        raise NotImplementedError

    def store_binary(self, data: bytes) -> str | None:
        """Put an item with one binary field there, and give its name. None if there are none."""
        return None

    def key(self, name: str) -> str:
        """What `items` calls a stored field."""
        return name

    def whole(self, values: dict[str, str]) -> bytes | None:
        """What `whole` gives for the item that has these fields. None if `check` refuses it."""
        return json.dumps(
            values, ensure_ascii=False, sort_keys=True, separators=(",", ":")
        ).encode()

    def lose_item(self) -> None:
        """Make `uri` select nothing, in a source that works."""
        self.uri += "-gone"

    def break_down(self) -> None:
        """Make the source fail, with CANARY in what it says."""
        raise NotImplementedError

    def stall(self) -> None:
        """Make the source take seconds to answer, or never do so."""
        raise NotImplementedError

    def reads(self) -> int:
        """How often the provider has read the item."""
        raise NotImplementedError
