"""Tells the component that the package is running it, for a program in another process."""

from collections.abc import Awaitable
from contextvars import ContextVar
from typing import Any

_CURRENT: ContextVar["Serving | None"] = ContextVar("serving", default=None)
_RUNS: dict[str, dict[str, Any]] = {}


class Serving:
    """One component's construction."""

    def __init__(self, run: str) -> None:
        """Become the current one. `run` is equal for the components of one preview or update."""
        _CURRENT.set(self)
        self.shared = _RUNS.setdefault(run, {})
        self.failed: Awaitable[object] | None = None
        """Raises all that is wrong, once the constructor has raised what it could see."""

    @staticmethod
    def current() -> "Serving | None":
        return _CURRENT.get()
