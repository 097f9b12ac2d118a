"""What a run may do to a cluster, as tables: the rules, and the anchor that applies them."""

import json

import pytest

from tazuna_pulumi.cluster.facts import Decision
from tazuna_pulumi.cluster.rules import decide, is_routine
from tazuna_pulumi.infra.anchor import AnchorProvider

A, B = "https://a.example", "https://b.example"
APP = "ns/app"


def record(**changes):
    ours = {"secret": APP, "urn": "urn:app", "uid": "1", "keys": ["K"], "owner": "us", "cluster": A}
    return {"records": [ours | changes]}


def beside(**changes):
    """Our record, and that of another Secret of the stack."""
    other = record(secret="ns/db", urn="urn:db", uid="2", **changes)
    return {"records": record()["records"] + other["records"]}


def declared(*secrets, **changes):
    same = {"at": "app.yaml:3:5", "known": True, "changes": False, "rival": ""}
    return {"secrets": dict.fromkeys(secrets or [APP], same | changes)}


def seen(**changes):
    """By default a Secret that is equal to the files and has no owner mark."""
    return {"secrets": {APP: {"uid": "1", "sameData": True} | changes}}


STORED = {"owner": "us", "server": A, "ownProvider": True, "secrets": [APP]}
REMEMBERED = STORED | record()
WANTED = {
    "server": A,
    "clusterId": None,
    "ownProvider": True,
    "action": "update",
    **dict.fromkeys(("adopt", "moving", "overwrites", "guarded", "retained"), False),
    **declared(),
}
NEW, BLIND = {"records": [], "secrets": []}, {"records": None}
PREVIEW, DROP = {"action": "preview"}, {"secrets": {}}
DESTROY = DROP | {"action": "destroy", "guarded": True}
ADOPT = {"adopt": True, "overwrites": True}
MOVE = {"server": B, "moving": True, "overwrites": True}
OURS, THEIRS, ABSENT = seen(mark="us"), seen(mark="them"), {"secrets": {APP: None}}
DOWN = {"obstacle": {"message": "no answer", "hint": "try again"}}
READS = {"reads": {"1": "db.yaml:4:9"}}
READS_OTHER = {"reads": {"2": "db.yaml:4:9"}}
ONLY = {"only": True}
PART = {"unchecked": "partial"}
NO_NAMESPACE = ABSENT | {"missingNamespaces": ["ns"]}

