"""Judges a change of a generated value's `rotation`: does it make a value, or go back to one?"""

import re
from collections.abc import Iterator

from ..core.problems import quote
from .facts import Desired, Facts, Remembered, Rotation
from .losses import how_to_allow, is_allowed
from .ownership import located

_FOR_A_NEW_VALUE = 'for a new value, give "rotation" a text that it has not had'
_WITHOUT_RESTORE = f'{_FOR_A_NEW_VALUE}, and remove "restore"'


def refuse_rotations(facts: Facts) -> Iterator[str]:
    for name, rotation in _changes(facts.desired):
        judge = _with_restore if rotation["restore"] else _without_restore
        if lines := judge(facts, name, rotation):
            message, *ways_on = lines
            yield located(rotation["at"], f"generated:{name}: {message}", "\n".join(ways_on))


def describe_restores(desired: Desired) -> Iterator[str]:
    """Say what `restore` does in a run that has been accepted."""
    for name, rotation in _changes(desired):
        if rotation["restore"] and rotation["hasPrevious"]:
            yield f"this restores the previous value of generated:{name}"
        elif rotation["restore"]:
            yield f"generated:{name} has had only one value in this stack, and keeps it"


def note_restores(remembered: Remembered, desired: Desired) -> dict[str, str | None]:
    """Give what the anchor is to remember as `withoutRestore`."""
    before, rotations = remembered.get("withoutRestore", {}), desired.get("rotations", {})
    notes = {name: before[name] for name in desired.get("generated", ()) if name in before}
    for name, rotation in rotations.items():
        if not (rotation["restored"] or _previous_is_unknown(rotation)):
            notes.pop(name, None)
        elif not rotation["restore"]:
            notes[name] = rotation["present"]
        # A run that restores leaves the note as it is, so that it can be repeated if it fails.
        elif rotation["wanted"] == rotation["present"]:
            notes[name] = None
    return notes


def _changes(desired: Desired) -> Iterator[tuple[str, Rotation]]:
    for name, rotation in sorted(desired.get("rotations", {}).items()):
        if rotation["wanted"] != rotation["present"]:
            yield name, rotation


def _without_restore(facts: Facts, name: str, rotation: Rotation) -> list[str]:
    """Give the message and the ways on, or nothing if a new value may be made."""
    change = _describe(rotation)
    if rotation["wanted"] == rotation["previous"]:
        how = _how_to_restore(facts, name, rotation)
        return [f"{change}, which is the previous one", _FOR_A_NEW_VALUE, how]
    if rotation["hadBefore"]:
        return [f"{change}, whose value is gone", _FOR_A_NEW_VALUE, *_what_is_kept(rotation)]
    previous = f"generated:{name}.previous"
    if _may_go_back(rotation) and not is_allowed(previous, facts.desired):
        return [
            f"{change}, and the stack does not know whether that is the previous one",
            _how_to_restore(facts, name, rotation),
            f"for a new value, which drops that one, {how_to_allow([previous], facts.desired)}",
        ]
    return []


def _with_restore(facts: Facts, name: str, rotation: Rotation) -> list[str]:
    """Give the message and the ways on, or nothing if the value may be restored."""
    change = _describe(rotation)
    if rotation["wanted"] == rotation["previous"] or _may_go_back(rotation):
        if _restore_is_left_over(facts.remembered, name, rotation):
            message = f'{change}, but "restore" is left over from an earlier update'
            return [message, _WITHOUT_RESTORE, _how_to_restore(facts, name, rotation)]
        return []
    if rotation["hadBefore"]:
        return [f"{change}, whose value is gone", _WITHOUT_RESTORE, *_what_is_kept(rotation)]
    # A stack that was made after the rotation which the files now undo has only one value.
    goes_back = not rotation["wanted"] or _counts_up(rotation["wanted"], rotation["present"])
    if goes_back and not rotation["hasPrevious"]:
        return []
    return [
        f"{change}, for which this stack has no value to restore",
        'for a new value, remove "restore"',
        *_what_is_kept(rotation),
    ]


def _restore_is_left_over(remembered: Remembered, name: str, rotation: Rotation) -> bool:
    """Tell whether a `restore` in the files may have been written for another change.

    Whoever counts up again after a restore writes the text that was left, and means a new value.
    """
    notes = remembered.get("withoutRestore", {})
    if rotation["restored"]:
        return notes.get(name) != rotation["present"]
    return _previous_is_unknown(rotation) and notes.get(name, "") is None


def _previous_is_unknown(rotation: Rotation) -> bool:
    return rotation["hasPrevious"] and rotation["previous"] is None


def _may_go_back(rotation: Rotation) -> bool:
    """Tell whether the wanted text may be the previous one, where the stack does not know that."""
    is_new = _counts_up(rotation["present"], rotation["wanted"])
    return _previous_is_unknown(rotation) and not (is_new or rotation["hadBefore"])


def _counts_up(first: str, second: str) -> bool:
    """Tell whether two texts differ only in numbers, and those all grow.

    One that shrinks leaves it open, since a date may start with its day or with its year.
    """
    if re.split("[0-9]+", first) != re.split("[0-9]+", second):
        return False
    pairs = list(zip(_numbers(first), _numbers(second), strict=True))
    return all(old <= new for old, new in pairs) and any(old < new for old, new in pairs)


def _numbers(text: str) -> list[tuple[int, str]]:
    """Give a sort key for each number. `int` would refuse a very long one."""
    numbers = (digits.lstrip("0") for digits in re.findall("[0-9]+", text))
    return [(len(digits), digits) for digits in numbers]


def _how_to_restore(facts: Facts, name: str, rotation: Rotation) -> str:
    how = 'add "restore: true"'
    if _restore_is_left_over(facts.remembered, name, rotation):
        first = f'`pulumi up` with the rotation {quote(rotation["present"])} and no "restore"'
        if facts.live.get("anchorSkipped"):
            how += ", all without --target"
        how = f"first run {first}; then make this change again and {how}"
    if rotation["hasPrevious"]:
        return f"to bring the previous value back, {how}"
    return f"to keep the only value that this stack has had, {how}"


def _what_is_kept(rotation: Rotation) -> Iterator[str]:
    yield f"to keep the present value, leave the rotation at {quote(rotation['present'])}"
    if rotation["hasPrevious"] and rotation["previous"] is not None:
        yield f"only the value of the rotation {quote(rotation['previous'])} can be restored"


def _describe(rotation: Rotation) -> str:
    return f'"rotation" goes from {quote(rotation["present"])} to {quote(rotation["wanted"])}'
