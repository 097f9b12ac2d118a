"""The commands of the tutorial and of the CI recipe, as they stand in the manual."""

import os
import re
import subprocess
import sys

import yaml

from tests.e2e.harness import OFFLINE, Namespace
from tests.support import CANARY, ROOT, Files, assert_no_warning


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


def test_the_ci_recipe(tmp_path, live, vault, github, monkeypatch):
    page = (ROOT / "docs" / "ci.md").read_text()
    workflow, root_file = re.findall(r"^```yaml\n(.*?)^```", page, re.M | re.S)
    (administration,) = re.findall(r"^```sh\n(.*?)^```", page, re.M | re.S)
    assert "VAULT_TOKEN" not in workflow
    assert yaml.safe_load(workflow)["permissions"]["id-token"] == "write"
    steps = {
        each.get("name"): each.get("run")
        for each in yaml.safe_load(workflow)["jobs"]["secrets"]["steps"]
    }
    issuer = "https://token.actions.githubusercontent.com"
    shell(administration.replace(issuer, github.api.address), tmp_path)
    vault.write_data("secret/data/shop/database", data={"data": {"password": CANARY}})
    monkeypatch.delenv("VAULT_TOKEN")

    state = {"PULUMI_BACKEND_URL": tmp_path.as_uri()}
    cluster = {"KUBECONFIG": str(live.cluster.kubeconfig)}
    set_up = f"""
        tazuna-pulumi init . && ln -s '{sys.prefix}' .venv
        pulumi stack init production
    """
    files = Files(tmp_path / "main", live.name)
    files.folder.mkdir()
    shell(set_up, files.folder, **state)
    entry = {"uri": "vault://secret/shop/*", "all": {"sanitize": True}}
    files.manifest("app", provider="vault", secrets=[entry])
    files.write("tazuna.yaml", root_file)

    shell(steps["Check each commit"], files.folder)
    assert "create" in shell(steps["Preview a pull request"], files.folder, **state)
    assert github.issued == []
    shell(steps["Deploy a merge"], files.folder, **state, **cluster)
    assert live.data() == {"database_password": CANARY}
    assert "1 equal" in shell(steps["Look for drift every hour"], files.folder, **cluster)

    github.claims |= {"environment": "review", "ref": "refs/pull/1/merge"}
    assert "claims do not fit the role" in shell("! tazuna-pulumi build", files.folder)
