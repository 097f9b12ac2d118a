"""Python packages that the installation tests need, fetched ahead so that tests stay offline."""

import re
import shutil
import subprocess
import sys
import tomllib

from .tools import FOLDER, ROOT

WHEELS = FOLDER / "wheels"
"""The locked dependencies, pytest, and what a build and `pulumi install` ask for."""
LOWEST = FOLDER / "lowest"
"""The lowest declared dependencies, installed, to be put on PYTHONPATH."""
# The lowest versions have no wheels for later Pythons.
HAS_LOWEST = sys.version_info < (3, 14)


def lowest_versions() -> dict[str, str]:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    groups = [project["dependencies"], *project["optional-dependencies"].values()]
    return dict(re.findall(r"([\w-]+)>=([\d.]+)", " ".join(" ".join(each) for each in groups)))


def fetch() -> None:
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
