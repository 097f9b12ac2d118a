"""Python, npm and Debian packages that tests need, fetched ahead so that the tests stay offline."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from .tools import FOLDER, ROOT

WHEELS = FOLDER / "wheels"
"""The locked dependencies, pytest, and what a build and `pulumi install` ask for."""
LOWEST = FOLDER / "lowest"
"""The lowest declared dependencies, installed, to be put on PYTHONPATH."""
NODE_MODULES = FOLDER / "npm" / "node_modules"
# The lowest versions have no wheels for later Pythons.
HAS_LOWEST = sys.version_info < (3, 14)


def lowest_versions() -> dict[str, str]:
    """The lowest version of each dependency, by its name with any extra."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    groups = [project["dependencies"], *project["optional-dependencies"].values()]
    return dict(re.findall(r"([\w\[\]-]+)>=([\d.]+)", " ".join(" ".join(each) for each in groups)))


def fetch() -> None:
    _fetch_python()
    _fetch_npm()
    _fetch_pass()


def _fetch_python() -> None:
    lock, lowest = ROOT / "requirements-dev.lock", lowest_versions()
    pins = [f"{name}=={version}" for name, version in lowest.items()]
    tools = ["hatchling", "editables", "pip", "pytest", "setuptools", "wheel"]
    commands = {WHEELS: ["wheel", f"--wheel-dir={WHEELS}", f"--constraint={lock}", *lowest, *tools]}
    if HAS_LOWEST:
        commands[LOWEST] = [
            "install",
            f"--target={LOWEST}",
            "--no-compile",
            "--no-warn-conflicts",
            *pins,
        ]
    wanted = "\n".join([*pins, *tools, lock.read_text()])
    for folder, command in commands.items():
        stamp = folder / "installed.txt"
        if not (stamp.exists() and stamp.read_text() == wanted):
            print(f"Fetching Python packages into {folder.relative_to(ROOT)}", file=sys.stderr)
            shutil.rmtree(folder, ignore_errors=True)
            pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
            subprocess.run([*pip, *command], check=True)
            stamp.write_text(wanted)


def _fetch_npm() -> None:
    source, folder = ROOT / "devtools" / "npm", NODE_MODULES.parent
    stamp, wanted = folder / "installed.txt", (source / "package-lock.json").read_text()
    if not (stamp.exists() and stamp.read_text() == wanted):
        print(f"Fetching npm packages into {folder.relative_to(ROOT)}", file=sys.stderr)
        shutil.copytree(source, folder, dirs_exist_ok=True)
        path = os.pathsep.join([str(FOLDER / "node" / "bin"), os.environ["PATH"]])
        quiet = ["--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error"]
        command = ["npm", "ci", "--ignore-scripts", *quiet]
        subprocess.run(command, cwd=folder, env={**os.environ, "PATH": path}, check=True)
        stamp.write_text(wanted)


def _fetch_pass() -> None:
    """Unpack `pass`, which conda-forge lacks. It needs no root, and installs nothing."""
    folder = FOLDER / "pass"
    if shutil.which("pass") or not shutil.which("apt-get") or (folder / "bin").exists():
        return
    print(f"Fetching pass into {folder.relative_to(ROOT)}", file=sys.stderr)
    with tempfile.TemporaryDirectory() as scratch:
        os.makedirs(f"{scratch}/lists/partial")
        own_state = [f"-oDir::State::Lists={scratch}/lists", f"-oDir::Cache={scratch}"]
        apt = ["apt-get", "-qq", *own_state]
        subprocess.run([*apt, "update"], check=True)
        subprocess.run([*apt, "download", "pass", "tree"], cwd=scratch, check=True)
        for package in Path(scratch).glob("*.deb"):
            subprocess.run(["dpkg-deb", "--extract", package, folder], check=True)
    (folder / "bin").symlink_to("usr/bin")
