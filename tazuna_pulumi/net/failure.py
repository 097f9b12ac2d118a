"""Says why a call, an item or a field failed, and stops the calls that would fail likewise."""

from enum import Enum

from ..core.problems import NOWHERE, Location, Problem, ProblemError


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
    """The item exists, but gives no exact value."""


class Failure(ProblemError):
    """Why an item or a field cannot be had. Never holds a value or a source's own output.

    `hint` says how to fix it. `at` is for a place in the source's own file.
    """

    def __init__(self, cause: Cause, message: str, hint: str = "", at: Location = NOWHERE) -> None:
        super().__init__(Problem(at, message, hint))
        self.args = (message,)
        self.cause = cause
        self.message = message
        self.hint = hint
        self.at = at


class CircuitBreaker:
    """Stops the calls to a source after a failure that each of them would meet too.

    Make each call in `with breaker:`. Once a block has raised a Failure, every later block raises
    the same before it starts. Failures of the type `ignore` concern only their own call.
    """

    def __init__(self, ignore: type[Failure] | None = None) -> None:
        self._ignored_types = ignore or ()
        self._failure: Failure | None = None

    def __enter__(self) -> None:
        if self._failure:
            raise self._failure

    def __exit__(self, _type: object, raised: BaseException | None, _traceback: object) -> None:
        if isinstance(raised, Failure) and not isinstance(raised, self._ignored_types):
            self.trip(raised)

    def trip(self, failure: Failure) -> None:
        """Make every later call raise `failure`."""
        self._failure = failure