ALLOWED = {
    "nothing has changed": ({}, {}, OURS, None),
    "a first run goes anywhere": (NEW | {"server": None}, {"server": B}, ABSENT, None),
    "a preview without a cluster": ({}, PREVIEW | {"server": None}, {}, None),
    "its namesake in another cluster is read": ({}, READS, seen(mark="us", uid="2"), None),
    "a Secret is removed": ({}, DROP, OURS, None),
    "an unmarked Secret is removed": ({}, DROP, seen(), None),
    "a stranger's Secret is retained": ({"retained": True}, DROP, THEIRS, None),
    "a Secret that was never created is dropped": ({"records": []}, DROP, THEIRS, None),
    "a tunnel has a new port": ({"clusterId": "x"}, {"clusterId": "x", "server": B}, OURS, None),
    "the cluster gets an id": ({}, {"clusterId": "x"}, OURS, None),
    "the cluster loses its id": ({"clusterId": "x"}, {}, OURS, None),
    "our own Secret got an owner reference": ({}, {}, seen(mark="us", owners=["A/b"]), None),
    "someone used kubectl": ({}, {}, seen(mark="us", exposed=True), "shield"),
    "a refresh shields nothing": ({}, {}, seen(mark="us", exposed=True) | PART, None),
    "a targeted rotation does": (
        {},
        declared(changes=True),
        seen(mark="us", exposed=True) | PART,
        "shield",
    ),
    "only, and nothing is dropped": ({}, ONLY, OURS, None),
    "it reads what the cluster fills": (beside(owner="", keys=[]), READS_OTHER, OURS, None),
    "the name is taken in another cluster": (
        record(owner="x", cluster=B, uid="2"),
        {},
        ABSENT,
        None,
    ),
    "the rival of a Secret that is ours": ({}, declared(rival="other"), OURS, None),
    "adoption with nothing there": (NEW, ADOPT, ABSENT, "create"),
    "adoption of what a killed update created": (NEW, ADOPT, OURS, None),
    "a rotation with adopt left on": ({}, ADOPT, seen(mark="us", sameData=False), None),
    "a preview of unknown values": ({}, ADOPT | PREVIEW | declared(known=False), OURS, None),
    "a move": ({}, MOVE, ABSENT, "create"),
    "a move back to a stale Secret": ({}, MOVE, seen(mark="us", sameData=False), "claim"),
    "a move back to a current Secret": ({}, MOVE, OURS, None),
    "a destroy": (BLIND, DESTROY, OURS, None),
    "a destroy through a new tunnel": (
        BLIND | {"clusterId": "x"},
        DESTROY | {"clusterId": "x", "server": B},
        OURS,
        None,
    ),
}
WARNED = {
    "a preview that cannot read": ({}, ADOPT | PREVIEW, DOWN, "`pulumi up` examines"),
    "an ordinary update that cannot read": ({}, {}, DOWN, "going on without examining"),
    "a deleted Secret": ({}, {}, ABSENT, 'missing from the cluster: "ns/app"\n  `pulumi up --ref'),
    "a Secret without its mark": ({}, {}, seen(sameData=False), "unmarked in the cluster"),
    "a missing namespace in a preview": (NEW, PREVIEW, NO_NAMESPACE, '"ns" does not exist'),
    "a missing namespace under --target": (NEW, {}, NO_NAMESPACE | PART, '"ns" does not exist'),
    "adoption under --target": (NEW, ADOPT, seen() | PART, "without --target adopts"),
    "labels that are not in the files": (NEW, ADOPT, seen(extraMetadata=["x"]), '"ns/app": "x"'),
}
REFUSED = {
    "only, and a Secret is dropped": ({}, ONLY | DROP, OURS, 'no longer have the Secrets "ns/app"'),
    "only, and a value is lost": ({"generated": ["r/a"]}, ONLY, OURS, 'the generated values "r/a"'),
    "a Secret is read and written": ({}, READS, OURS, "db.yaml:4:9: error: this reads the Secret"),
    "a Secret is read and dropped": ({}, READS | DROP, OURS, "the same component would delete"),
    "a Secret is read and adopted": (NEW, READS | ADOPT, seen(), "the same component writes"),
    "another server": ({}, {"server": B}, {}, f"to {A}, but the kubeconfig now points at {B}"),
    "another server in a preview": ({}, PREVIEW | {"server": B}, {}, f'to "{B}"'),
    "another id at one address": ({"clusterId": "x"}, {"clusterId": "y"}, {}, f'"x" ({A})'),
    "a first id with another server": ({}, {"clusterId": "x", "server": B}, {}, 'to "x"'),
    "--replace on the anchor": ({"server": None, "accepted": B}, {}, {}, "set move_to_cluster"),
    "--target skipped the anchor": ({"server": None, "accepted": B}, {}, PART, "without --target"),
    "the plugin sees another server": ({}, {}, OURS | {"pluginServer": B}, f"plugin at {B}"),
    "the plugin sees none": ({}, {}, OURS | {"pluginServer": None}, "plugin at no cluster"),
    "a targeted inline rotation": (
        {},
        declared(changes=True),
        {"unchecked": "partial and inline"},
        "cannot verify",
    ),
    "a move that removes": ({}, MOVE | DROP, {}, 'removes "ns/app"'),
    "to the caller's provider": ({}, {"ownProvider": False}, {}, "deployed with its own"),
    "to an own provider": ({"ownProvider": False}, {"server": None}, {}, "with the caller's"),
    "a rotation of a stranger's": ({}, {}, THEIRS, "pulumi state delete urn:app"),
    "the same without the state": (BLIND, {}, THEIRS, "pulumi state delete <its URN>"),
    "a removal of a stranger's": ({}, DROP, THEIRS, "and Pulumi would delete it"),
    "a controller has replaced ours": ({}, {}, seen(owners=["A/b"]), 'is owned by "A/b"'),
    "a Secret that exists": (NEW, {}, seen(), 'app.yaml:3:5: error: the Secret "ns/app" already'),
    "one that a killed update created": (NEW, {}, OURS, "is not in this stack's state"),
    "a renamed component": (record(owner="old"), ADOPT, seen(), "rename it with an alias"),
    "a hand-written Secret": (record(owner="", cluster=""), ADOPT, seen(), "the old resource"),
    "a rival": (NEW, ADOPT | declared(rival="other"), seen(), 'by the component "other"'),
    "a move onto a Secret": ({}, MOVE, seen(), "already exists"),
    "adoption of another value": (NEW, ADOPT, seen(differences=["a key"]), "the files\n  a key\n"),
    "adoption of more keys": (NEW, ADOPT, seen(extraKeys=["X"]), "do not adopt this Secret"),
    "adoption from an operator": (NEW, ADOPT, seen(owners=["ExternalSecret/x"]), "to Orphan"),
    "adoption of a dying Secret": (NEW, ADOPT, seen(deleting=True), "is being deleted"),
    "another owner": (NEW, ADOPT, THEIRS, "kubectl -n ns annotate secret app"),
    "another owner in a move": ({}, MOVE, THEIRS, "grep -c them"),
    "it reads another component's": (beside(owner="x"), READS_OTHER, OURS, "another component of"),
    "it reads a hand-written one": (beside(owner=""), READS_OTHER, OURS, "another resource of"),
    "a missing namespace": (NEW, {}, NO_NAMESPACE, '"ns" does not exist'),
    "a forbidden namespace": (NEW, {}, {"forbidden": {APP: "create"}}, "forbidden to create"),
    "an adoption that cannot read": ({}, ADOPT, DOWN, "no answer\n  try again"),
    "a guarded update that cannot read": ({}, {"guarded": True}, DOWN, "no answer"),
    "an adoption that did not look": ({}, ADOPT, {}, "could not be examined"),
    "an adoption of unknown values": ({}, ADOPT | declared(known=False), OURS, "are not known"),
    "the wrong cluster hides the rest": ({}, ADOPT | {"server": B}, THEIRS, "points at"),
    "a destroy elsewhere": (BLIND, DESTROY | {"server": B}, {}, "make the context point there"),
    "a destroy of a stranger's": (BLIND, DESTROY, THEIRS, "and Pulumi would delete it"),
    "a destroy of an unmarked Secret through a new tunnel": (
        BLIND | {"clusterId": "x"},
        DESTROY | {"clusterId": "x", "server": B},
        seen(),
        "the server's address is new",
    ),
}


