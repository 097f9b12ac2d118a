"""The rules about generated values: which ones the state goes on holding, and which are lost."""

from collections.abc import Iterator

from ..problems import quote
from .facts import Remembered, Wanted


def kept_values(remembered: Remembered, wanted: Wanted) -> list[str]:
    """A value is made when a manifest first uses it, and kept as long as it is declared."""
    made = _made(remembered)
    declared = wanted.get("generated", {}).items()
    return sorted(name for name, use in declared if use != "unused" or name in made)


def loss_warnings(remembered: Remembered, wanted: Wanted) -> Iterator[str]:
    for name in lost_values(remembered, wanted):
        yield (
            f"the generated value {quote(name)} is no longer declared, so it will be lost\n"
            "  to keep it, restore its name and its provider's: a renamed value is a new one"
        )


def _made(remembered: Remembered) -> set[str]:
    return {*remembered.get("generated", ()), *remembered.get("stored", ())}


def lost_values(remembered: Remembered, wanted: Wanted) -> list[str]:
    return sorted(_made(remembered).difference(wanted.get("generated", ())))
