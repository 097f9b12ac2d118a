"""The rules about `hand_over`: the Secrets that leave the stack, and stay in the cluster."""

from collections.abc import Iterator

from ..core.arguments import matches, spell
from ..core.problems import listing, quote
from .facts import Action, Facts
from .ownership import Ownership

_CORRECT_IT = "correct the name, or take it out if that hand-over is done"


class HandOver:
    """Judges the Secrets that a run hands over, when it is constructed."""

    def __init__(self, facts: Facts, ownership: Ownership) -> None:
        self._facts, self._ownership = facts, ownership
        remembered, desired, live = facts
        self._setting = quote(spell("hand_over", desired["spelling"]))
        self._patterns = desired.get("handOver", [])
        known = {*ownership.ours, *desired["secrets"], *desired.get("leftOut", ())}
        self._unmatched = [p for p in self._patterns if not any(matches(s, [p]) for s in known)]

        found = live.get("secrets", {})
        self.actions = {
            secret: Action.UNMARK
            for secret in ownership.handed_over
            if (found.get(secret) or {}).get("mark") == remembered.get("owner")
        }

    def refusals(self) -> Iterator[str]:
        ownership, (_, desired, live) = self._ownership, self._facts
        both = (*ownership.ours.items(), *desired["secrets"].items())
        merged = {s: None for s, each in both if each.get("merge") and matches(s, self._patterns)}
        if merged:
            yield (
                f"{self._setting} takes only whole Secrets, and this component has merged keys in "
                f'{listing(merged)}\n  leave those out, and see "Merged keys" in '
                "docs/guides/hand-over.md"
            )
        if self._unmatched and ownership.deleted:
            deleted = listing(ownership.deleted)
            yield f"{self._no_match()}, and this update would delete {deleted}\n  {_CORRECT_IT}"
        if ownership.handed_over and live.get("anchorSkipped"):
            yield (
                f"only a whole update hands over {listing(ownership.handed_over)}\n"
                "  first run `pulumi up` without --target"
            )

    def warnings(self) -> Iterator[str]:
        if self._unmatched and not self._ownership.deleted:
            yield f"{self._no_match()}\n  {_CORRECT_IT}"

    def notices(self) -> Iterator[str]:
        if self.actions:
            yield f'another stack or component can now take {listing(self.actions)} with "adopt"'

    def _no_match(self) -> str:
        names = listing(self._unmatched)
        return f"{self._setting} has {names}, which matches no Secret of this component"
