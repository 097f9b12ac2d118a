"""Why a call, an item or a field failed."""

from enum import Enum

from ..core.problems import NOWHERE, Location


class Cause(Enum):
    INVALID = "invalid"
    """The request or a setting can never work."""
    NOT_FOUND = "not found"
    AMBIGUOUS = "ambiguous"
    NOT_SIGNED_IN = "not signed in"
    DENIED = "denied"
    RATE_LIMITED = "rate limited"
    UNAVAILABLE = "unavailable"
    UNREADABLE = "unreadable"
    """It is there, but gives no exact value."""


class Failure(Exception):
    """Why an item or a field cannot be had. Never holds a value or a source's own output.

    `hint` says how to fix it. `at` is for a place in the source's own file.
    """

    def __init__(self, cause: Cause, message: str, hint: str = "", at: Location = NOWHERE) -> None:
        super().__init__(message)
        self.cause = cause
        self.message = message
        self.hint = hint
        self.at = at
