"""`diff`, against a real API server."""

import json
import re

import pytest

from devtools.certificates import self_signed
from tazuna_pulumi.cli.diff_output import _SENTENCES
from tests.diffs import MARKED, as_json, diff, findings
from tests.e2e.harness import OWNER
from tests.support import CANARY, ROOT, items, output


@pytest.fixture(autouse=True)
def ambient(repo, live, monkeypatch):
    repo.namespace = live.name
    monkeypatch.setenv("KUBECONFIG", str(live.cluster.kubeconfig))


def test_equal_secrets_give_one_line(repo, live):
    repo.values(A=CANARY, EMPTY="")
    live.create("app", {"A": CANARY, "EMPTY": ""}, labels={"theirs": "1"}, **MARKED)
    summary = '1 Secret in the context "a": 1 equal, 0 different, 0 missing'
    assert diff(repo, "--strict") == (0, [summary])
    secret = {"namespace": live.name, "name": "app", "manifest": "app", "state": "equal"}
    assert as_json(repo) == {
        "passed": True,
        "context": "a",
        "expiryDeadline": None,
        "allUsersKnown": True,
        "totals": {"equal": 1, "partlyCompared": 0, "different": 0, "missing": 0, "expiring": 0},
        "secrets": [secret | {"findings": [], "usedBy": []}],
    }


def test_each_kind_of_difference_is_named_without_a_value(repo, live):
    repo.write("secrets.env", f"A={CANARY}\nB=1\nC=1\n")
    repo.manifest(
        "app", secrets=[{"all": True}], outputs=[output("app", live.name, labels={"l": "1"})]
    )
    repo.manifest("absent", static={"A": "1"})
    live.create("app", {"A": f"{CANARY}2", "C": "1", "D": CANARY}, kind="x.example/y", **MARKED)
    assert diff(repo) == (
        3,
        [
            "absent: missing",
            "app: different",
            '  keys with another value: "A"',
            '  keys only in the files: "B"',
            '  type: "x.example/y" there, "Opaque" in the files',
            '  keys only in the cluster: "D"',
            '  labels that are missing or have another value: "l"',
            '2 Secrets in the context "a": 0 equal, 1 different, 1 missing',
        ],
    )
    found = findings(repo)
    assert {each.pop("level") for each in found["absent"] + found["app"]} == {"difference"}
    assert found == {
        "absent": [{"kind": "missing", "keys": ["A"]}],
        "app": [
            {"kind": "valuesDiffer", "keys": ["A"]},
            {"kind": "keysOnlyInFiles", "keys": ["B"]},
            {
                "kind": "fieldDiffers",
                "field": "type",
                "inCluster": "x.example/y",
                "inFiles": "Opaque",
            },
            {"kind": "keysOnlyInCluster", "keys": ["D"]},
            {"kind": "metadataDiffers", "field": "labels", "names": ["l"]},
        ],
    }


def test_json_has_every_key_where_the_text_counts_the_rest(repo, live):
    keys = [f"K{number:02}" for number in range(40)]
    repo.manifest("app", static=dict.fromkeys(keys, "1"))
    live.create("app", dict.fromkeys(keys, CANARY), **MARKED)
    assert diff(repo)[1][1].endswith(" more")
    assert findings(repo)["app"][0]["keys"] == keys


def test_a_secret_that_is_being_deleted_is_different(repo, live):
    repo.values(A="1")
    live.create("app", {"A": "1"}, finalizers=["example.com/hold"], **MARKED)
    live.delete("app")
    assert diff(repo)[1][:2] == ["app: different", "  it is being deleted"]
    assert findings(repo) == {"app": [{"kind": "beingDeleted", "level": "difference"}]}


def test_owners_and_certificates_are_notes_that_only_strict_counts(repo, live):
    certificate = self_signed(days=5)[0]
    owner = {"apiVersion": "v1", "kind": "Secret", "name": "a"}
    secrets = {"a": MARKED, "b": MARKED, "stray": {"annotations": {OWNER: "theirs"}}, "owned": {}}
    for name, metadata in secrets.items():
        data = {"ca.crt": certificate if name == "b" else self_signed()[0]}
        repo.manifest(name, static=data)
        owners = [owner | {"uid": live.uid("a")}] if name == "owned" else []
        live.create(name, data, ownerReferences=owners, **metadata)
    code, lines = diff(repo)
    assert (code, diff(repo, "--strict")[0]) == (0, 3)
    assert [line[:52] for line in lines[:-1]] == [
        "b: equal",
        '  note: the live "ca.crt" is a certificate that expi',
        "owned: equal",
        '  note: it is owned by "Secret/a", and would be dele',
        "  note: it has no owner mark, so no stack has adopte",
        "stray: equal",
        '  note: its owner mark, "theirs", is not that of the',
    ]
    found = findings(repo, "--strict")
    assert found["owned"] + found["stray"] == [
        {"kind": "ownerReferences", "level": "note", "owners": ["Secret/a"]},
        {"kind": "noOwnerMark", "level": "note"},
        {"kind": "otherOwnerMark", "level": "note", "mark": "theirs"},
    ]


