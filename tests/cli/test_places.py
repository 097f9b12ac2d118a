"""`namespaceSelector` and `merge` in the files and in the commands."""

import itertools
import json
from urllib.parse import quote

import pytest
import yaml

from tazuna_pulumi.core.annotations import MERGED_PREFIX
from tests.e2e.harness import OWNER, Namespace
from tests.support import CANARY, output


def outputs(repo, *places, name="app"):
    secrets = [{"kubernetesSecret": {"name": "app", **place}} for place in places]
    repo.manifest(name, static={"A": "1"}, outputs=secrets)


def by(**selector):
    return {"namespaceSelector": selector}


def expression(key, operator, *values):
    return {"key": key, "operator": operator, "values": list(values)}


@pytest.fixture
def ambient(repo, live, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(live.cluster.kubeconfig))


@pytest.mark.parametrize(
    ("place", "message"),
    [
        (by() | {"namespace": "a"}, '"namespace" and "namespaceSelector" are both set'),
        ({"namespaceSelector": None}, '"namespace" is required'),
        ({"namespaceSelector": "pull=true"}, "must be a mapping"),
        (by(matchLabels=None), "has no condition"),
        (by(matchLabels={}, matchExpressions=[]), "has no condition"),
        (by(pull="true"), "has no condition"),
        (by(matchLabels={"a b": "c"}), "not a valid label key"),
        (by(matchLabels={"a": "b,c"}), "has an invalid value"),
        (by(matchLabels={"a": "{{ .Vars.nope }}"}), "nope"),
        (by(matchExpressions=[expression("a", "In")]), 'needs "values"'),
        (by(matchExpressions=[expression("a", "Exists", "b")]), 'takes no "values"'),
        (by(matchExpressions=[expression("a", "in", "b")]), 'must be "In" or'),
        ({"namespace": "a", "merge": True, "labels": {"a": "b"}}, '"labels" cannot be set'),
        ({"namespace": "a", "merge": True, "type": "Opaque"}, '"type" cannot be set'),
        ({"namespace": "a", "annotations": {MERGED_PREFIX + "x": "1"}}, "is reserved"),
    ],
)
def test_a_wrong_output(repo, place, message):
    outputs(repo, place)
    assert message in repo.errors()


def test_without_a_cluster_a_selector_stands_for_its_namespaces(repo):
    outputs(repo, by(matchLabels={"pull": True}, matchExpressions=[expression("a/b", "Exists")]))
    for command in ("check", "list"):
        assert "<pull=true,a/b>/app" in repo.run(command).out
    assert yaml.safe_load(repo.run("build").out)["metadata"]["namespace"] == "<pull=true,a/b>"


def test_merged_keys_are_not_built_as_a_secret(repo):
    outputs(repo, {"namespace": "a", "merge": True})
    assert "a/app (merge)" in repo.run("check").out
    built = yaml.safe_load(repo.run("build", "--show-secrets").out)
    assert (built["kind"], built["data"], built.get("type")) == ("SecretPatch", {"A": "MQ=="}, None)


def test_a_selector_matches_what_the_api_server_says(repo, live, ambient):
    key = live.name
    for number, labels in enumerate([{}, {key: "a"}, {key: "b"}, {key: ""}, {key: "a", "x": "y"}]):
        metadata = {"name": f"{key}-{number}", "labels": labels}
        live.api.request("POST", "/api/v1/namespaces", {"metadata": metadata})
    conditions = {
        f"{key} in (a,b)": expression(key, "In", "a", "b"),
        f"{key} notin (a)": expression(key, "NotIn", "a"),
        f"{key}=": expression(key, "In", ""),
        key: expression(key, "Exists"),
        "!x": expression("x", "DoesNotExist"),
    }
    for chosen in [(), *zip(conditions), *itertools.combinations(conditions, 2)]:
        outputs(
            repo, by(matchExpressions=[conditions[each] for each in chosen]) if chosen else by()
        )
        built = json.loads(repo.run("build", "--live", "--format=json").out)["items"]
        query = quote(",".join(chosen))
        _, reply = live.api.request("GET", f"/api/v1/namespaces?labelSelector={query}")
        active = [each for each in reply["items"] if each["status"]["phase"] == "Active"]
        expected = [each["metadata"]["name"] for each in active]
        assert [each["metadata"]["namespace"] for each in built] == expected


def test_a_selector_that_matches_nothing_is_named(repo, live, ambient):
    outputs(repo, by(matchLabels={live.name: "ture"}))
    assert 'no namespace matches the selector of "app"' in repo.warnings("diff")


def test_only_equal_outputs_of_one_manifest_may_overlap(repo, live, ambient):
    own = by(matchLabels={"kubernetes.io/metadata.name": live.name})
    other = Namespace(live.cluster, f"{live.name}-b")
    outputs(repo, own, {"namespaces": [live.name, other.name]})
    rows = json.loads(repo.run("list", "--live", "--format=json").out)
    assert [row["namespace"] for row in rows] == [live.name, other.name]
    assert f"{live.name}/app: missing" in repo.run("diff").out

    outputs(repo, own, {"namespace": live.name, "labels": {"a": "b"}})
    assert "is already an output" in repo.errors("diff")
    outputs(repo, own)
    outputs(repo, {"namespace": live.name}, name="second")
    assert "is already an output" in repo.errors("diff")


def test_diff_compares_each_stack_with_its_own_keys(repo, live, ambient):
    marks = {OWNER: "owner", MERGED_PREFIX + "us": json.dumps({"keys": ["A", "B"]})}
    live.create("app", {"A": "1", "B": "2", "THEIRS": CANARY}, annotations=marks)

    def diff(merge, **static):
        repo.manifest("app", static=static, outputs=[output("app", live.name, merge=merge)])
        result = repo.run("diff", "--strict")
        return result.code, [line.strip() for line in result.out.splitlines()[1:-1]]

    assert diff(True, A="1", B="2") == diff(False, THEIRS=CANARY) == (0, [])
    assert diff(True, A="3", C="4") == (
        3,
        [
            'keys with another value: "A"',
            'keys only in the files: "C"',
            'keys only in the cluster: "B"',
        ],
    )