def decided(remembered, wanted, live):
    return decide(REMEMBERED | remembered, WANTED | wanted, live)


@pytest.mark.parametrize("case", ALLOWED)
def test_allowed(case):
    *facts, patch = ALLOWED[case]
    assert decided(*facts)[:4] == ([], [], [], {APP: patch} if patch else {})


@pytest.mark.parametrize("case", WARNED)
def test_warned(case):
    *facts, message = WARNED[case]
    refusals, (warning,), *_ = decided(*facts)
    assert refusals == []
    assert message in warning


@pytest.mark.parametrize("case", REFUSED)
def test_refused(case):
    *facts, message = REFUSED[case]
    decision = decided(*facts)
    (refusal,) = decision.refusals
    assert message in refusal
    assert (decision.patches, decision.overwrite) == ({}, False)


@pytest.mark.parametrize(("remembered", "wanted"), [(NEW, ADOPT), ({}, ADOPT | MOVE)])
def test_an_adoption_is_counted(remembered, wanted):
    notice = 'adopt takes over 1 existing Secret ("ns/app"); Pulumi shows that as "create"'
    assert decided(remembered, wanted, seen())[:5] == ([], [], [notice], {APP: "claim"}, True)


@pytest.mark.parametrize("live", [seen(), ABSENT])
def test_a_run_on_a_part_of_the_stack_neither_claims_nor_overwrites(live):
    assert decided(NEW, ADOPT, live | PART)[3:5] == ({}, False)


