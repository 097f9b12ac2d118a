"""Installing into a clean environment outside the checkout, and the lowest dependencies."""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from devtools import packages
from tests.e2e.harness import OFFLINE
from tests.support import CANARY, ROOT, assert_no_warning, items

pytestmark = [pytest.mark.matrix, pytest.mark.once("installs")]


def run(*command, cwd, **variables):
    env = os.environ | OFFLINE | variables
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def copy_checkout(target):
    ignored = [line.rstrip("/") for line in (ROOT / ".gitignore").read_text().split()]
    ignore = shutil.ignore_patterns(".git", *ignored)
    return shutil.copytree(ROOT, target, ignore=ignore, dirs_exist_ok=True)


def as_wheel(checkout):
    run(sys.executable, "-m", "hatchling", "build", "--target=wheel", cwd=checkout)
    (wheel,) = checkout.glob("dist/*.whl")
    names = zipfile.ZipFile(wheel).namelist()
    assert "tazuna_pulumi/py.typed" in names
    assert {name.partition("/")[0].partition("-")[0] for name in names} == {"tazuna_pulumi"}
    return wheel


def as_git_url(checkout):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in (["init"], ["add", "."], [*identity, "commit", "-m", "test"]):
        run("git", *command, cwd=checkout)
    return f"git+{checkout.as_uri()}"


@pytest.mark.parametrize("package", [as_wheel, as_git_url])
def test_a_clean_install_deploys_from_the_users_own_project(new_project, live, tmp_path, package):
    project = new_project("project")
    folder, checkout = project.folder, copy_checkout(tmp_path / "checkout")
    (folder / ".venv").unlink()
    run(sys.executable, "-m", "venv", ".venv", cwd=folder)
    run(".venv/bin/pip", "install", package(checkout), cwd=folder)
    # Nothing may come from the environment that runs the tests.
    ours = str(Path(sys.executable).parent)
    project.env["PATH"] = os.environ["PATH"].replace(ours, str(folder / ".venv" / "bin"))
    project.env |= OFFLINE

    for name in ("Pulumi.yaml", "__main__.py"):
        (folder / name).unlink()
    run(".venv/bin/tazuna-pulumi", "init", cwd=folder)
    requirement = (folder / "requirements.txt").read_text()
    assert f"file://{checkout}" in requirement.replace("//localhost/", "///")
    project.write("tazuna.yaml", (folder / "tazuna.yaml").read_text().replace("default", live.name))
    project.pulumi("install")
    shutil.rmtree(checkout)
    project.init().up()
    assert live.data() == {"password": "change-me"}

    project.values(TOKEN="first")
    project.node('new Secrets("secrets");')
    assert str(folder / ".venv" / "bin" / "pulumi-resource-tazuna") in project.in_node("up")
    assert live.data() == {"TOKEN": "first"}
    project.destroy()

    project.values(TOKEN=CANARY)
    project.provider("random", "generated", values={"db": {}})
    entries, templates = [{"items": items("db")}], {"hash": "{{ bcrypt .db }}"}
    project.manifest("db", provider="random", secrets=entries, templates=templates)
    assert "ok: 2 manifests" in run(".venv/bin/tazuna-pulumi", "check", cwd=folder)
    project.component()
    project.up()
    assert live.data() == {"TOKEN": CANARY}
    assert set(project.learn(live, "db")) == {"db", "hash"}

    installed = run(".venv/bin/pip", "freeze", cwd=folder)
    assert "pulumi==" in installed
    assert not re.search("^(azure|boto|google-|msal)", installed, re.M)

    run(".venv/bin/pip", "uninstall", "--yes", "tazuna-pulumi", cwd=folder)
    project.pulumi("state", "delete", "--yes", project.urn("DeleteGuard"))
    project.destroy()
    assert live.all() == {}


