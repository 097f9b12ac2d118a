"""The commands of the tutorial and of the CI recipe, as they stand in the manual."""

import os
import re
import subprocess
import sys

import yaml

from tests.e2e.harness import OFFLINE, Namespace
from tests.support import ROOT, assert_no_warning


def shell(script, folder, **variables):
    done = subprocess.run(
        ["sh", "-ec", script],
        cwd=folder,
        env=os.environ | variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout
    return done.stdout


def test_the_tutorial(tmp_path, cluster):
    page = (ROOT / "docs" / "tutorial.md").read_text()
    steps = re.findall(r"^```sh\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", page, re.M | re.S)
    script = "echo '<next step>'\n".join(commands for commands, _ in steps)
    said = shell(script, tmp_path, KUBECONFIG=str(cluster.kubeconfig), **OFFLINE)
    for (_, promised), printed in zip(steps, said.split("<next step>"), strict=True):
        assert [line for line in promised.splitlines() if line not in printed] == [], printed
    assert "-token" not in said
    assert_no_warning(said)
    assert "shop" not in Namespace(cluster, "default", create=False).all()


def test_the_ci_recipe(tmp_path, live):
    (text,) = re.findall(r"^```yaml\n(.*?)^```", (ROOT / "docs" / "ci.md").read_text(), re.M | re.S)
    steps = {
        each.get("name"): each.get("run")
        for each in yaml.safe_load(text)["jobs"]["secrets"]["steps"]
    }
    state = {"PULUMI_BACKEND_URL": tmp_path.as_uri()}
    cluster = {"KUBECONFIG": str(live.cluster.kubeconfig)}
    set_up = f"""
        tazuna-pulumi init main && ln -s '{sys.prefix}' main/.venv
        sed -i 's/namespace: default/namespace: {live.name}/' main/tazuna.yaml
        pulumi stack init production --cwd main
        cp -R main branch && rm branch/secrets.env
    """
    shell(set_up, tmp_path, **state)
    shell(steps["Check each commit"], tmp_path / "branch")
    assert "create" in shell(steps["Preview a pull request"], tmp_path / "branch", **state)
    shell(steps["Deploy a merge"], tmp_path / "main", **state, **cluster)
    assert "1 equal" in shell(steps["Look for drift every hour"], tmp_path / "main", **cluster)