@pytest.mark.parametrize("memory", ["generated", "stored"])
@pytest.mark.parametrize("live", [OURS, OURS | PART])
def test_a_generated_value_is_kept_while_it_is_declared(memory, live):
    made = {memory: ["r/idle", "r/gone"]}
    wanted = {"generated": {"r/idle": "unused", "r/never": "unused", "r/new": "used"}}
    decision = decided(made, wanted, live)
    assert decision.generated == ["r/idle", "r/new"]
    (warning,) = decision.warnings
    assert '"r/gone" is no longer declared, so it will be lost' in warning


def test_every_objection_is_given_and_no_secret_is_patched():
    live = {"ns/fine": {}, "ns/taken": {"mark": "them"}, "ns/other": {"differences": ["x"]}}
    decision = decided(NEW, ADOPT | declared(*live), {"secrets": live})
    assert [refusal.split('"')[1] for refusal in decision.refusals] == ["ns/taken", "ns/other"]
    assert decision.patches == {}


@pytest.mark.parametrize(
    ("anchors", "wanted", "live", "routine"),
    [
        (STORED, {}, OURS, True),
        (STORED, declared(changes=True), OURS, True),
        (STORED, {}, DOWN, True),
        ({}, {}, OURS, False),
        (STORED, READS_OTHER, OURS, False),
        (STORED, DROP, {}, False),
        (STORED, declared(APP, "ns/new"), OURS, False),
        (STORED, {}, THEIRS, False),
        (STORED, {}, ABSENT, False),
        (STORED, {}, seen(), False),
    ],
)
def test_a_preview_needs_the_state_unless_it_is_routine(anchors, wanted, live, routine):
    assert is_routine(anchors, WANTED | PREVIEW | wanted, live) is routine


@pytest.fixture
def check(tmp_path):
    def run(olds, wanted=(), live=OURS, state=BLIND):
        intent = {"remembered": state, "wanted": WANTED | dict(wanted), "live": live}
        intent |= {"route": None, "receipt": str(run.receipt)}
        return AnchorProvider().check(olds, {"owner": "new", "intent": json.dumps(intent)})

    run.receipt = tmp_path / "receipt"
    return run


@pytest.mark.parametrize(
    ("olds", "wanted", "stored"),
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
def test_the_anchor_keeps_its_owner_and_stores_what_it_accepts(check, olds, wanted, stored):
    result = check(olds, wanted, ABSENT)
    unset = {"clusterId": None, "retained": None}
    assert (result.inputs, result.failures) == (STORED | unset | stored, [])
    assert Decision(*json.loads(check.receipt.read_text())).refusals == []


def test_in_a_preview_the_anchor_leaves_the_decision_to_the_program(check):
    assert check(STORED, PREVIEW, THEIRS).failures == []
    assert json.loads(check.receipt.read_text()) == [STORED, {}]


def test_a_replaced_anchor_keeps_its_owner(check):
    result = check({}, state={"owner": "us", "accepted": A} | record())
    assert (result.inputs["owner"], result.failures) == ("us", [])


@pytest.mark.parametrize(
    ("olds", "wanted", "live", "message"),
    [
        (STORED, {"server": B}, {}, "now points at"),
        (STORED, ADOPT, seen(mark="new"), "belongs to another stack"),
        ({}, ADOPT, OURS, "belongs to another stack"),
    ],
)
def test_the_anchor_refuses_by_what_the_state_holds(check, olds, wanted, live, message):
    (failure,) = check(olds, wanted, live).failures
    assert message in failure.reason
    assert not check.receipt.exists()