def test_the_example_provider_is_installed_and_used(project, live, tmp_path):
    folder, checkout = project.folder, copy_checkout(tmp_path / "checkout")
    package = shutil.copytree(ROOT / "examples" / "provider", tmp_path / "package")
    assert sum(path.read_text().count("\n") for path in package.glob("*.*")) < 100
    (folder / ".venv").unlink()
    run(sys.executable, "-m", "venv", ".venv", cwd=folder)
    run(".venv/bin/pip", "install", checkout, package, "pytest", cwd=folder)
    for name in ("tazuna.yaml", "example.toml", "test_tazuna_toml.py"):
        project.write(name, (package / name).read_text().replace("default", live.name))
    shutil.rmtree(checkout)
    shutil.rmtree(package)

    assert " passed in " in run(".venv/bin/pytest", "test_tazuna_toml.py", cwd=folder)
    command = ".venv/bin/tazuna-pulumi"
    assert "ok: 1 manifest" in run(command, "check", "--strict", cwd=folder)
    assert "TomlConfig" in json.loads(run(command, "schema", "tazuna", cwd=folder))["$defs"]
    assert "DB_PASSWORD: bWFkZS11cA==" in run(command, "build", "--show-secrets", cwd=folder)
    project.write("example.toml", f"[database]\npassword = '{CANARY}'\n")
    project.component()
    assert_no_warning(project.up())
    assert live.data("database") == {"DB_PASSWORD": CANARY}


def test_the_repositorys_program_works_with_pulumi_install(project, live):
    (project.folder / ".venv").unlink()
    copy_checkout(project.folder)
    project.env |= OFFLINE

    project.pulumi("install")
    project.pulumi("stack", "select", "test")
    project.values(TOKEN=CANARY)
    project.up()
    assert live.data() == {"TOKEN": CANARY}


# Where a library's version can show: one test of the main job, and those that lean on each.
ON_THE_LOWEST = [
    "tests/e2e/test_lifecycle.py::test_preview_up_reference_and_destroy[class-envfile]",
    # urllib3
    "tests/e2e/test_ownership.py::test_adoption_then_rotation_then_removal_of_a_key[class-kubectl]",
    "tests/kube/test_client.py",
    "tests/infra/test_sdk.py",  # pulumi
    "tests/e2e/test_package.py::test_a_stack_moves_from_the_class_to_the_package",  # pulumi
    "tests/files/test_yaml.py",  # pyyaml
    "tests/files/test_genesis_secret.py",  # pydantic
    "tests/providers/test_envfile.py",  # python-dotenv
    "tests/gocompat/test_patterns.py",  # regex
    "tests/net/test_reply_limits.py",  # urllib3, boto3, requests
    "tests/contract/test_conformance.py::TestVaultKv2::test_exact_bytes",
    "tests/providers/test_vault_requests.py::test_passing_errors_are_retried",  # urllib3
    "tests/resolve/test_tls.py",  # cryptography
    "tests/resolve/test_hashes.py",  # bcrypt
    "tests/resolve/test_picking.py",  # pydantic, regex
    "tests/contract/test_conformance.py::TestSecretsManager::test_exact_bytes",  # boto3
    "tests/contract/test_conformance.py::TestGcp::test_exact_bytes",  # google-*, requests
    "tests/contract/test_conformance.py::TestAzure::test_exact_bytes",  # azure-identity
]


@pytest.mark.skipif(not packages.HAS_LOWEST, reason="they have no wheels for this Python")
@pytest.mark.usefixtures("servers")
def test_the_lowest_declared_dependencies_deploy_and_leak_nothing(tmp_path):
    lowest, variables = packages.lowest_versions(), {"PYTHONPATH": str(packages.LOWEST)}
    names = [name.partition("[")[0] for name in lowest]
    show = f"from importlib.metadata import version; print(*map(version, {names}))"
    assert run(sys.executable, "-c", show, cwd=ROOT, **variables).split() == list(lowest.values())
    options = ["-pno:cacheprovider", f"--basetemp={tmp_path}"]
    run(sys.executable, "-m", "pytest", *options, *ON_THE_LOWEST, cwd=ROOT, **variables)
