"""Stacks that earlier releases deployed. A recording is never edited or made again."""

import json
import re
import shutil
from functools import partial
from importlib.metadata import version
from pathlib import Path

import pytest

from tests.e2e.harness import Namespace
from tests.workloads import env, workload

pytestmark = [pytest.mark.matrix, pytest.mark.once("each recording has its own program")]

RECORDED = Path(__file__).with_name("recorded")
RESTORED, OF_THE_PACKAGE, CALLERS = "0.5.0-restore", "0.4.0", "0.4.0-callers-provider"
UP_TO_DATE = ("0.5.0", RESTORED)
MERGED, HANDED_OVER = "0.5.0-merge", "0.5.0-hand-over"
WAYS = [(path.name, path.name == OF_THE_PACKAGE) for path in sorted(RECORDED.glob("*/"))]
WAYS = [way for way in WAYS if way[0] not in (MERGED, HANDED_OVER)]
# Two stacks of the repository's own program also move to the package.
WAYS += [("0.1.0", True), ("0.3.0", True)]
PROGRAM = """
    const { secrets, values } = new Secrets("tazuna");
    return { secrets, values };
"""


def can_switch_providers(project):
    return project.cli_version() >= (3, 182)


@pytest.fixture
def live(cluster):
    namespace = Namespace(cluster, "recorded")
    yield namespace
    namespace.kubectl("delete", "namespace", "recorded")


@pytest.fixture
def restore(new_project, cluster, live):
    """Makes a project with a recording's files and state, and creates its Secret."""

    def run(name, edit=lambda resources: None):
        project, recording = new_project("project"), RECORDED / name
        shutil.copytree(recording, project.folder, dirs_exist_ok=True)
        project.env["PULUMI_CONFIG_PASSPHRASE"] = "recorded"
        project.kubeconfig(cluster.config("local"), current="local")
        live.kubectl("create", "-f", recording / "secret.json")

        # Only what is not ours to keep is brought up to date: the port and the SDK's version.
        state = json.loads((recording / "stack.json").read_text())
        resources = {r["type"].rpartition(":")[2]: r for r in state["deployment"]["resources"]}
        anchor, guard = resources["Anchor"], resources.get("DeleteGuard")
        anchor["inputs"]["server"] = anchor["outputs"]["cluster"] = cluster.server
        for side in ("inputs", "outputs"):
            if guard:
                guard[side]["server"] = cluster.server
            if "MergedKeys" in resources:
                resources["MergedKeys"][side]["destination"]["server"] = cluster.server
            resources["kubernetes"][side]["version"] = version("pulumi-kubernetes")
        edit(resources)
        project.write("stack.json", json.dumps(state))
        project.init("recorded").pulumi("stack", "import", "--file=stack.json")
        assert project.outputs()["secrets"] == resources["Stack"]["outputs"]["secrets"]
        return project

    return run


@pytest.mark.parametrize(("recording", "package"), WAYS)
def test_a_recorded_stack_opens_with_no_secret_changed_and_rotates(
    restore, live, recording, package
):
    project = restore(recording)
    before, data, outputs = live.get(), live.data(), project.outputs()
    project.node(PROGRAM)
    if recording == CALLERS and not can_switch_providers(project):
        pytest.skip("this Pulumi CLI refuses the switch, which has a test of its own")

    def run(command, *, same=False):
        if package:
            return project.in_node(command, expectNoChanges=same)
        return getattr(project, command)(*["--expect-no-changes"] * same)

    assert "v1:Secret: (" not in run("preview", same=recording in UP_TO_DATE)
    run("up", same=recording in UP_TO_DATE)
    assert (live.get(), project.outputs()) == (before, outputs)
    run("preview", same=True)

    project.write("app.yaml", (project.folder / "app.yaml").read_text().replace("TOKEN", "RENAMED"))
    run("up")
    data["RENAMED"] = data.pop("TOKEN")
    assert live.data() == data
    if "PASSWORD" in data:
        text = (project.folder / "tazuna.yaml").read_text()
        project.write("tazuna.yaml", text.replace('rotation: "2"', 'rotation: "3"'))
        run("up")
        assert live.data()["OLD"] == data["PASSWORD"] != live.data()["PASSWORD"]
    assert live.uid() == before["metadata"]["uid"]
    project.destroy()
    assert live.all() == {}


@pytest.mark.parametrize("package", [False, True])
def test_recorded_merged_keys_stay_until_they_are_removed(restore, live, package):
    project = restore(MERGED)
    before, outputs = live.get(), project.outputs()
    project.node(PROGRAM.replace('"tazuna"', '"tazuna", {inputs: {stack: {LATE: "made-up too"}}}'))
    project.in_node("up") if package else project.up()
    assert (live.get(), project.outputs()) == (before, outputs)
    project.destroy()
    assert list(live.data()) == ["THEIRS"]


