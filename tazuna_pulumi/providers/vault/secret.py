"""One secret as Vault has served it."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, NamedTuple

from ...contract import Version

Document = Mapping[str, Any]


class Secret(NamedTuple):
    origin: str
    """What messages call the secret."""
    data: Document
    version: Version | None
    """None in KV 1."""
    expiry: datetime | None
    """When Vault will delete this version, under "delete_version_after"."""

    def __repr__(self) -> str:
        return f"Secret({self.origin!r})"
