"""Stacks that earlier releases deployed. A recording is never edited or made again."""

import json
import shutil
from importlib.metadata import version
from pathlib import Path

import pytest

from tests.e2e.harness import Namespace

RECORDINGS = sorted(Path(__file__).with_name("recorded").iterdir())


@pytest.mark.parametrize("recording", RECORDINGS, ids=lambda path: path.name)
def test_a_recorded_stack_previews_with_no_change_and_rotates(new_project, cluster, recording):
    project = new_project("project")
    shutil.copytree(recording, project.folder, dirs_exist_ok=True)
    project.env["PULUMI_CONFIG_PASSPHRASE"] = "recorded"
    project.kubeconfig(cluster.config("local"), current="local")
    live = Namespace(cluster, "recorded")
    live.kubectl("create", "-f", recording / "secret.json")
    before, data = live.get(), live.data()

    # Only what is not ours to keep is brought up to date: the server's port and the SDK's version.
    state = json.loads((recording / "stack.json").read_text())
    resources = {each["type"]: each for each in state["deployment"]["resources"]}
    anchor = resources["pulumi-python:dynamic/tazuna:Anchor"]
    anchor["inputs"]["server"] = anchor["outputs"]["cluster"] = cluster.server
    for side in ("inputs", "outputs"):
        if guard := resources.get("pulumi-python:dynamic/tazuna:DeleteGuard"):
            guard[side]["server"] = cluster.server
        resources["pulumi:providers:kubernetes"][side]["version"] = version("pulumi-kubernetes")
    project.write("stack.json", json.dumps(state))
    project.init("recorded").pulumi("stack", "import", "--file=stack.json")
    outputs = project.outputs()

    project.preview("--expect-no-changes")
    project.up("--expect-no-changes")
    assert (live.get(), project.outputs()) == (before, outputs)
    assert outputs["secrets"] == resources["pulumi:pulumi:Stack"]["outputs"]["secrets"]

    project.write("app.yaml", (recording / "app.yaml").read_text().replace("TOKEN", "RENAMED"))
    project.up()
    data["RENAMED"] = data.pop("TOKEN")
    assert live.data() == data
    if "PASSWORD" in data:
        text = (recording / "tazuna.yaml").read_text()
        project.write("tazuna.yaml", text.replace('rotation: "2"', 'rotation: "3"'))
        project.up()
        assert live.data()["OLD"] == data["PASSWORD"] != live.data()["PASSWORD"]
    assert live.uid() == before["metadata"]["uid"]
    project.destroy()
    assert live.all() == {}
    live.kubectl("delete", "namespace", "recorded")
