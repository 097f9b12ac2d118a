"""Stacks that earlier releases deployed. A recording is never edited or made again."""

import json
import shutil
from importlib.metadata import version
from pathlib import Path

import pytest

from tests.e2e.harness import Namespace

pytestmark = pytest.mark.matrix

RECORDINGS = sorted(Path(__file__).with_name("recorded").iterdir())
OF_THE_PACKAGE = {"0.4.0"}
# The oldest and the newest of the ready-made program's stacks also move to the package.
WAYS = [(path, path.name in OF_THE_PACKAGE) for path in RECORDINGS]
WAYS += [(path, True) for path in RECORDINGS if path.name in ("0.1.0", "0.3.0")]
PROGRAM = """
    const { secrets, values } = new Secrets("tazuna", { guardDeletes: %s });
    return { secrets, values };
"""


@pytest.mark.parametrize(
    ("recording", "package"), WAYS, ids=lambda each: getattr(each, "name", each)
)
def test_a_recorded_stack_previews_with_no_change_and_rotates(
    new_project, cluster, recording, package
):
    project = new_project("project")

    def run(command, *, same=False):
        if package:
            project.in_node(command, expectNoChanges=same)
        else:
            getattr(project, command)(*["--expect-no-changes"] * same)

    shutil.copytree(recording, project.folder, dirs_exist_ok=True)
    project.env["PULUMI_CONFIG_PASSPHRASE"] = "recorded"
    project.kubeconfig(cluster.config("local"), current="local")
    live = Namespace(cluster, "recorded")
    live.kubectl("create", "-f", recording / "secret.json")
    before, data = live.get(), live.data()

    # Only what is not ours to keep is brought up to date: the server's port and the SDK's version.
    state = json.loads((recording / "stack.json").read_text())
    resources = {each["type"].rpartition(":")[2]: each for each in state["deployment"]["resources"]}
    anchor, guard = resources["Anchor"], resources.get("DeleteGuard")
    anchor["inputs"]["server"] = anchor["outputs"]["cluster"] = cluster.server
    for side in ("inputs", "outputs"):
        if guard:
            guard[side]["server"] = cluster.server
        resources["kubernetes"][side]["version"] = version("pulumi-kubernetes")
    project.write("stack.json", json.dumps(state))
    project.init("recorded").pulumi("stack", "import", "--file=stack.json")
    outputs = project.outputs()

    project.node(PROGRAM % json.dumps(bool(guard)))
    run("preview", same=True)
    run("up", same=True)
    assert (live.get(), project.outputs()) == (before, outputs)
    assert outputs["secrets"] == resources["Stack"]["outputs"]["secrets"]

    project.write("app.yaml", (recording / "app.yaml").read_text().replace("TOKEN", "RENAMED"))
    run("up")
    data["RENAMED"] = data.pop("TOKEN")
    assert live.data() == data
    if "PASSWORD" in data:
        text = (recording / "tazuna.yaml").read_text()
        project.write("tazuna.yaml", text.replace('rotation: "2"', 'rotation: "3"'))
        run("up")
        assert live.data()["OLD"] == data["PASSWORD"] != live.data()["PASSWORD"]
    assert live.uid() == before["metadata"]["uid"]
    project.destroy()
    assert live.all() == {}
    live.kubectl("delete", "namespace", "recorded")
