"""Letting go of a Secret that is to stay in the cluster."""

import pytest

from tazuna_pulumi.safety.facts import Action, Facts
from tazuna_pulumi.safety.rules import is_routine, shape
from tests.safety.facts import (
    ABSENT,
    APP,
    DESIRED,
    DOWN,
    DROP,
    ONLY,
    OURS,
    PART,
    STORED,
    THEIRS,
    beside,
    decided,
    declared,
    record,
    seen,
)

HAND_OVER = DROP | {"handOver": [APP]}
IN_USE = {"needs": [{"secret": APP, "workload": "job/a", "keys": ["K"], "inThisStack": False}]}


@pytest.mark.parametrize(
    ("desired", "live", "unmarks"),
    [
        ({}, OURS, True),
        ({"handOver": ["ns/*"]}, OURS, True),
        (ONLY, OURS, True),
        ({"unselected": [APP], "selectors": ["app"]}, OURS, True),
        ({}, seen(mark="us", keys=["K", "THEIRS"]) | IN_USE, True),
        ({}, seen(), False),
        ({}, THEIRS, False),
        ({}, ABSENT, False),
    ],
)
def test_it_leaves_the_state_and_loses_only_our_own_mark(desired, live, unmarks):
    decision = decided({}, HAND_OVER | desired, live)
    assert (decision.refusals, decision.warnings, decision.deleted) == ([], [], [])
    assert decision.forgotten == {APP: "urn:app"}
    assert decision.actions == ({APP: Action.UNMARK} if unmarks else {})
    assert any('"adopt"' in notice for notice in decision.notices) is unmarks


@pytest.mark.parametrize(
    ("remembered", "desired", "live", "text"),
    [
        (
            {},
            {"handOver": ["ns/ap"]},
            OURS,
            'this component, and this update would delete "ns/app"',
        ),
        ({}, {}, OURS | PART, "without --target"),
        ({}, {}, DOWN, "could not be examined"),
        (record(merge=True), {}, OURS, 'merged keys in "ns/app"'),
        (record(merge=True), declared(merge=True), seen(), 'merged keys in "ns/app"'),
    ],
)
def test_refusals(remembered, desired, live, text):
    (refusal,) = decided(remembered, HAND_OVER | desired, live).refusals
    assert text in refusal


def test_a_name_that_matches_nothing_is_a_warning_while_nothing_is_deleted():
    decision = decided({}, {"handOver": ["ns/gone"], "spelling": "config"}, OURS)
    (warning,) = decision.warnings
    assert warning.startswith('"handOver" has "ns/gone", which matches no Secret')
    assert not decision.refusals


def test_a_finished_hand_over_that_the_files_still_have_holds_up_no_delete():
    decision = decided({}, DROP | {"handOver": ["ns/db"], "leftOut": ["ns/db"]}, OURS)
    assert (decision.refusals, decision.warnings, decision.deleted) == ([], [], [APP])


def test_another_components_secret_is_not_ours_to_hand_over():
    decision = decided(beside(owner="other"), {"handOver": ["ns/db"]}, OURS)
    assert (decision.forgotten, decision.actions) == ({}, {})


def test_a_preview_reads_the_state_as_a_failed_hand_over_leaves_no_other_sign():
    remembered = STORED | {"shape": shape(DESIRED)}
    assert is_routine(Facts(remembered, DESIRED, OURS))
    assert not is_routine(Facts(remembered, DESIRED | {"handOver": ["ns/db"]}, OURS))
