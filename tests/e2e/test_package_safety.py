"""What keeps Secrets and values from being lost or shown, through the package."""

import pytest

from tests.support import CANARY, items

pytestmark = [pytest.mark.matrix, pytest.mark.once("the programs use the package already")]

EXPORTING = 'const { values } = new Secrets("app", %s); return { values };'


def test_a_missing_secret_a_namesake_and_another_cluster(project, live, elsewhere):
    elsewhere.create("app", {"TOKEN": "a stranger's"})
    project.values(TOKEN=CANARY)
    project.kubeconfig(live.cluster.config("prod"), current="prod")
    project.node(EXPORTING % "{}")
    project.in_node("up")
    for refresh in (False, True):
        live.delete("app")
        project.in_node("up", refresh=refresh)
        assert live.data() == {"TOKEN": CANARY}

    live.delete("app")
    live.create("app", {"TOKEN": "by helm"}, manager="helm")
    before = live.all(), elsewhere.all()
    for refusal in (project.in_node("up", fails=True), project.destroy(fails=True)):
        assert "not the UID that this stack wrote" in refusal
    project.kubeconfig(elsewhere.cluster.config("prod"), current="prod")
    assert "now points at" in project.destroy(fails=True)
    assert (live.all(), elsewhere.all()) == before


def test_consent_an_older_state_and_ignored_retention(project, live):
    project.provider("random", "generated", values={"db": {}})
    project.manifest("app", provider="random", secrets=[{"items": items("db")}])
    project.manifest("other", static={"A": "1"}, entry={"tags": ["other"]})
    project.node(EXPORTING % "{}")
    project.in_node("up")
    project.write("old.json", project.pulumi("stack", "export"))
    project.provider("random", "generated", values={"db": {"rotation": "2"}})
    project.in_node("up")
    second = project.learn(live)

    project.pulumi("stack", "import", "--file=old.json")
    assert "the stack's state is older than the cluster" in project.in_node("up", fails=True)
    project.node(EXPORTING % "{ adopt: true }")
    project.in_node("up")
    assert project.outputs()["values"]["app"] == live.data() == second

    setting = f'allowRemoval: ["{live.name}/app"]'
    project.node(EXPORTING % '{ tags: ["other"] }')
    assert setting in project.in_node("preview", fails=True)
    project.node(EXPORTING % f'{{ tags: ["other"], {setting} }}')
    project.in_node("up")
    assert set(live.all()) == {"other"}

    project.config("retainOnDelete", "true")
    assert "which this program would ignore" in project.in_node("up", fails=True)


def test_a_plan_prints_no_value(project, live):
    project.env["PULUMI_EXPERIMENTAL"] = "true"
    project.values(TOKEN=CANARY)
    project.node(EXPORTING % "{}")
    project.in_node("up")
    project.in_node("preview", plan="plan.json")
    project.values(TOKEN=f"{CANARY}2")
    assert "violates plan" in project.in_node("up", fails=True, plan="plan.json")
    assert live.data() == {"TOKEN": CANARY}
