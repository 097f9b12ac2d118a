"""Installs the programs that the demo and the tests run, from conda-forge into `.tools`."""

import asyncio
import os
import shutil
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FOLDER = ROOT / ".tools"
PLUGIN = "pulumi-resource-kubernetes"
STAND_IN_MARK = "this-is-a-stand-in"
"""A file beside an installed plugin."""

# Each group is an environment of its own, so that the demo installs only what it needs.
GROUPS = {
    "pulumi": ["pulumi-core=3.125.0", "pulumi-sdk-python=3.125.0"],
    "cluster": ["etcd=3.4.16", "kubernetes-server=1.34.3", "kubernetes-client=1.34.3"],
    "sources": ["vault=2.0.1", "go-sops=3.13.1", "age=1.3.1", "opentofu=1.11.5"],
    "node": ["nodejs=22.22.3"],
    "gpg": ["gnupg=2.5.18"],
}
# Only these go on PATH: an environment also brings a `python` of its own.
_PROGRAMS = {
    "pulumi": ["pulumi", "pulumi-*"],
    "cluster": ["etcd", "kube-apiserver", "kube-controller-manager", "kubectl"],
    "sources": ["vault", "sops", "age-keygen", "tofu"],
    "node": ["node"],
    "gpg": ["gpg", "gpgconf"],
    "pass": ["pass", "tree"],
}
_OWN_CLUSTER = """\
The local control plane (etcd and kube-apiserver) can be installed on Linux only.
Use a cluster of your own instead, such as kind or Docker Desktop, with the Pulumi CLI:

    pulumi install
    pulumi stack init demo
    pulumi config set path examples/quickstart/tazuna.yaml
    pulumi config set kubernetes:context <your context>
    pulumi up

Many tests need no cluster: .venv/bin/pytest --no-servers"""


def install(*groups: str) -> None:
    """Install what is missing. A Pulumi CLI on PATH is used as it is."""
    if not sys.platform.startswith("linux"):
        raise SystemExit(_OWN_CLUSTER)
    for group in groups:
        stamp, wanted = FOLDER / group / "installed.txt", "\n".join(GROUPS[group])
        if group == "pulumi" and shutil.which("pulumi"):
            continue
        if not (stamp.exists() and stamp.read_text() == wanted):
            print(f"Installing {', '.join(GROUPS[group])} into {FOLDER.name}", file=sys.stderr)
            asyncio.run(_install(group))
            stamp.write_text(wanted)


async def _install(group: str) -> None:
    import rattler

    cache = FOLDER / "cache"
    records = await rattler.solve(
        ["conda-forge"],
        GROUPS[group],
        gateway=rattler.Gateway(cache_dir=cache / "repodata"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(
        records, FOLDER / group, cache_dir=cache / "packages", show_progress=False
    )


def programs() -> list[Path]:
    """The installed programs."""
    groups = [group for group in _PROGRAMS if not (group == "pulumi" and shutil.which("pulumi"))]
    return [
        program
        for group in groups
        for pattern in _PROGRAMS[group]
        for program in (FOLDER / group / "bin").glob(pattern)
    ]


def real_plugin() -> Path | None:
    """The real Kubernetes plugin, if it is on PATH or installed."""
    if found := shutil.which(PLUGIN):
        return Path(found)
    homes = [FOLDER / "plugin", Path(os.environ.get("PULUMI_HOME") or Path.home() / ".pulumi")]
    installed = {
        tuple(map(int, version)): plugin
        for home in homes
        for plugin in home.glob(f"plugins/resource-kubernetes-v*/{PLUGIN}")
        if not plugin.with_name(STAND_IN_MARK).exists()
        if all(map(str.isdigit, version := plugin.parent.name.rpartition("-v")[2].split(".")))
    }
    newest = max(installed, default=(0,))
    return installed[newest] if newest >= (4, 29) else None
