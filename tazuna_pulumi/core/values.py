"""Secret bytes, and the mark for what is not known yet."""

from enum import Enum
from typing import Final


class Value:
    """Secret bytes. Printing one shows nothing."""

    __slots__ = ("_data",)

    def __init__(self, data: bytes) -> None:
        self._data = data

    def __repr__(self) -> str:
        return "Value(<hidden>)"

    def __bool__(self) -> bool:
        return bool(self._data)

    def reveal(self) -> bytes:
        return self._data

    def text(self) -> str | None:
        """Decode the value. Returns None if it is not UTF-8."""
        try:
            return self._data.decode()
        except UnicodeDecodeError:
            return None


class Unknown(Enum):
    UNKNOWN = "unknown"


UNKNOWN: Final = Unknown.UNKNOWN
"""Stands for a value that is not read in this run, or not yet."""
