"""The versions of a source's items, and what tazuna.lock says about them."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import NamedTuple, TypeAlias

from .problems import NOWHERE, Location, unquoted


class Version(NamedTuple):
    """One version of an item. It goes into Git, so no part of it may be derived from a value."""

    id: str
    """What the source calls it, such as "3"."""
    created: datetime
    """When it was made, with a time zone. It tells a secret that was made anew from the old one."""

    def __str__(self) -> str:
        return f"{unquoted(self.id)} ({self.created.astimezone(UTC):%Y-%m-%d %H:%M} UTC)"


class ItemKey(NamedTuple):
    """What a line of the lock is about."""

    environment: str
    provider: str
    item: str


class Locked(NamedTuple):
    """What a line of the lock says."""

    version: Version
    held_from: Version | None = None
    """After a rollback, the source's newest version then; `version` if that could not be read."""
    at: Location = NOWHERE


Lock: TypeAlias = Mapping[ItemKey, Locked]
