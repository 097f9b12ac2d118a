"""Which losses need consent, and under which name."""

import pytest

from tests.safety.facts import ABSENT, APP, DESTROY, DROP, OURS, PREVIEW, decided, declared, seen

MORE_KEYS = seen(mark="us", keys=["K", "THEIRS"])
EMPTIED = seen(mark="us", emptied=["K"])
NEWER = seen(mark="us", serials={"r/db": 2})
UNSELECTED = DROP | {"unselected": [APP]}
NOT_FOUND = declared(keys=[], named=[])


def needed(*keys, in_this_stack=False):
    need = {"secret": APP, "workload": "deployment/web", "keys": keys, "inThisStack": in_this_stack}
    return OURS | {"needs": [need]}


LOSSES = {
    "a key that a workload names": ({}, declared(keys=[]), needed("K"), "ns/app/K"),
    "a Secret that a workload names": ({}, DROP, needed(), APP),
    "narrower tags": ({}, UNSELECTED, OURS, APP),
    "a key that all does not find": ({}, NOT_FOUND, OURS, "ns/app/K"),
    "the same in a missing Secret": ({}, NOT_FOUND, ABSENT, "ns/app/K"),
    "an empty value": ({}, declared(changes=True), EMPTIED, "ns/app/K"),
    "others' keys in a removal": ({}, DROP, MORE_KEYS, APP),
    "others' keys in a destroy": ({}, DESTROY, MORE_KEYS, APP),
    "others' keys under a new type": ({}, declared(type="x/y"), MORE_KEYS, APP),
    "a generated value": ({"storedValues": ["r/db"]}, {}, OURS, "generated:r/db"),
    "one that only the anchor knows": ({"generated": ["r/db"]}, {}, OURS, "generated:r/db"),
    "a newer generated value": ({}, {"serials": {"r/db": 1}}, NEWER, "generated:r/db"),
}
NO_LOSSES = {
    "a key that a workload only gets among all": ({}, declared(keys=[]), needed()),
    "a key that a workload names, and that was never ours": ({}, declared(keys=[]), needed("X")),
    "a retained Secret that a workload names": ({"retained": True}, DROP, needed()),
    "a manifest is removed": ({}, DROP, seen(mark="us", keys=["K"])),
    "a retained Secret": ({"retained": True}, UNSELECTED, MORE_KEYS),
    "a named key is removed": ({}, declared(keys=[]), OURS),
    "the same beside all": ({"named": {APP: ["K"]}}, NOT_FOUND, OURS),
    "an optional key goes": ({}, declared(keys=[], named=["K"]), OURS),
    "the keys are not known yet": ({}, PREVIEW | declared(keys=None, named=[]), OURS),
    "a placeholder was filled in, and is not written": ({}, {}, EMPTIED),
    "others' keys in a rotation": ({}, declared(changes=True), MORE_KEYS),
    "a value that a failed update never made": (
        {"generated": ["r/db"], "storedValues": []},
        {},
        OURS,
    ),
    "the cluster is older than the state": ({}, {"serials": {"r/db": 3}}, NEWER),
    "an alias hides the stored value": ({}, {"serials": {}}, NEWER),
}


@pytest.mark.parametrize("action", [{}, PREVIEW])
@pytest.mark.parametrize("case", LOSSES)
def test_a_loss_is_refused_until_it_is_named(case, action):
    remembered, desired, live, name = LOSSES[case]
    (refusal,) = decided(remembered, desired | action, live).refusals
    assert f'allow_removal=["{name}"]' in refusal
    allowed = decided(remembered, desired | action | {"allowRemoval": [name]}, live)
    assert allowed.refusals == []
    assert f'as allowed, this removes "{name}"' in allowed.notices


def test_a_workload_of_this_stack_is_only_a_warning():
    refusals, (warning,), *_ = decided({}, declared(keys=[]), needed("K", in_this_stack=True))
    assert refusals == []
    assert '"ns/app/K" is removed, and is named by "deployment/web" of this stack' in warning


@pytest.mark.parametrize("case", NO_LOSSES)
def test_no_consent_is_needed(case):
    assert decided(*NO_LOSSES[case])[:3] == ([], [], [])


@pytest.mark.parametrize(
    ("pattern", "matches"),
    [
        *((each, True) for each in ("*", "ns/*", "*/K", "ns/app/*", "n*p*K")),
        *((each, False) for each in ("ns/app", "ns/app/k", "ns/app/?", "ns/app/[K]", "ns/app/.")),
    ],
)
def test_only_the_star_matches_other_text(pattern, matches):
    assert (decided({}, NOT_FOUND | {"allowRemoval": [pattern]}, OURS).refusals == []) is matches


@pytest.mark.parametrize(
    ("spelling", "setting"),
    [
        ("python", 'allow_removal=["other/*", "ns/app"]'),
        ("package", 'allowRemoval: ["other/*", "ns/app"]'),
        ("config", "pulumi config set allowRemoval 'other/*,ns/app'"),
    ],
)
def test_the_setting_to_paste_keeps_what_is_allowed_already(spelling, setting):
    desired = UNSELECTED | {"spelling": spelling, "allowRemoval": ["other/*"]}
    (refusal,) = decided({}, desired, MORE_KEYS).refusals
    assert refusal.endswith(setting)
