"""Which generated values the state goes on holding, and which it is about to lose."""

from .facts import Remembered, Wanted


def kept_values(remembered: Remembered, wanted: Wanted) -> list[str]:
    """A value is made when a manifest first uses it, and kept as long as it is declared."""
    made = {*remembered.get("generated", ()), *remembered.get("stored", ())}
    declared = wanted.get("generated", {}).items()
    return sorted(name for name, use in declared if use != "unused" or name in made)


def lost_values(remembered: Remembered, wanted: Wanted) -> list[str]:
    # The anchor's list serves where the state does not have the component under its present name.
    made = remembered.get("stored", remembered.get("generated", ()))
    return sorted(set(made).difference(wanted.get("generated", ())))
