"""What a run may do to a cluster, as tables."""

import pytest

from tazuna_pulumi.safety.facts import Action, Facts
from tazuna_pulumi.safety.rules import is_routine, is_worth_waiting, shape
from tests.safety.facts import (
    ABSENT,
    ADOPT,
    APP,
    BLIND,
    DESIRED,
    DESTROY,
    DOWN,
    DROP,
    MOVE,
    NEW,
    NO_NAMESPACE,
    ONLY,
    OURS,
    PART,
    PREVIEW,
    READS,
    READS_OTHER,
    STORED,
    THEIRS,
    A,
    B,
    beside,
    decided,
    declared,
    record,
    seen,
)

ALLOWED = {
    "nothing has changed": ({}, {}, OURS, None),
    "a first run goes anywhere": (NEW | {"server": None}, {"server": B}, ABSENT, None),
    "a preview without a cluster": ({}, PREVIEW | {"server": None}, {}, None),
    "its namesake in another cluster is read": ({}, READS, seen(mark="us", uid="2"), None),
    "a Secret is removed": ({}, DROP, OURS, None),
    "an unmarked Secret is removed": ({}, DROP, seen(), None),
    "a stranger's Secret is retained": ({"retained": True}, DROP, THEIRS, None),
    "a Secret that was never created is dropped": ({"storedSecrets": []}, DROP, THEIRS, None),
    "a tunnel has a new port": ({"clusterId": "x"}, {"clusterId": "x", "server": B}, OURS, None),
    "the cluster gets an id": ({}, {"clusterId": "x"}, OURS, None),
    "the cluster loses its id": ({"clusterId": "x"}, {}, OURS, None),
    "our own Secret got an owner reference": ({}, {}, seen(mark="us", owners=["A/b"]), None),
    "someone used kubectl": (
        {},
        {},
        seen(mark="us", foreignFieldsAtRisk=True),
        Action.KEEP_FOREIGN_FIELDS,
    ),
    "a refresh patches nothing": ({}, {}, seen(mark="us", foreignFieldsAtRisk=True) | PART, None),
    "a targeted rotation does": (
        {},
        declared(changes=True),
        seen(mark="us", foreignFieldsAtRisk=True) | PART,
        Action.KEEP_FOREIGN_FIELDS,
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
    "adoption with nothing there": (NEW, ADOPT, ABSENT, Action.CREATE),
    "adoption of what a killed update created": (NEW, ADOPT, OURS, None),
    "a rotation with adopt left on": ({}, ADOPT, seen(mark="us", sameData=False), None),
    "a preview of unknown values": ({}, ADOPT | PREVIEW | declared(known=False), OURS, None),
    "a move": ({}, MOVE, ABSENT, Action.CREATE),
    "a move back to a stale Secret": ({}, MOVE, seen(mark="us", sameData=False), Action.TAKE_OVER),
    "a move back to a current Secret": ({}, MOVE, OURS, None),
    "a backup was restored": ({}, declared(changes=True), seen(mark="us", uid="2"), None),
    "a destroy after that": ({}, DESTROY, seen(mark="us", uid="2"), None),
    "a preview that cannot see the state": (BLIND, PREVIEW, OURS, None),
    "a destroy": ({}, DESTROY, OURS, None),
    "a destroy through a new tunnel": (
        {"clusterId": "x"},
        DESTROY | {"clusterId": "x", "server": B},
        OURS,
        None,
    ),
}
WARNED = {
    "a preview that cannot read": ({}, ADOPT | PREVIEW, DOWN, "`pulumi up` examines"),
    "a deleted Secret under --target": ({}, {}, ABSENT | PART, 'creates the missing "ns/app"'),
    "a Secret without its mark": ({}, {}, seen(sameData=False), "have lost their owner mark"),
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
    "--replace on the anchor": (
        {"server": None, "acceptedCluster": B},
        {},
        {},
        "set move_to_cluster",
    ),
    "--target skipped the anchor": (
        {"server": None, "acceptedCluster": B},
        {},
        PART,
        "without --target",
    ),
    "the plugin sees another server": ({}, {}, OURS | {"pluginServer": B}, f"plugin at {B}"),
    "the plugin sees none": ({}, {}, OURS | {"pluginServer": None}, "plugin at no cluster"),
    "a targeted inline rotation": (
        {},
        declared(changes=True),
        PART | {"pluginServerUnverified": True},
        "cannot verify",
    ),
    "a move that removes": ({}, MOVE | DROP, {}, 'removes "ns/app"'),
    "a risky switch of providers": ({}, {"replacedBySwitch": "plugin"}, {}, "as it was"),
    "a switch on an old engine": ({}, {"replacedBySwitch": "engine"}, {}, "3.182 or newer"),
    "a new tunnel to an empty cluster": (
        {"clusterId": "x"},
        {"clusterId": "x", "server": B},
        ABSENT,
        "none of this component's Secrets",
    ),
    "a rotation of a namesake": ({}, {}, seen(uid="2"), "not the UID that this stack wrote"),
    "a removal of a namesake": ({}, DROP, seen(uid="2"), "wrote, and Pulumi would delete it"),
    "a namesake that a refresh has copied": (record(ownUid=""), {}, seen(), 'with "adopt"'),
    "a rotation of a stranger's": ({}, {}, THEIRS, 'hand_over=["ns/app"]'),
    "the same without the state": (BLIND, PREVIEW, THEIRS, "to leave it to them"),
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
    "an update that cannot read": ({}, {}, DOWN, "no answer\n  try again"),
    "the same under --target": ({}, {}, DOWN | PART, "no answer"),
    "a destroy that cannot read": ({}, DESTROY, DOWN, "no answer"),
    "an update that cannot see the state": (BLIND, {}, OURS, "state could not be read"),
    "a targeted removal that may not read": (
        {},
        DROP,
        {"forbidden": {APP: "get"}} | PART,
        "forbidden to get",
    ),
    "an adoption of unknown values": ({}, ADOPT | declared(known=False), OURS, "are not known"),
    "the wrong cluster hides the rest": ({}, ADOPT | {"server": B}, THEIRS, "points at"),
    "a destroy elsewhere": ({}, DESTROY | {"server": B}, {}, "make the context point there"),
    "a destroy of a stranger's": ({}, DESTROY, THEIRS, "and Pulumi would delete it"),
    "a destroy of an unmarked Secret through a new tunnel": (
        {"clusterId": "x"},
        DESTROY | {"clusterId": "x", "server": B},
        seen(uid="2"),
        "not the UID",
    ),
}


@pytest.mark.parametrize("case", ALLOWED)
def test_allowed(case):
    *facts, action = ALLOWED[case]
    assert decided(*facts)[:4] == ([], [], [], {APP: action} if action else {})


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
    assert (decision.actions, decision.overwrites) == ({}, False)


def test_a_missing_secret_is_restored():
    notice = 'missing from the cluster, and so created again: "ns/app"'
    assert decided({}, {}, ABSENT)[:4] == ([], [], [notice], {APP: Action.RESTORE})


def test_after_a_refresh_a_missing_secret_is_left_to_pulumi():
    assert decided({"refreshed": True}, {}, ABSENT)[:4] == ([], [], [], {})


@pytest.mark.parametrize(
    ("remembered", "desired", "shown_as"),
    [
        (NEW, ADOPT, '; Pulumi shows that as "create"'),
        ({}, ADOPT | MOVE, ""),
        (record(ownUid="0"), ADOPT, ""),
    ],
)
def test_an_adoption_is_counted(remembered, desired, shown_as):
    notice = f'adopt takes over 1 existing Secret ("ns/app"){shown_as}'
    assert decided(remembered, desired, seen())[:5] == (
        [],
        [],
        [notice],
        {APP: Action.TAKE_OVER},
        True,
    )


@pytest.mark.parametrize("live", [seen(), ABSENT])
def test_a_run_on_a_part_of_the_stack_neither_claims_nor_overwrites(live):
    assert decided(NEW, ADOPT, live | PART)[3:5] == ({}, False)


@pytest.mark.parametrize("memory", ["generated", "storedValues"])
@pytest.mark.parametrize("live", [OURS, OURS | PART])
def test_a_generated_value_is_kept_while_it_is_declared(memory, live):
    made = {memory: ["r/idle"]}
    desired = {"generated": {"r/idle": "unused", "r/never": "unused", "r/new": "used"}}
    decision = decided(made, desired, live)
    assert decision.generated == ["r/idle", "r/new"]


def test_every_objection_is_given_and_no_secret_is_patched():
    live = {"ns/fine": {}, "ns/taken": {"mark": "them"}, "ns/other": {"differences": ["x"]}}
    decision = decided(NEW, ADOPT | declared(*live), {"secrets": live})
    assert [refusal.split('"')[1] for refusal in decision.refusals] == ["ns/taken", "ns/other"]
    assert decision.actions == {}


@pytest.mark.parametrize(
    ("anchors", "desired", "live", "routine"),
    [
        ({}, {}, OURS, True),
        ({}, declared(changes=True), OURS, True),
        ({}, {}, DOWN, True),
        ({"shape": None}, {}, OURS, False),
        ({"generated": ["r/a"]}, {}, OURS, False),
        ({}, READS_OTHER, OURS, False),
        ({}, DROP, {}, False),
        ({}, declared(APP, "ns/new"), OURS, False),
        ({}, declared(keys=[]), OURS, False),
        ({}, declared(type="x/y"), OURS, False),
        ({}, declared(known=False), OURS, False),
        ({}, {}, THEIRS, False),
        ({}, {}, ABSENT, False),
        ({}, {}, seen(), False),
        ({}, {}, seen(mark="us", emptied=["K"]), False),
    ],
)
def test_a_preview_needs_the_state_unless_it_is_routine(anchors, desired, live, routine):
    anchors = STORED | {"shape": shape(DESIRED)} | anchors
    assert is_routine(Facts(anchors, DESIRED | PREVIEW | desired, live)) is routine


@pytest.mark.parametrize(
    ("remembered", "live", "worth_it"),
    [
        (STORED | NEW, ABSENT, True),
        (STORED | NEW, THEIRS, False),
        (NEW, THEIRS, True),
    ],
)
def test_a_run_that_is_refused_anyway_does_not_wait_for_a_namespace(remembered, live, worth_it):
    facts = Facts(remembered, DESIRED, live | {"missingNamespaces": ["other"]})
    assert is_worth_waiting(facts) is worth_it


@pytest.mark.parametrize(
    ("case", "python", "config", "package"),
    [
        (
            "another server",
            "set move_to_cluster to",
            "set moveToCluster to",
            "set moveToCluster to",
        ),
        ("the plugin sees another server", "env_vars", "env_vars", "envVars"),
        ("a missing namespace", "depends_on", "depends_on", "dependsOn"),
        ("another owner", 'Alias(name="<', 'Alias(name="<', '{name: "<'),
        (
            "a hand-written Secret",
            "retain_on_delete=True",
            "retain_on_delete=True",
            "retainOnDelete: true",
        ),
    ],
)
def test_a_refusal_spells_settings_as_the_caller_does(case, python, config, package):
    remembered, desired, live, _ = REFUSED[case]
    for spelling, setting in {"python": python, "config": config, "package": package}.items():
        (refusal,) = decided(remembered, desired | {"spelling": spelling}, live).refusals
        assert setting in refusal
