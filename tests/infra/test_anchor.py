"""The anchor, which applies the rules to an update and remembers what it has accepted."""

import json

import pytest

from tazuna_pulumi.infra.anchor import AnchorProvider
from tests.safety.facts import (
    ABSENT,
    ADOPT,
    APP,
    DESIRED,
    ONLY,
    OURS,
    PREVIEW,
    STORED,
    THEIRS,
    A,
    B,
    declared,
    record,
    seen,
)


@pytest.fixture
def check(tmp_path):
    def run(olds, desired=(), live=OURS, state=None):
        facts = [state or {"storedSecrets": []}, DESIRED | dict(desired), live]
        intent = {"facts": facts, "route": None, "receipt": str(run.receipt)}
        return AnchorProvider().check(
            olds, {"owner": "new", "notes": "unknown", "intent": json.dumps(intent)}
        )

    run.receipt = tmp_path / "receipt"
    return run


@pytest.mark.parametrize(
    ("olds", "desired", "stored"),
    [
        ({}, {}, {"owner": "new"}),
        (STORED, declared("ns/b"), {"secrets": ["ns/b"]}),
        (STORED, {"clusterId": "x"}, {"clusterId": "x"}),
        (STORED, {"retained": True}, {"retained": True}),
        (STORED, {"generated": {"r/a": "used", "r/b": "unused"}}, {"generated": ["r/a"]}),
        (STORED, {"server": B, "moving": True}, {"server": B}),
        (STORED | {"clusterId": "x"}, {"server": None}, {"clusterId": "x"}),
    ],
)
def test_the_anchor_keeps_its_owner_and_stores_what_it_accepts(check, olds, desired, stored):
    result = check(olds, desired, ABSENT)
    unset = {"clusterId": None, "retained": None}
    del result.inputs["notes"]
    assert (result.inputs, result.failures) == (STORED | unset | stored, [])
    assert json.loads(check.receipt.read_text()) == [olds, {}]


def test_in_a_preview_the_anchor_leaves_the_decision_to_the_program(check):
    result = check(STORED, PREVIEW, THEIRS)
    assert (result.failures, result.inputs["notes"]) == ([], "unknown")
    assert json.loads(check.receipt.read_text()) == [STORED, {}]


def test_a_replaced_anchor_keeps_its_owner(check):
    result = check({}, state={"owner": "us", "acceptedCluster": A} | record())
    assert (result.inputs["owner"], result.failures) == ("us", [])


@pytest.mark.parametrize(
    ("olds", "desired", "live", "message"),
    [
        (STORED, {"server": B}, {}, "now points at"),
        (STORED, ADOPT, seen(mark="new"), "belongs to another stack"),
        ({}, ADOPT, OURS, "belongs to another stack"),
    ],
)
def test_the_anchor_refuses_by_what_the_state_holds(check, olds, desired, live, message):
    (failure,) = check(olds, desired, live).failures
    assert message in failure.reason
    assert not check.receipt.exists()


@pytest.mark.parametrize(
    ("deployed", "desired", "named"),
    [
        (["K"], declared(named=["K"]), ["K"]),
        # The update may fail before it removes the key, and is then run again.
        (["K", "OLD"], declared(named=[]), ["OLD"]),
        (["K", "OLD"], declared(named=[], keys=["K", "OLD"]), []),
        (["K"], declared(named=[]), []),
        (["K", "OLD"], declared(keys=["K", "OLD"]) | ONLY, ["OLD"]),
    ],
)
def test_a_key_counts_as_named_until_it_is_gone_or_all_finds_it(check, deployed, desired, named):
    olds = STORED | {"notes": json.dumps({"named": {APP: ["OLD"]}})}
    result = check(olds, desired, state=record(keys=deployed))
    assert result.failures == []
    assert json.loads(result.inputs["notes"])["named"] == {APP: named}