def test_a_recorded_hand_over_ends_with_nothing_deleted(restore, live):
    project = restore(HANDED_OVER)
    before, outputs = live.all(), project.outputs()
    project.up()
    assert (live.all(), project.outputs()) == (before, outputs)
    project.preview("--expect-no-changes")
    project.destroy()
    assert live.all() == {"gone": before["gone"]}


def set_recipe(project, recipe):
    text = (project.folder / "tazuna.yaml").read_text()
    project.write("tazuna.yaml", re.sub(r"db: \{.*\}", f"db: {{{recipe}}}", text))


def passwords(live):
    return live.data()["PASSWORD"], live.data()["OLD"]


@pytest.mark.parametrize("recording", ["0.3.0", OF_THE_PACKAGE, "0.5.0"])
def test_a_stack_that_does_not_know_its_previous_rotation_is_asked(restore, live, recording):
    project = restore(recording)
    project.node(PROGRAM)
    up = partial(project.in_node, "up") if recording == OF_THE_PACKAGE else project.up
    before, (second, first) = live.get(), passwords(live)
    set_recipe(project, 'rotation: "1"')
    assert "does not know whether that is the previous one" in up(fails=True)
    assert live.get() == before

    set_recipe(project, 'rotation: "1", restore: true')
    up()
    assert (passwords(live), live.uid()) == ((first, second), before["metadata"]["uid"])


def test_such_a_stack_rotates_to_any_text_with_consent(restore, live):
    project = restore("0.5.0")
    second, _ = passwords(live)
    set_recipe(project, "rotation: spring")
    project.set_as_told(project.preview(fails=True))
    project.up()
    assert live.data()["OLD"] == second != live.data()["PASSWORD"]


def test_a_recorded_stack_remembers_its_rotations_and_its_restore(restore, live):
    project = restore(RESTORED)
    present, previous = passwords(live)
    for recipe, refusal in (("", "whose value is gone"), ("rotation: bad", "is the previous one")):
        set_recipe(project, recipe)
        assert refusal in project.up(fails=True)
    set_recipe(project, "length: 20, rotation: bad, restore: true")
    assert "other settings" not in project.up()
    assert passwords(live) == (previous, present)


def test_a_restart_that_a_recorded_stack_still_owes_is_made_up_for(restore, live):
    project = restore("0.5.0-restart")
    live.add(workload("deployment/web", env("TOKEN")), workload("deployment/other", env("KEPT")))
    for _ in range(2):
        project.up()
        assert live.restarts() == {"deployment/web": 1}


def test_a_switch_from_the_callers_provider_waits_for_a_run_that_keeps_that(restore, live):
    def without_an_identifier(resources):
        for side in ("inputs", "outputs"):
            del resources["kubernetes"][side]["clusterIdentifier"]

    project = restore(CALLERS, without_an_identifier)
    if not can_switch_providers(project):
        pytest.skip("this Pulumi CLI refuses every switch")
    before = live.all()
    project.component('context="local"', name="tazuna")
    for run in (project.preview, project.up):
        assert "first run `pulumi up` with that provider passed as it was" in run(fails=True)

    mine = 'k8s.Provider("mine", kubeconfig="", context="local")'
    project.component(f"opts=ResourceOptions(provider={mine})", name="tazuna")
    project.pulumi("up", "--yes")
    project.component('context="local"', name="tazuna")
    project.pulumi("up", "--yes")
    assert live.all() == before


def test_secrets_of_the_callers_provider_can_also_switch_by_adoption(restore, live):
    project = restore(CALLERS)
    before, data, outputs = live.all(), live.data(), project.outputs()
    if not can_switch_providers(project):
        for run in (project.preview, project.up):
            assert "with Pulumi 3.182 or newer" in run(fails=True)
        assert live.all() == before

    project.pulumi("state", "delete", "--yes", project.urn(":Secret", "tazuna/recorded/app"))
    mine = 'opts=ResourceOptions(provider=k8s.Provider("mine", kubeconfig="", context="local"))'
    for adopt in (True, False):
        project.component(f"adopt={adopt}, {mine}", name="tazuna")
        project.pulumi("up", "--yes")
    assert (live.data(), project.outputs()) == (data, outputs)

    project.write("app.yaml", (project.folder / "app.yaml").read_text().replace("TOKEN", "RENAMED"))
    project.up()
    data["RENAMED"] = data.pop("TOKEN")
    assert (live.data(), live.uid()) == (data, before["app"]["metadata"]["uid"])