def test_what_only_pulumi_knows_is_not_compared(repo, live):
    repo.provider("stack", "pulumi")
    repo.provider("random", "generated", values={"db": {}})
    previous = {"db.previous": {"mapTo": "old", "optional": True}}
    entries = [{"provider": "random", "items": items("db") | previous}]
    repo.manifest("app", secrets=entries, static={"A": "1"}, templates={"url": "x{{ .db }}"})
    repo.manifest("open", provider="stack", secrets=[{"all": True}])
    live.create("app", {"A": "1", "db": CANARY, "url": CANARY}, **MARKED)
    live.create("open", {"any": CANARY}, **MARKED)
    code, lines = diff(repo)
    assert code == diff(repo, "--strict")[0] == 0
    assert (lines[0], lines[2]) == ("app: partly compared", "open: partly compared")
    assert lines[1].endswith('only Pulumi knows them: the values of "db", "old", "url"')
    assert lines[3].endswith("only Pulumi knows them: its keys and values")
    assert lines[4].endswith(": 0 equal, 0 different, 0 missing, 2 partly compared")
    document, unknown = as_json(repo), {"kind": "valuesUnknown", "level": "notCompared"}
    assert [(each["state"], *each["findings"]) for each in document["secrets"]] == [
        ("partlyCompared", unknown | {"keys": ["db", "old", "url"], "allKeysKnown": True}),
        ("partlyCompared", unknown | {"keys": [], "allKeysKnown": False}),
    ]
    assert (document["totals"]["equal"], document["totals"]["partlyCompared"]) == (0, 2)

    live.delete("app")
    live.create("app", {"A": "2", "url": CANARY}, **MARKED)
    code, lines = diff(repo)
    assert code == 3
    assert lines[1:3] == ['  keys with another value: "A"', '  keys only in the files: "db"']
    assert lines[-1].endswith(": 0 equal, 1 different, 0 missing, 1 partly compared")


def test_context_matches_is_checked_before_any_source(repo, live, op):
    repo.spec = {"context_matches": ["production"]}
    repo.manifest("app", provider="", secrets=[{"uri": "op://h/prod/i", "items": items("A")}])
    assert 'the context "a" does not match "production"' in repo.errors("diff")
    assert op.calls() == []
    op.item("i", {"A": "1"})
    other = repo.write("other", live.cluster.config("production") | {"current-context": ""})
    assert diff(repo, "--kubeconfig", str(other), "--context", "production")[0] == 3


@pytest.mark.parametrize("verbs", [("get",), ("list",)])
def test_many_secrets_are_listed_or_else_got(repo, live, verbs):
    names = [f"s{number}" for number in range(60)]
    repo.manifest("app", static={"A": "1"}, outputs=[output(name, live.name) for name in names])
    for name in names[1:]:
        live.create(name, {"A": "1"}, **MARKED)
    code, lines = diff(repo, "--kubeconfig", str(repo.write("user", live.user(*verbs))))
    assert (code, lines[0], len(lines)) == (3, "s0: missing", 2)


def test_a_source_that_follows_kubectl_must_be_in_the_compared_cluster(repo, live, monkeypatch):
    config = live.cluster.config()
    config["clusters"].append({"name": "b", "cluster": {"server": "https://127.0.0.1:1"}})
    config["contexts"].append({"name": "b", "context": {"cluster": "b"}})
    monkeypatch.setenv("KUBECONFIG", str(repo.write("config", config | {"current-context": "b"})))
    live.create("source", {"A": "1"})
    repo.provider("source", "kubernetes")
    entry = {"uri": f"kubernetes://{live.name}/source", "all": True}
    repo.manifest("app", provider="source", secrets=[entry])
    assert 'set "context" on the provider' in repo.run("diff", "--context=a").err
    repo.provider("source", "kubernetes", context="a")
    assert diff(repo, "--context=a")[1][-1].endswith("1 missing")


def test_a_problem_is_no_difference(repo, live):
    repo.values(A="1")
    assert "there is no kubeconfig at" in repo.errors("diff", "--kubeconfig", "absent")
    assert 'has no context "b"' in repo.errors("diff", "--context", "b")
    user = str(repo.write("user", live.user("create")))
    assert "is forbidden to get" in repo.errors("diff", "--kubeconfig", user)
    (repo.folder / "secrets.env").unlink()
    assert "cannot read secrets.env" in repo.errors("diff")
    assert "cannot read secrets.env" in repo.errors("diff", "--format=json")


def test_the_manual_has_the_shape_of_the_json_and_every_kind(repo, live):
    page = (ROOT / "docs/reference/cli.md").read_text()
    assert [kind for kind in ("missing", *_SENTENCES) if f"| `{kind}` |" not in page] == []
    repo.values(A="1")
    shown, real = json.loads(re.findall("```json(.*?)```", page, re.S)[0]), as_json(repo)
    assert list(shown) == list(real)
    assert list(shown["totals"]) == list(real["totals"])
    assert list(shown["secrets"][0]) == list(real["secrets"][0])
