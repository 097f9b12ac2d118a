"""A desired Secret beside a live one: what differs, and the patches that are sent to it."""

import pytest

from tazuna_pulumi.core.annotations import LAST_APPLIED, OWNER_ANNOTATION, SERIALS_ANNOTATION
from tazuna_pulumi.core.desired import DesiredSecret, Target
from tazuna_pulumi.core.problems import Location
from tazuna_pulumi.core.tree import Text
from tazuna_pulumi.core.values import UNKNOWN
from tazuna_pulumi.safety.compare import compare, describe_live, live_keys, will_be_written
from tazuna_pulumi.safety.patches import KEEPER, keep_foreign_fields, take_over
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
        ({}, True, {"metadata": {}, "type": "Opaque"}, []),
        (DATA, True, live({"A": CANARY * 2}), ['keys with another value: "A"']),
        (DATA, True, live({"A": ""}), ['keys with another value: "A"']),
        (DATA, True, live({}), ['keys only in the files: "A"']),
        (DATA, True, live(type="x/y"), ['type: "x/y" there, "Opaque" in the files']),
        (DATA, True, live(immutable=True), ["it is immutable, so it could never be rotated"]),
        (DATA, True, live(metadata={"labels": {"team": "theirs"}}), []),
        ({"A": UNKNOWN}, True, live(), []),
        ({}, False, live(), []),
    ],
)
def test_objections_name_keys_and_never_a_value(data, complete, found, differences):
    compared = compare(DesiredSecret(TARGET, data, complete), found)
    assert compared["differences"] == differences
    assert_no_canary(str(compared))


def test_what_only_the_cluster_has_is_named_apart():
    metadata = {"labels": {"team": "x", "app": "y"}, "annotations": {LAST_APPLIED: CANARY}}
    found = live(DATA | {"B": CANARY}, metadata)
    extra = {"sameData": False, "differences": [], "extraKeys": ["B"], "extraMetadata": ["app"]}
    assert compare(DesiredSecret(TARGET, DATA), found) == extra | {"emptied": []}
    assert compare(DesiredSecret(TARGET, DATA, False), found)["extraKeys"] == []


def test_metadata_says_whose_a_secret_is():
    metadata = {
        "uid": "1",
        "annotations": {OWNER_ANNOTATION: "x", LAST_APPLIED: CANARY},
        "ownerReferences": [{"kind": "Certificate", "name": "web"}],
        "deletionTimestamp": "now",
    }
    facts = {"uid": "1", "mark": "x", "owners": ["Certificate/web"], "deleting": True}
    assert describe_live(live(metadata=metadata)) == facts


@pytest.mark.parametrize(
    ("text", "serials"), [('{"r/db": 2, "r/x": "?"}', {"r/db": 2}), ("[1]", None), ("{", None)]
)
def test_the_serials_of_generated_values_are_read_as_far_as_they_make_sense(text, serials):
    metadata = {"uid": "1", "annotations": {SERIALS_ANNOTATION: text}}
    assert describe_live(live(metadata=metadata)).get("serials") == serials


def test_a_token_that_kubernetes_fills_in_is_nobodys_key():
    found = live({"token": "", "ca.crt": "", "X": ""}, type="kubernetes.io/service-account-token")
    assert live_keys(found) == ["X"]


BEFORE = DesiredSecret(TARGET, DATA).body("us")


@pytest.mark.parametrize(
    ("data", "before", "changes"),
    [
        (DATA, BEFORE, False),
        ({}, BEFORE, True),
        ({}, {name: part for name, part in BEFORE.items() if name != "data"}, False),
        (DATA, DesiredSecret(TARGET, DATA).body(), True),
        (DATA, BEFORE | {"type": "x/y"}, True),
        (DATA, BEFORE | {"metadata": BEFORE["metadata"] | {"labels": {}}}, True),
        ({"A": UNKNOWN}, BEFORE, None),
        (DATA, None, None),
    ],
)
def test_whether_the_plugin_will_write(data, before, changes):
    assert will_be_written(DesiredSecret(TARGET, data), before) is changes


def claimed(**metadata):
    patch = take_over(DesiredSecret(TARGET, DATA), "us", live(DATA, metadata))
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


def test_a_claim_drops_the_serial_numbers_of_a_former_owner():
    changes = claimed(annotations={SERIALS_ANNOTATION: '{"random/db":3}'})
    assert changes["annotations"] == {OWNER_ANNOTATION: "us"}


def labels(*names):
    return {"f:metadata": {"f:labels": {f"f:{name}": {} for name in names}}}


@pytest.mark.parametrize(
    ("manager", "fields", "kept"),
    [
        ("helm", {"f:type": {}, "f:data": {".": {}, "f:A": {}}}, []),
        ("kubectl", {"f:stringData": {"f:A": {}}}, []),
        ("helm", labels("team"), []),
        ("helm", labels("team", "app") | {"f:data": {"f:A": {}}}, [labels("app")]),
        ("operator", {"f:metadata": {"f:finalizers": {}}}, [{"f:metadata": {"f:finalizers": {}}}]),
    ],
)
def test_a_claim_leaves_old_managers_only_the_fields_that_are_not_ours(manager, fields, kept):
    *others, _ = claimed(managedFields=[{"manager": manager, "fieldsV1": fields}])["managedFields"]
    assert others == [{"manager": manager, "fieldsV1": each} for each in kept]


@pytest.mark.parametrize("manager", ["pulumi-kubernetes", "kubectl-label", "before-first-apply"])
def test_a_claim_keeps_foreign_fields_from_managers_that_the_plugin_absorbs(manager):
    entries = [{"manager": manager, "fieldsV1": labels("team", "app")}]
    kept, _ = claimed(managedFields=entries)["managedFields"]
    assert (kept["manager"], kept["fieldsV1"]) == (KEEPER, labels("app"))


def data(*names):
    return {"f:data": {f"f:{name}": {} for name in names}}


def test_a_claim_after_a_move_back_drops_only_the_keys_that_the_plugin_wrote():
    managers = {"pulumi-kubernetes-1a2b": data("A", "STALE"), "kubectl-edit": data("THEIRS")}
    entries = [{"manager": name, "fieldsV1": fields} for name, fields in managers.items()]
    found = live({"A": "1", "STALE": "2", "THEIRS": "3"}, {"managedFields": entries})
    patch = {
        each["path"]: each["value"] for each in take_over(DesiredSecret(TARGET, DATA), "", found)
    }
    assert patch["/data"] == DATA | {"THEIRS": "3"}
    assert patch["/metadata/managedFields"][0]["fieldsV1"] == data("THEIRS")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"helm": labels("app")}, None),
        ({"kubectl-edit": data("A", "DROPPED")}, None),
        ({KEEPER: data("X")}, None),
        ({"kubectl-edit": data("A", "X")}, {KEEPER: data("X"), "kubectl-edit": data("A")}),
        ({KEEPER: data("X"), "kubectl-label": labels("app")}, {KEEPER: data("X") | labels("app")}),
        ({KEEPER: data("A", "X")}, {KEEPER: data("X")}),
    ],
)
def test_only_foreign_fields_are_taken_from_kubectl(before, after):
    entries = [{"manager": name, "fieldsV1": fields} for name, fields in before.items()]
    desired, deployed = DesiredSecret(TARGET, DATA), {"data": {"A": "", "DROPPED": ""}}
    patch = keep_foreign_fields(desired, deployed, live(metadata={"managedFields": entries}))
    assert ({e["manager"]: e["fieldsV1"] for e in patch[1]["value"]} if patch else None) == after
