"""The commands of the tutorial and of the first guides, as they stand in the manual."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from tests.e2e.harness import OFFLINE, Namespace
from tests.e2e.manual import blocks, shell
from tests.e2e.test_install import as_git_url, as_wheel, copy_checkout
from tests.support import ROOT, assert_no_warning

TUTORIAL = (ROOT / "docs" / "tutorial.md").read_text()


def follow_the_tutorial(folder, cluster, **variables):
    steps = re.findall(r"^```sh\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", TUTORIAL, re.M | re.S)
    script = "echo '<next step>'\n".join(commands for commands, _ in steps)
    said = shell(script, folder, KUBECONFIG=str(cluster.kubeconfig), **OFFLINE, **variables)
    for (_, promised), printed in zip(steps, said.split("<next step>"), strict=True):
        assert [line for line in promised.splitlines() if line not in printed] == [], printed
    assert "-token" not in said
    # Git says this when pip clones a repository on the same machine.
    assert_no_warning(said.replace("warning: filtering not recognized by server", ""))
    assert "shop" not in Namespace(cluster, "default", create=False).all()


def test_the_tutorial(tmp_path, cluster):
    follow_the_tutorial(tmp_path, cluster)


@pytest.mark.matrix
@pytest.mark.parametrize(("row", "package"), [("A wheel", as_wheel), ("Its git URL", as_git_url)])
def test_the_tutorial_after_a_clean_install(tmp_path, cluster, row, package):
    checkout = copy_checkout(tmp_path / "tazuna-pulumi")
    package(checkout)
    place = checkout / "dist" if package is as_wheel else tmp_path
    (install,) = re.findall(rf"^\| {row} \| `(.*)` \|$", TUTORIAL, re.M)
    # Nothing may come from the environment that runs the tests.
    path = os.environ["PATH"].replace(str(Path(sys.executable).parent), str(tmp_path / "venv/bin"))
    shell(f"{sys.executable} -m venv venv", tmp_path)
    shell(install.replace("/path/to", str(place)), tmp_path, PATH=path, **OFFLINE)

    follow_the_tutorial(tmp_path, cluster, PATH=path)
    requirement = (tmp_path / "tutorial" / "requirements.txt").read_text()
    assert f"file://{checkout}" in requirement.replace("//localhost/", "///")


@pytest.mark.matrix
def test_two_environments_a_lock_and_a_rollback(tmp_path, cluster, live, vault):
    # One cluster plays both, so each environment gets a namespace of its own.
    spaces = {n: Namespace(cluster, f"{live.name}-{n}") for n in ("staging", "production")}
    folder = tmp_path / "my-secrets"
    variables = OFFLINE | {
        "KUBECONFIG": str(shutil.copy(cluster.kubeconfig, tmp_path / "kubeconfig")),
        "PULUMI_BACKEND_URL": tmp_path.as_uri(),
        "PULUMI_CONFIG_PASSPHRASE": "made-up",
        "PULUMI_SKIP_CONFIRMATIONS": "true",
    }

    def run(script, where=folder):
        said = shell(script, where, **variables)
        assert "made-up-" not in said
        return said

    def deployed():
        return [space.data("database")["DB_PASSWORD"] for space in spaces.values()]

    names = "--cluster={.contexts[0].context.cluster} --user={.contexts[0].context.user}"
    flags = run(f"kubectl config view --minify -o 'jsonpath={names}'", tmp_path)
    for name in spaces:
        run(f"kubectl config set-context {name}-1 {flags}", tmp_path)

    start, deploy = blocks("guides/environments.md", "sh")
    root_file, recipe = blocks("guides/environments.md", "yaml")
    run(start, tmp_path)
    (folder / "tazuna.yaml").write_text(root_file)
    namespace = f'namespace: "{live.name}-{{{{ .Environment }}}}"'
    (folder / "app.yaml").write_text(recipe.replace("namespace: shop", namespace))
    assert_no_warning(run(deploy))
    assert deployed() == ["made-up-1", "made-up-2"]

    run("git init -q\n" + blocks("guides/lock.md", "sh")[0])
    run("vault kv put secret/production/shop/database password=made-up-3")
    run("tazuna-pulumi lock -e production; pulumi up --stack production")
    assert deployed() == ["made-up-1", "made-up-3"]

    said = run(blocks("guides/roll-back.md", "sh")[0])
    assert blocks("guides/roll-back.md", "text")[0].splitlines()[0] in said
    assert deployed() == ["made-up-1", "made-up-2"]
