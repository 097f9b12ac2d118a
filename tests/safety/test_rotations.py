"""Which changes of a generated value's `rotation` make a value, restore one, or are refused."""

import pytest

from tazuna_pulumi.safety.rotations import note_restores
from tests.safety.facts import OURS, PART, PREVIEW, decided, seen

NEW_TEXT = 'for a new value, give "rotation" a text that it has not had'
ADD_RESTORE = 'to bring the previous value back, add "restore: true"'
RUN_FIRST = 'first run `pulumi up` with the rotation "1" and no "restore"'
RESTORES = "this restores the previous value of generated:r/db"
KEEPS = "generated:r/db has had only one value in this stack, and keeps it"


def stack(*rotations, **changes):
    """The facts of a stack that has had these rotations, in this order."""
    *earlier, present = rotations
    previous = earlier[-1] if earlier else None
    facts = {"present": present, "previous": previous, "hasPrevious": bool(earlier)}
    return facts | {"earlier": earlier, "restored": False} | changes


def files(stored, wanted, restore):
    rotation = stored | {"at": "tazuna.yaml:8:26", "wanted": wanted, "restore": restore}
    rotation["hadBefore"] = wanted in rotation.pop("earlier")
    return {"generated": {"r/db": "used"}, "rotations": {"r/db": rotation}}


def note(rotation):
    return {"withoutRestore": {"r/db": rotation}}


ROTATED, RESTORED = stack("0", "1", "2"), stack("1", "2", "1", restored=True)
UNKNOWN = stack("2", hasPrevious=True)

# The stack, the anchor's note, the files' rotation and `restore`, and the notice.
ACCEPTED = {
    "no change": (ROTATED, {}, "2", False, None),
    "a new text": (ROTATED, {}, "other", False, None),
    "a restore": (ROTATED, {}, "1", True, RESTORES),
    "a restore of the empty rotation": (stack("", "2"), {}, "", True, RESTORES),
    "restore stays in the files": (RESTORED, note(None), "1", True, None),
    "a new text after a restore": (RESTORED, note(None), "3", False, None),
    "a restore is undone": (RESTORED, note("1"), "2", True, RESTORES),
    "a stack that never rotated": (stack("1"), {}, "1", True, None),
    "a stack that began with the undone rotation": (stack("2"), {}, "1", True, KEEPS),
    "the same, back to none": (stack("new"), {}, "", True, KEEPS),
    "an unknown previous one, counting up": (UNKNOWN, {}, "10", False, None),
    "an unknown previous one is restored": (UNKNOWN, {}, "1", True, RESTORES),
    "the same after an update": (UNKNOWN, note("2"), "", True, RESTORES),
}
# The same, and parts of the refusal.
REFUSED = {
    "a revert": (ROTATED, {}, "1", False, ["is the previous one", NEW_TEXT, ADD_RESTORE]),
    "a revert to none": (stack("", "2"), {}, "", False, ['to ""', NEW_TEXT, ADD_RESTORE]),
    "two back": (ROTATED, {}, "0", False, ["value is gone", NEW_TEXT, '"1" can be restored']),
    "two back with restore": (ROTATED, {}, "0", True, ["value is gone", 'remove "restore"']),
    "restore with a new text": (RESTORED, note("1"), "3", True, ["no value to restore"]),
    "the same before any rotation": (stack("1"), {}, "2", True, ["no value to restore"]),
    "the same from none": (stack(""), {}, "2", True, ["no value to restore"]),
    "the same with words": (stack("b"), {}, "a", True, ["no value to restore"]),
    "a rotation that the stack skipped": (stack("0", "2"), {}, "1", True, ["no value to restore"]),
    "counting up again": (RESTORED, note(None), "2", True, ["left over", NEW_TEXT, RUN_FIRST]),
    "the same at once": (RESTORED, {}, "2", True, ["left over"]),
    "the same after a second restore": (RESTORED, note("2"), "2", True, ["left over"]),
    "a revert of the restore": (RESTORED, note(None), "2", False, [NEW_TEXT, RUN_FIRST]),
    "the same after an update": (RESTORED, note("1"), "2", False, [NEW_TEXT, ADD_RESTORE]),
    "an unknown previous one": (UNKNOWN, {}, "1", False, [ADD_RESTORE, "generated:r/db.previous"]),
    "the same, counting up with restore": (UNKNOWN, {}, "3", True, ["no value to restore"]),
    "the same with an old restore": (UNKNOWN, note(None), "other", True, ["left over"]),
}


@pytest.mark.parametrize("case", ACCEPTED)
def test_a_change_is_accepted(case):
    stored, remembered, wanted, restore, notice = ACCEPTED[case]
    decision = decided(remembered, files(stored, wanted, restore), OURS)
    assert decision[:3] == ([], [], [notice] if notice else [])


@pytest.mark.parametrize("action", [{}, PREVIEW, {"allowRemoval": ["generated:r/db"]}])
@pytest.mark.parametrize("case", REFUSED)
def test_a_change_is_refused(case, action):
    stored, remembered, wanted, restore, parts = REFUSED[case]
    (refusal,) = decided(remembered, files(stored, wanted, restore) | action, OURS).refusals
    assert refusal.startswith('tazuna.yaml:8:26: error: generated:r/db: "rotation" goes from')
    assert [part for part in parts if part not in refusal] == []


def test_consent_counts_only_where_the_previous_rotation_is_unknown():
    everything = {"allowRemoval": ["*"]}
    assert decided({}, files(UNKNOWN, "1", False) | everything, OURS).refusals == []
    assert decided({}, files(ROTATED, "1", False) | everything, OURS).refusals


@pytest.mark.parametrize(
    ("present", "wanted", "is_new"),
    [
        ("v9", "v10", True),
        ("2026-01", "2026-07", True),
        ("1", "9" * 5000, True),
        ("10", "9", False),
        ("2", "02", False),
        ("", "1", False),
        ("blue", "green", False),
        ("a1", "b2", False),
        ("15.01.2026", "20.12.2025", False),
    ],
    ids=lambda each: str(each)[:10],
)
def test_only_growing_numbers_show_that_a_text_is_not_the_unknown_one(present, wanted, is_new):
    desired = files(stack(present, hasPrevious=True), wanted, False)
    assert (decided({}, desired, OURS).refusals == []) is is_new


def test_a_targeted_run_is_told_that_only_a_whole_one_clears_restore():
    (refusal,) = decided({}, files(RESTORED, "2", True), OURS | PART).refusals
    assert refusal.endswith("all without --target")


def test_an_older_state_is_named_too():
    desired = files(stack("1"), "2", True) | {"serials": {"r/db": 1}}
    older, _ = decided({}, desired, seen(mark="us", serials={"r/db": 4})).refusals
    assert "older than the cluster" in older


@pytest.mark.parametrize(
    ("desired", "after"),
    [
        (files(RESTORED, "1", False), {"r/db": "1"}),
        (files(RESTORED, "1", True), {"r/db": None}),
        (files(UNKNOWN, "2", True), {"r/db": None}),
        # A restore that fails can be repeated, and `only` can leave a value out.
        (files(RESTORED, "2", True), {"r/db": "before"}),
        ({"generated": {"r/db": "unused"}}, {"r/db": "before"}),
        (files(ROTATED, "1", True), {}),
        ({}, {}),
    ],
)
def test_what_the_anchor_notes(desired, after):
    assert note_restores(note("before"), desired) == after
