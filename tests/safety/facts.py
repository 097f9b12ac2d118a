"""Facts for the tables of the safety rules: by default, one deployed Secret and no change."""

from tazuna_pulumi.safety.rules import decide

A, B = "https://a.example", "https://b.example"
APP = "ns/app"


def record(**changes):
    ours = {"secret": APP, "urn": "urn:app", "uid": "1", "ownUid": "1", "owner": "us", "cluster": A}
    ours |= {"keys": ["K"], "type": "Opaque"}
    return {"records": [ours | changes]}


def beside(**changes):
    """Our record, and that of another Secret of the stack."""
    other = record(secret="ns/db", urn="urn:db", uid="2", **changes)
    return {"records": record()["records"] + other["records"]}


def declared(*secrets, **changes):
    same = {"at": "app.yaml:3:5", "known": True, "changes": False, "rival": ""}
    same |= {"type": "Opaque", "keys": ["K"], "named": None}
    return {"secrets": dict.fromkeys(secrets or [APP], same | changes)}


def seen(**changes):
    """By default a Secret that is equal to the files and has no owner mark."""
    return {"secrets": {APP: {"uid": "1", "sameData": True} | changes}}


STORED = {"owner": "us", "server": A, "secrets": [APP]}
REMEMBERED = STORED | record()
WANTED = {
    "server": A,
    "clusterId": None,
    "action": "update",
    **dict.fromkeys(("adopt", "moving", "overwrites", "retained"), False),
    "allowRemoval": [],
    "spelling": "python",
    **declared(),
}
NEW, BLIND = {"records": [], "secrets": []}, {"records": None}
PREVIEW, DROP = {"action": "preview"}, {"secrets": {}}
DESTROY = DROP | {"action": "destroy"}
ADOPT = {"adopt": True, "overwrites": True}
MOVE = {"server": B, "moving": True, "overwrites": True}
OURS, THEIRS, ABSENT = seen(mark="us"), seen(mark="them"), {"secrets": {APP: None}}
DOWN = {"obstacle": {"message": "no answer", "hint": "try again"}}
READS = {"reads": {"1": "db.yaml:4:9"}}
READS_OTHER = {"reads": {"2": "db.yaml:4:9"}}
ONLY = {"only": True}
PART = {"unchecked": "partial"}
NO_NAMESPACE = ABSENT | {"missingNamespaces": ["ns"]}


def decided(remembered, wanted, live):
    return decide(REMEMBERED | remembered, WANTED | wanted, live)
