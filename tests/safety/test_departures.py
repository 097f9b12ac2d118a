"""What becomes of a Secret whose namespace leaves a selector, or that gets `merge`."""

import pytest

from tests.safety.facts import APP, DROP, MOVE, ONLY, OURS, decided, declared, record, seen

LEFT = DROP | {"selectors": ["app"]}
GONE = LEFT | {"deletedNamespaces": ["ns"]}
IN_USE = {"needs": [{"secret": APP, "workload": "job/a", "keys": ["K"], "inThisStack": False}]}
FORGOTTEN = {APP: "urn:app"}
CASES = {
    "relabelled, with consent": ({}, LEFT | {"allowRemoval": ["*/app"]}, OURS, [APP], {}),
    "deleted and made again": ({}, LEFT, {"secrets": {APP: None}}, [APP], {}),
    "being deleted": ({}, GONE, seen(mark="them", keys=["THEIRS"]) | IN_USE, [], {}),
    "deleted under only": ({}, GONE | ONLY, {"secrets": {APP: None}}, [], {}),
    "deleted with the user's rights": ({}, GONE, {"forbidden": {APP: "get"}}, [], FORGOTTEN),
    "left behind in a move": ({}, LEFT | MOVE, {"secrets": {APP: None}}, [], FORGOTTEN),
    "merged keys in a move": (record(merge=True), LEFT | MOVE, {"secrets": {APP: None}}, [], {}),
    "merge is turned on": ({}, declared(merge=True, type=""), seen(keys=["K", "X"]), [], FORGOTTEN),
}


@pytest.mark.parametrize("case", CASES)
def test_a_departure(case):
    *facts, deleted, forgotten = CASES[case]
    decision = decided(*facts)
    assert (decision.refusals, decision.deleted, decision.forgotten) == ([], deleted, forgotten)


@pytest.mark.parametrize("earlier_move", [{}, {"moving": True}])
def test_a_relabelled_namespace_needs_consent(earlier_move):
    (refusal,) = decided({}, LEFT | earlier_move, OURS).refusals
    assert "its namespace has left" in refusal
