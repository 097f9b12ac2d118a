"""Whose each merged key is, and what one write of them does."""

import json

import pytest

from tazuna_pulumi.core.annotations import MERGE_MANAGER, MERGED_PREFIX
from tazuna_pulumi.core.problems import ProblemError
from tazuna_pulumi.safety.merged_write import OwnKeys, plan_write
from tests.safety.facts import (
    ABSENT,
    ADOPT,
    APP,
    DROP,
    NEW,
    PART,
    PREVIEW,
    decided,
    declared,
    record,
    seen,
)

MERGED, MERGE = record(merge=True, type=""), declared(merge=True, type="")
ALLOWED = {"allowRemoval": ["*"]}


def marked(owner, **changes):
    return seen(keys=["K", "X"], merged={owner: {"keys": ["K"], "generated": {}}}, **changes)


OTHER_VALUE = {"keys": ["K"], "differing": ["K"], "edited": ["K"]}
ACCEPTED = {
    "a new key": (NEW, MERGE, seen(keys=["X"], owners=["Certificate/a"], mark="them"), []),
    "no change": (MERGED, MERGE, marked("us"), []),
    "overwritten": (MERGED, MERGE, marked("us", edited=["K"], differing=["K"]), ["K"]),
    "overwritten with its mark": (MERGED, MERGE, seen(**OTHER_VALUE), ["K"]),
    "dropped": (MERGED, MERGE, seen(keys=[], edited=["K"]), ["K"]),
    "restored from a backup": (MERGED, MERGE, marked("us", uid="2"), []),
    "written but not recorded": (NEW, MERGE, marked("us"), []),
    "adopted": (NEW, MERGE | ADOPT, seen(keys=["K"]), ["K"]),
    "replaced": (NEW, MERGE | ALLOWED, seen(keys=["K"], differing=["K"]), ["K"]),
    "all ours until a failed update": (
        NEW,
        MERGE,
        seen(keys=["K"], mark="us", written=["K"]),
        ["K"],
    ),
    "removed beside others' keys": (MERGED, DROP, seen(keys=["K", "X"], mark="them"), []),
    "missing in a preview": (NEW, MERGE | PREVIEW, ABSENT | {"missingSecrets": [APP]}, []),
}
REFUSED = {
    "an equal key": (NEW, MERGE, seen(keys=["K"]), 'set "adopt"'),
    "another value": (NEW, MERGE | ADOPT, seen(**OTHER_VALUE), "would replace theirs"),
    "an equal key in a new Secret": (MERGED, MERGE, seen(uid="2", keys=["K"]), 'set "adopt"'),
    "another in a new Secret": (MERGED, MERGE, seen(uid="2", **OTHER_VALUE), "replace theirs"),
    "merged by another": (MERGED, MERGE | ADOPT | ALLOWED, marked("them"), "merged-by-them-"),
    "of the owning stack": (
        NEW,
        MERGE | ALLOWED,
        seen(mark="them", written=["K"]),
        "another stack",
    ),
    "by the owning stack": ({}, {}, marked("them", mark="us"), "another stack"),
    "by a rival": (NEW, declared(merge=True, rival="b"), {}, "declares the same keys"),
    "immutable": (NEW, MERGE, seen(immutable=True), "immutable"),
    "missing": (MERGED, MERGE, ABSENT | {"missingSecrets": [APP]}, "does not exist"),
    "turned off": (MERGED, {}, marked("us"), "already exists"),
    "turned off under --target": (MERGED, ADOPT, marked("us") | PART, "without --target"),
}


@pytest.mark.parametrize("case", ACCEPTED)
def test_accepted(case):
    *facts, reclaimed = ACCEPTED[case]
    decision = decided(*facts)
    assert (decision.refusals, decision.actions, decision.deleted) == ([], {}, [])
    assert decision.reclaimed.get(APP, []) == reclaimed


@pytest.mark.parametrize("case", REFUSED)
def test_refused(case):
    *facts, message = REFUSED[case]
    (refusal,) = decided(*facts).refusals
    assert message in refusal


def test_a_rotation_and_a_replacement_name_their_keys():
    (notice,) = decided(MERGED, MERGE, marked("us", differing=["K"])).notices
    assert notice == 'merged keys that get a new value: "ns/app/K"'
    (notice,) = decided(NEW, MERGE | ALLOWED, seen(keys=["K"], differing=["K"])).notices
    assert notice == 'as allowed, this replaces "ns/app/K"'


def live(data, *, marks=None, ours=(), **more):
    annotations = {MERGED_PREFIX + o: json.dumps({"keys": k}) for o, k in (marks or {}).items()}
    fields = {"manager": MERGE_MANAGER, "fieldsV1": {"f:data": {f"f:{key}": {} for key in ours}}}
    names = {"namespace": "ns", "name": "app", "uid": "1", "resourceVersion": "7"}
    metadata = names | {"annotations": annotations, "managedFields": [fields]}
    return {"metadata": metadata, "data": data, **more}


US, BASIC = {"us": ["K"]}, "kubernetes.io/basic-auth"
REMOVALS = {
    "as written": (live({"K": "1", "X": "2"}, marks=US), {"X": "2"}),
    "newer than the state": (live({"K": "3"}, marks=US, ours=["K"]), {}),
    "without its mark": (live({"K": "1"}), {}),
    "overwritten": (live({"K": "3"}, marks=US), {"K": "3"}),
    "another stack's by now": (live({"K": "1"}, marks={"them": ["K"]}), {"K": "1"}),
    "immutable": (live({"K": "1"}, marks=US, immutable=True), {"K": "1"}),
    "required": (
        live({"password": "1"}, marks={"us": ["password"]}, ours=["password"], type=BASIC),
        {"password": "1"},
    ),
}


@pytest.mark.parametrize("case", REMOVALS)
def test_a_removal_takes_out_only_what_is_still_ours(case):
    secret, expected = REMOVALS[case]
    patch, _ = plan_write(secret, "us", OwnKeys({"K": "1"}, uid="1"), OwnKeys({}))
    changes = {each["path"]: each["value"] for each in patch}
    assert changes.get("/data", secret["data"]) == expected
    assert MERGED_PREFIX + "us" not in changes.get("/metadata/annotations", ())
    assert not patch or changes["/metadata/resourceVersion"] == "7"


def test_an_equal_key_of_another_secret_of_that_name_stays():
    assert plan_write(live({"K": "1"}), "us", OwnKeys({"K": "1"}, uid="0"), OwnKeys({})) == ([], {})


@pytest.mark.parametrize(("marks", "reclaimed"), [({}, []), ({"them": ["K"]}, ["K"])])
def test_a_key_that_appeared_since_the_check_is_not_overwritten(marks, reclaimed):
    with pytest.raises(ProblemError, match='has written "K"'):
        plan_write(live({"K": "1"}, marks=marks), "us", OwnKeys({}), OwnKeys({"K": "2"}), reclaimed)
