"""Facts for the tables of the safety rules: by default, one deployed Secret and no change."""

from tazuna_pulumi.safety.facts import Facts
from tazuna_pulumi.safety.rules import decide

A, B = "https://a.example", "https://b.example"
APP = "ns/app"


def record(**changes):
    ours = {"secret": APP, "urn": "urn:app", "uid": "1", "ownUid": "1", "owner": "us", "cluster": A}
    ours |= {"keys": ["K"], "type": "Opaque"}
    return {"storedSecrets": [ours | changes]}


def beside(**changes):
    """Our record, and that of another Secret of the stack."""
    other = record(secret="ns/db", urn="urn:db", uid="2", **changes)
    return {"storedSecrets": record()["storedSecrets"] + other["storedSecrets"]}


def declared(*secrets, **changes):
    same = {"at": "app.yaml:3:5", "known": True, "changes": False, "rival": ""}
    same |= {"type": "Opaque", "keys": ["K"], "named": None}
    return {"secrets": dict.fromkeys(secrets or [APP], same | changes)}


def seen(**changes):
    """By default a Secret that is equal to the files and has no owner mark."""
    return {"secrets": {APP: {"uid": "1", "sameData": True} | changes}}


STORED = {"owner": "us", "server": A, "secrets": [APP]}
REMEMBERED = STORED | record()
DESIRED = {
    "server": A,
    "clusterId": None,
    "operation": "update",
    **dict.fromkeys(("adopt", "moving", "overwrites", "retained"), False),
    "allowRemoval": [],
    "spelling": "python",
    **declared(),
}
NEW, BLIND = {"storedSecrets": [], "secrets": []}, {"storedSecrets": None}
PREVIEW, DROP = {"operation": "preview"}, {"secrets": {}}
DESTROY = DROP | {"operation": "destroy"}
ADOPT = {"adopt": True, "overwrites": True}
MOVE = {"server": B, "moving": True, "overwrites": True}
OURS, THEIRS, ABSENT = seen(mark="us"), seen(mark="them"), {"secrets": {APP: None}}
DOWN = {"obstacle": {"message": "no answer", "hint": "try again"}}
READS = {"reads": {"1": "db.yaml:4:9"}}
READS_OTHER = {"reads": {"2": "db.yaml:4:9"}}
ONLY = {"only": True}
PART = {"anchorSkipped": True}
NO_NAMESPACE = ABSENT | {"missingNamespaces": ["ns"]}


def decided(remembered, desired, live):
    return decide(Facts(REMEMBERED | remembered, DESIRED | desired, live))
