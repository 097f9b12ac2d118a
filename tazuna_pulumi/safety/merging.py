"""The rules for keys that are merged into someone else's Secret: whose each key is."""

from collections.abc import Iterator

from ..core.annotations import MERGED_PREFIX
from ..core.problems import listing, quote
from .compare import IMMUTABLE, holders
from .facts import DesiredSummary, Facts, LiveSecret
from .losses import Loss, is_allowed
from .ownership import Ownership, how_to_rename, located


class Merges:
    """Judges each Secret that has `merge`, and the keys that others have merged into the rest."""

    def __init__(self, facts: Facts, ownership: Ownership) -> None:
        remembered, self._desired, live = facts
        self._owner = remembered.get("owner")
        self._stored = ownership.ours
        self._is_partial = live.get("anchorSkipped") and self._desired["operation"] == "update"
        self.refusals: list[str] = []
        self.losses: list[Loss] = []
        self.reclaimed: dict[str, list[str]] = {}
        """By Secret, the keys to write even if their values in the state are the desired ones."""
        self._adopted: list[str] = []
        self._repaired: list[str] = []
        self._changed: list[str] = []
        for secret, summary in self._desired["secrets"].items():
            found = live.get("secrets", {}).get(secret)
            objections = [*self._partial_switch(secret, summary)]
            if found:
                objections += self._held_by_other_stacks(secret, summary, found)
            if found and summary.get("merge") and not objections:
                objections += self._judge_keys(secret, summary, found)
            self.refusals += [located(summary["at"], *each) for each in objections]

    def notices(self) -> Iterator[str]:
        # Pulumi's own diff of such a resource does not show which secret value differs.
        if self._changed:
            yield f"merged keys that get a new value: {listing(self._changed)}"
        if self.losses:
            yield f"as allowed, this replaces {listing(loss.name for loss in self.losses)}"
        if self._adopted:
            yield f"adopt takes over the existing keys {listing(self._adopted)}"
        if self._repaired:
            keys = listing(self._repaired)
            yield f"changed or removed by someone else, and so written again: {keys}"

    def _partial_switch(self, secret: str, summary: DesiredSummary) -> Iterator[tuple[str, str]]:
        """Object to a run that may exchange only one of the two resources for the other."""
        stored = self._stored.get(secret)
        if (
            self._is_partial
            and stored
            and stored.get("merge", False) != summary.get("merge", False)
        ):
            message = f'"merge" was turned on or off for the Secret {quote(secret)}'
            yield message, "first run `pulumi up` without --target"

    def _held_by_other_stacks(
        self, secret: str, summary: DesiredSummary, live: LiveSecret
    ) -> Iterator[tuple[str, str]]:
        """Object to sharing a key, which no consent allows: each stack would undo the other."""
        held, by_stack = holders(live), dict[str, list[str]]()
        for key in summary["keys"] or ():
            if held.get(key, self._owner) != self._owner:
                by_stack.setdefault(held[key], []).append(key)
        namespace, _, name = secret.partition("/")
        for mark, keys in by_stack.items():
            message = (
                f"another stack or component has {listing(keys)} in the Secret {quote(secret)}"
            )
            steps = [f"take them out of its files or of these; its state has the id {quote(mark)}"]
            if not self._stored:
                steps.append(how_to_rename(self._desired["spelling"]))
            if mark in live.get("merged", {}):
                steps.append(
                    "only if no stack has that id in its state any more, release its keys: "
                    f"kubectl -n {namespace} annotate secret {name} {MERGED_PREFIX}{mark}-"
                )
            yield message, "\n".join(steps)

    def _judge_keys(
        self, secret: str, summary: DesiredSummary, live: LiveSecret
    ) -> Iterator[tuple[str, str]]:
        if live.get("immutable"):
            yield f"nothing can be merged into the Secret {quote(secret)}", IMMUTABLE
            return
        stored, mark = self._stored.get(secret), live.get("merged", {}).get(self._owner or "")
        marked, deployed = set(mark["keys"] if mark else ()), set(stored["keys"] if stored else ())
        # An owner that replaces the whole object drops our mark, but keeps the UID.
        ours = {key for key, holder in holders(live).items() if holder == self._owner}
        if stored and stored["ownUid"] == live.get("uid"):
            ours |= deployed
        present, edited = set(live.get("keys", ())), set(live.get("edited", ()))
        to_adopt = []
        for key in summary["keys"] or ():
            name, was_edited = f"{secret}/{key}", key in deployed and key in edited
            if was_edited or (key in present and key not in marked):
                self.reclaimed.setdefault(secret, []).append(key)
            if key in ours or key not in present:
                if was_edited:
                    self._repaired.append(name)
                elif key in live.get("differing", ()):
                    self._changed.append(name)
                continue
            loss = Loss(name, "someone else has this key, and our value would replace theirs")
            if key in live.get("differing", ()):
                self.losses.append(loss)
            elif self._desired["adopt"]:
                self._adopted.append(name)
            elif not is_allowed(loss.name, self._desired):
                to_adopt.append(key)
        if to_adopt:
            message = f"someone else has {listing(to_adopt)} in the Secret {quote(secret)}"
            hint = 'set "adopt" to take over an equal value'
            if not summary["known"]:
                hint += (
                    f", or allow the removal of {quote(f'{secret}/{to_adopt[0]}')} to replace it"
                )
            yield message, hint
