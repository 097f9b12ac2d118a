"""A declared Secret beside a live one: what differs, and the patch that adopts it."""

import pytest

from tazuna_pulumi.cluster.annotations import LAST_APPLIED, OWNER_ANNOTATION
from tazuna_pulumi.cluster.compare import Declared, compare
from tazuna_pulumi.cluster.patches import claim
from tazuna_pulumi.model import Target
from tazuna_pulumi.problems import Location
from tazuna_pulumi.text.tree import Text
from tazuna_pulumi.values import UNKNOWN
from tests.support import CANARY, assert_no_canary

LABELS = {Text.of("team"): Text.of("ours")}
TARGET = Target(Text.of("ns"), Text.of("app"), "Opaque", LABELS, {}, Location("app.yaml", 3, 5))
DATA = {"A": CANARY}


def live(data=DATA, metadata=(), **more):
    metadata = {"resourceVersion": "7", **dict(metadata)}
    return {"metadata": metadata, "type": "Opaque", "data": data, **more}


@pytest.mark.parametrize(
    ("data", "complete", "found", "differences"),
    [
        (DATA, True, live(), []),
        (DATA, True, None, []),
        ({}, True, {"metadata": {}, "type": "Opaque"}, []),
        (DATA, True, live({"A": CANARY * 2}), ['keys with another value: "A"']),
        (DATA, True, live({"A": ""}), ['keys with another value: "A"']),
        (DATA, True, live(DATA | {"B": CANARY}), ['keys only in the cluster: "B"']),
        (DATA, True, live({}), ['keys only in the files: "A"']),
        (DATA, True, live(type="x/y"), ['type: "x/y" there, "Opaque" in the files']),
        (DATA, True, live(immutable=True), ["it is immutable, so it could never be rotated"]),
        (DATA, True, live(metadata={"labels": {"team": "theirs"}}), []),
        ({"A": UNKNOWN}, True, live(), []),
        ({}, False, live(), []),
    ],
)
def test_objections_name_keys_and_never_a_value(data, complete, found, differences):
    sighting = compare(Declared(TARGET, data, complete), found)
    assert sighting["differences"] == differences
    assert_no_canary(str(sighting))


@pytest.mark.parametrize(
    ("data", "complete", "found", "facts"),
    [
        (DATA, True, None, (True, False, False, "")),
        (DATA, True, live(), (True, True, True, "")),
        ({"A": UNKNOWN}, True, live(), (False, True, False, "")),
        ({}, False, live(), (False, True, False, "")),
        (DATA, True, live({}, {"annotations": {OWNER_ANNOTATION: "x"}}), (True, True, False, "x")),
    ],
)
def test_what_the_rules_are_told(data, complete, found, facts):
    sighting = compare(Declared(TARGET, data, complete), found)
    assert tuple(sighting[name] for name in ("known", "exists", "sameData", "mark")) == facts


def claimed(**metadata):
    patch = claim(Declared(TARGET, DATA, True), "us", live({"OLD": "x"}, metadata))
    return {step["path"].rpartition("/")[2]: step["value"] for step in patch}


def test_a_claim_marks_the_version_that_was_examined_and_keeps_what_others_added():
    changes = claimed(
        labels={"team": "theirs", "app": "shop"}, annotations={"note": "n", LAST_APPLIED: "{}"}
    )
    (manager,) = changes.pop("managedFields")
    assert changes == {
        "resourceVersion": "7",
        "labels": {"team": "ours", "app": "shop"},
        "annotations": {"note": "n", OWNER_ANNOTATION: "us"},
        "data": DATA,
    }
    assert (manager["manager"], manager["operation"]) == ("pulumi-kubernetes", "Update")
    assert manager["fieldsV1"] == {
        "f:type": {},
        "f:data": {"f:A": {}},
        "f:metadata": {"f:labels": {"f:team": {}}, "f:annotations": {f"f:{OWNER_ANNOTATION}": {}}},
    }


def labels(*names):
    return {"f:metadata": {"f:labels": {f"f:{name}": {} for name in names}}}


@pytest.mark.parametrize(
    ("manager", "fields", "kept"),
    [
        ("helm", {"f:type": {}, "f:data": {".": {}, "f:A": {}, "f:OLD": {}}}, []),
        ("kubectl", {"f:stringData": {"f:A": {}}}, []),
        ("helm", labels("team"), []),
        ("helm", labels("team", "app") | {"f:data": {"f:A": {}}}, [labels("app")]),
        ("operator", {"f:metadata": {"f:finalizers": {}}}, [{"f:metadata": {"f:finalizers": {}}}]),
        ("pulumi-kubernetes", labels("app"), []),
    ],
)
def test_a_claim_leaves_old_managers_only_the_fields_that_are_not_ours(manager, fields, kept):
    *others, _ = claimed(managedFields=[{"manager": manager, "fieldsV1": fields}])["managedFields"]
    assert others == [{"manager": manager, "fieldsV1": each} for each in kept]
