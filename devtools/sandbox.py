"""An environment that cannot reach the user's kubeconfig, Pulumi login or cloud credentials."""

import os
import shlex
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

from . import tools
from .cluster import Cluster

_USERS_OWN = (
    *("BAO_", "KUBE", "OP_", "PULUMI_", "SOPS_", "TAZUNA_", "TF_", "VAULT_", "XDG_"),
    *("AWS_", "AZURE_", "IDENTITY_", "IMDS_", "MSI_", "CLOUDSDK_", "GCE_", "GOOGLE_"),
    *("ACTIONS_ID_TOKEN_", "ARM_", "GCLOUD_", "GNUPG", "GOPASS_", "INFISICAL_", "PASSWORD_STORE_"),
)


def isolated_env(folder: Path) -> dict[str, str]:
    """Variables for a private home, file backend and PATH, all under `folder`."""
    bin_folder, home, backend = (folder / name for name in ("bin", "home", "backend"))
    for each in (bin_folder, home, backend):
        each.mkdir(parents=True)
    for program in tools.programs():
        (bin_folder / program.name).symlink_to(program)
    # It is installed, because Pulumi warns of a plugin that it finds on PATH.
    installed = (
        home / ".pulumi" / "plugins" / f"resource-kubernetes-v{version('pulumi-kubernetes')}"
    )
    installed.mkdir(parents=True)
    if plugin := tools.real_plugin():
        (installed / tools.PLUGIN).symlink_to(plugin)
    else:
        # The end-to-end tests have a Python that starts faster.
        python = f"${{STANDIN_PYTHON:-{shlex.quote(sys.executable)}}}"
        _launcher(installed / tools.PLUGIN, "kubernetes_plugin", python)
        (installed / tools.STAND_IN_MARK).touch()
    _launcher(bin_folder / "op", "op", shlex.quote(sys.executable))
    path = [str(bin_folder), str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)]
    return {
        **{name: value for name, value in os.environ.items() if not name.startswith(_USERS_OWN)},
        "PATH": os.pathsep.join(path),
        "HOME": str(home),
        "KUBECONFIG": str(home / "no-kubeconfig"),
        "PULUMI_HOME": str(home / ".pulumi"),
        "PULUMI_BACKEND_URL": backend.as_uri(),
        "PULUMI_CONFIG_PASSPHRASE": "throw-away",
        "PULUMI_SKIP_UPDATE_CHECK": "true",
        "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION": "true",
        "PULUMI_IGNORE_AMBIENT_PLUGINS": "false",
        # No cloud's library asks a metadata address.
        "AWS_EC2_METADATA_DISABLED": "true",
        "AZURE_TOKEN_CREDENTIALS": "EnvironmentCredential",
        "NO_GCE_CHECK": "true",
        "CHECKPOINT_DISABLE": "1",
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        "SOPS_DISABLE_VERSION_CHECK": "1",
        # Empty means off. If it is on, every child process compiles the same modules again.
        "PYTHONDONTWRITEBYTECODE": "",
        "NO_PROXY": "127.0.0.1",
        "no_proxy": "127.0.0.1",
    }


def _launcher(path: Path, module: str, python: str) -> None:
    """Write a script that starts a stand-in. `python` is a word for the shell."""
    start = f"import sys; sys.path.insert(0, {str(tools.ROOT)!r}); "
    start += f"from devtools.standins.{module} import main; sys.exit(main())"
    path.write_text(f'#!/bin/sh\npython={python}\nexec "$python" -c {shlex.quote(start)} "$@"\n')
    path.chmod(0o755)


def plugin_note() -> str:
    if plugin := tools.real_plugin():
        return f"Kubernetes plugin: the real one ({plugin})"
    return "Kubernetes plugin: a stand-in (devtools/standins) that writes to the real API server"


@contextmanager
def sandbox() -> Iterator[tuple[Path, dict[str, str]]]:
    """A scratch folder and the variables for a running cluster. All is removed afterwards."""
    tools.install("pulumi", "cluster")
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="tazuna-pulumi-") as name:
        folder = Path(name)
        env = isolated_env(folder)
        print(f"Starting etcd and kube-apiserver on loopback\n{plugin_note()}", file=sys.stderr)
        with Cluster(folder / "cluster", env, "local").running() as cluster:
            yield folder, {**env, "KUBECONFIG": str(cluster.kubeconfig)}
