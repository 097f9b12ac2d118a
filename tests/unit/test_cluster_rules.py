"""What a run may do to a cluster, as tables: the rules, and the anchor that applies them."""

import pytest

from tazuna_pulumi.cluster.rules import decide
from tazuna_pulumi.infra.anchor import AnchorProvider

A, B = "https://a.example", "https://b.example"
REMEMBERED = {"owner": "us", "server": A, "ownProvider": True, "secrets": ["ns/app"]}
WANTED = {
    "server": A,
    "ownProvider": True,
    "secrets": ["ns/app"],
    **dict.fromkeys(("preview", "adopt", "moving", "overwrites"), False),
}
ADOPT = {"adopt": True, "overwrites": True}
MOVE = {"server": B, "moving": True, "overwrites": True}
DOWN = {"obstacle": {"at": "app.yaml:3:5", "message": "no answer", "hint": "try again"}}


def seen(secret="ns/app", **changes):
    """By default a Secret that exists, is equal to the files and has no owner."""
    equal = {"known": True, "exists": True, "mark": "", "sameData": True, "differences": []}
    return {"secret": secret, "at": "app.yaml:3:5"} | equal | changes


def one(**changes):
    return {"secrets": [seen(**changes)]}


ALLOWED = {
    "nothing has changed": ({}, {}, {}, {}),
    "a first run goes anywhere": ({"server": None, "secrets": []}, {"server": B}, {}, {}),
    "a preview without a cluster": ({}, {"server": None, "preview": True}, {}, {}),
    "a Secret is removed": ({}, {"secrets": []}, {}, {}),
    "a tunnel has a new port": ({"clusterId": "x"}, {"clusterId": "x", "server": B}, {}, {}),
    "the cluster gets an id": ({}, {"clusterId": "x"}, {}, {}),
    "the cluster loses its id": ({"clusterId": "x"}, {}, {}, {}),
    "adoption of an equal Secret": ({}, ADOPT, one(), {"ns/app": "claim"}),
    "adoption with nothing there": ({}, ADOPT, one(exists=False), {}),
    "a rotation with adopt left on": ({}, ADOPT, one(mark="us", sameData=False), {}),
    "a preview of unknown values": ({}, ADOPT | {"preview": True}, one(known=False, mark="us"), {}),
    "a move": ({}, MOVE, one(exists=False), {"ns/app": "create"}),
    "a move with adoption": ({}, MOVE | ADOPT, one(), {"ns/app": "claim"}),
    "a move back to a stale Secret": (
        {},
        MOVE,
        one(mark="us", sameData=False),
        {"ns/app": "claim"},
    ),
    "a move back to a current Secret": ({}, MOVE, one(mark="us"), {}),
    "a move with the caller's provider": (
        {"ownProvider": False},
        MOVE | {"ownProvider": False, "overwrites": False},
        {},
        {},
    ),
}
REFUSED = {
    "another server": ({}, {"server": B}, {}, f"to {A}, but the kubeconfig now points at {B}"),
    "another server in a preview": ({}, {"server": B, "preview": True}, {}, f'to "{B}"'),
    "another id at one address": ({"clusterId": "x"}, {"clusterId": "y"}, {}, f'"x" ({A})'),
    "a first id with another server": ({}, {"clusterId": "x", "server": B}, {}, 'to "x"'),
    "--target skipped the anchor": ({"server": None, "accepted": B}, {}, {}, "without --target"),
    "a move that removes": ({}, MOVE | {"secrets": []}, {"secrets": []}, 'removes "ns/app"'),
    "to the caller's provider": ({}, {"ownProvider": False}, {}, "deployed with its own"),
    "to an own provider": ({"ownProvider": False}, {"server": None}, {}, "with the caller's"),
    "a move onto a Secret": ({}, MOVE, one(), 'app.yaml:3:5: error: the Secret "ns/app" already'),
    "adoption of another value": ({}, ADOPT, one(differences=["a key"]), "the files\n  a key\n"),
    "another owner": ({}, ADOPT, one(mark="them"), "kubectl -n ns annotate secret app"),
    "another owner in a move": ({}, MOVE, one(mark="them"), "belongs to another stack"),
    "an update that cannot read": ({}, ADOPT, DOWN, "app.yaml:3:5: error: no answer\n  try again"),
    "an update that did not look": ({}, ADOPT, {}, "could not be examined"),
    "an update of unknown values": ({}, ADOPT, one(known=False), "are not known in this update"),
    "the wrong cluster hides the rest": ({}, ADOPT | {"server": B}, one(mark="them"), "points at"),
}


@pytest.mark.parametrize("case", ALLOWED)
def test_allowed(case):
    remembered, wanted, live, patches = ALLOWED[case]
    assert decide(REMEMBERED | remembered, WANTED | wanted, live) == ([], [], patches)


@pytest.mark.parametrize("case", REFUSED)
def test_refused(case):
    remembered, wanted, live, message = REFUSED[case]
    (refusal,), _, patches = decide(REMEMBERED | remembered, WANTED | wanted, live)
    assert message in refusal
    assert patches == {}


def test_a_preview_that_cannot_read_only_warns():
    decision = decide(REMEMBERED, WANTED | ADOPT | {"preview": True}, DOWN)
    assert decision == ([], ["no answer; `pulumi up` examines the live Secrets"], {})


def test_every_objection_is_given_and_no_secret_is_patched():
    secrets = [seen("ns/fine"), seen("ns/taken", mark="them"), seen("ns/other", differences=["x"])]
    refusals, _, patches = decide(REMEMBERED, WANTED | ADOPT, {"secrets": secrets})
    assert sorted(refusal.split('"')[1] for refusal in refusals) == ["ns/other", "ns/taken"]
    assert patches == {}


def check(olds, wanted=(), live=()):
    intent = {"wanted": WANTED | dict(wanted), "live": dict(live)}
    return AnchorProvider().check(olds, {"owner": "new", "intent": intent})


@pytest.mark.parametrize(
    ("olds", "wanted", "stored"),
    [
        ({}, {}, {"owner": "new"}),
        (REMEMBERED, {"secrets": ["ns/b"]}, {"secrets": ["ns/b"]}),
        (REMEMBERED, {"clusterId": "x"}, {"clusterId": "x"}),
        (REMEMBERED, {"server": B, "moving": True}, {"server": B}),
        (REMEMBERED | {"clusterId": "x"}, {"server": None}, {"clusterId": "x"}),
    ],
)
def test_the_anchor_keeps_its_owner_and_stores_the_cluster_that_it_accepts(olds, wanted, stored):
    result = check(olds, wanted)
    assert (result.inputs, result.failures) == (REMEMBERED | {"clusterId": None} | stored, [])


@pytest.mark.parametrize(
    ("olds", "wanted", "live", "message"),
    [
        (REMEMBERED, {"server": B}, {}, "now points at"),
        (REMEMBERED, ADOPT, one(mark="new"), "belongs to another stack"),
        ({}, ADOPT, one(mark="us"), "belongs to another stack"),
    ],
)
def test_the_anchor_refuses_by_what_the_state_holds(olds, wanted, live, message):
    (failure,) = check(olds, wanted, live).failures
    assert message in failure.reason
