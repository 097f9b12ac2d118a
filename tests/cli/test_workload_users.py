"""The workloads in `list --live` and `diff`, against a real API server."""

import json

import pytest

from devtools.proxy import json_reply
from tests.e2e.harness import OWNER
from tests.support import CANARY, items, output
from tests.workloads import env, env_from, rows, volume, workload


@pytest.fixture(autouse=True)
def shop(repo, live, monkeypatch):
    repo.namespace = live.name
    monkeypatch.setenv("KUBECONFIG", str(live.cluster.kubeconfig))
    repo.values(TOKEN=CANARY, OTHER="1", SPARE="2")
    live.add(
        workload("deployment/web", env("TOKEN"), volume("TOKEN")),
        workload("cronjob/report", env("OTHER")),
        workload("deployment/unrelated", env_from("another")),
    )


def used_by(repo, *flags):
    result = repo.run("list", "--live", "--format=json", *flags)
    assert result.code == 0, result.err
    return {row["key"]: row["usedBy"] for row in json.loads(result.out)}


def test_list_adds_the_users_of_each_key_and_reads_no_source(repo):
    (repo.folder / "secrets.env").unlink()
    assert used_by(repo) == {"OTHER": ["cronjob/report"], "SPARE": [], "TOKEN": ["deployment/web"]}
    assert used_by(repo, "--uses", "token") == {"TOKEN": ["deployment/web"]}
    heading, *lines = rows(repo.run("list", "--live").out)
    assert heading.endswith("FIELD USED BY")
    assert [line.split()[-1] for line in lines] == ["cronjob/report", "-", "deployment/web"]
    assert "usedBy" not in repo.run("list", "--format=json").out


@pytest.mark.parametrize("kind", ["deployment", "deploy", "Deployment", "deployments.apps"])
def test_the_row_of_all_has_every_user_and_a_listed_workload_counts(repo, live, kind):
    listing = output("app", live.name, restart=[f"{kind}/unrelated"])
    repo.manifest("app", secrets=[{"all": True}], outputs=[listing])
    repo.manifest("printed", secrets=[{"items": items("TOKEN")}], outputs=[{"stdout": {}}])
    every = ["cronjob/report", "deployment/unrelated", "deployment/web"]
    assert used_by(repo) == {"*": every, "TOKEN": []}


def test_list_asks_one_cluster_and_only_with_live(repo):
    assert "only with --live" in repo.errors("list", "--context", "a")
    repo.spec["environments"] = {"staging": {}, "production": {"context_matches": ["^prod$"]}}
    repo.save()
    assert "choose one of them with -e" in repo.errors("list", "--live")
    assert 'the context "a"' in repo.errors("list", "--live", "-e", "production")
    assert used_by(repo, "-e", "staging")["TOKEN"] == ["deployment/web"]


def test_diff_names_the_users_of_the_keys_that_differ(repo, live):
    assert '  "TOKEN": used by deployment/web (env, volume)' in repo.run("diff").out
    live.create("app", {"TOKEN": CANARY, "OTHER": "old", "SPARE": "old"}, annotations={OWNER: "us"})
    assert repo.run("diff").out.splitlines()[1:-1] == [
        '  keys with another value: "OTHER", "SPARE"',
        '  "OTHER": used by cronjob/report (env)',
    ]
    (secret,) = json.loads(repo.run("diff", "--format=json").out)["secrets"]
    assert secret["usedBy"] == [{"key": "OTHER", "workload": "cronjob/report", "how": ["env"]}]


def test_diff_lists_no_workload_when_nothing_differs(repo, live, kube_proxy):
    live.create("app", {"TOKEN": CANARY, "OTHER": "1", "SPARE": "2"})
    assert repo.run("diff").code == 0
    assert [each.path for each in kube_proxy.seen if "/secrets" not in each.path] == []


def test_kinds_that_may_not_be_listed_are_named_in_one_line(repo, live, monkeypatch):
    rules = [
        {"apiGroups": [""], "resources": ["secrets"], "verbs": ["get"]},
        {"apiGroups": ["apps", "batch"], "resources": ["*"], "verbs": ["list"]},
    ]
    monkeypatch.setenv("KUBECONFIG", str(repo.write("config", live.user(rules=rules))))
    for command in (["list", "--live"], ["diff"]):
        result = repo.run(*command)
        (line,) = result.err.splitlines()
        assert f'the pods, serviceaccounts, ingresses in "{live.name}" were not examined' in line
        assert "deployment/web" in result.out
    assert used_by(repo)["SPARE"] == ["?"]
    assert not json.loads(repo.run("diff", "--format=json").out)["allUsersKnown"]


def test_a_long_list_is_read_in_pages(repo, live, kube_proxy, monkeypatch):
    monkeypatch.setattr("tazuna_pulumi.kube.paging._PAGE_SIZES", (1,))
    assert used_by(repo)["TOKEN"] == ["deployment/web"]
    assert sum("/deployments?" in each.path for each in kube_proxy.seen) == 2


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (json_reply(500, {"message": CANARY}), "HTTP status 500"),
        (json_reply(200, {"kind": "PodList", "metadata": {}, "items": [CANARY]}), "cannot list"),
    ],
)
def test_a_list_that_fails_is_never_taken_for_an_empty_one(repo, kube_proxy, reply, message):
    kube_proxy.intercept = lambda seen: reply if "/pods" in seen.path else None
    assert message in repo.errors("list", "--live")
    result = repo.run("diff")
    assert (result.code, "the workloads were not examined" in result.err) == (3, True)
    assert not json.loads(repo.run("diff", "--format=json").out)["allUsersKnown"]
