"""The demo: the repository's own program and the example on a throw-away cluster."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from . import tools
from .sandbox import isolated_env, sandbox


def demo() -> int:
    tools.install("pulumi", "cluster")
    _try_to_install_plugin()
    with sandbox() as (folder, env):
        program = copy_project(tools.ROOT, folder / "program")
        consumer = copy_project(tools.ROOT / "examples" / "consumer", folder / "consumer")
        shutil.copytree(tools.ROOT / "examples" / "quickstart", program / "quickstart")

        def step(title: str, cwd: Path, *commands: str) -> None:
            print(f"\n==> {title}", flush=True)
            for command in commands:
                print(f"$ {command}", flush=True)
                subprocess.run(shlex.split(command), cwd=cwd, env=env, check=True)

        try:
            step(
                "Deploy the example",
                program,
                "pulumi stack init demo --non-interactive",
                "pulumi config set path quickstart/tazuna.yaml",
                "pulumi config set restart true",
                "pulumi up --yes --skip-preview --non-interactive",
            )
            step(
                "Look at the Secret",
                program,
                "kubectl get secrets",
                "kubectl describe secret app-config",
            )
            step(
                "Start a Deployment that reads API_TOKEN, as another tool would",
                program,
                "kubectl create deployment web --image=registry.k8s.io/pause:3.10",
                "kubectl set env deployment/web --from=secret/app-config --keys=API_TOKEN",
            )
            envfile = program / "quickstart" / "secrets" / "example.env"
            envfile.write_text(envfile.read_text().replace("token-1", "token-2"))
            step(
                "API_TOKEN was rotated in example.env: the preview names the key and its user",
                program,
                "pulumi preview --diff --non-interactive",
            )
            step(
                "Deploy the rotation, which restarts the Deployment",
                program,
                "pulumi up --yes --skip-preview --non-interactive",
                "kubectl get deployment web -o jsonpath={.spec.template.metadata.annotations}",
            )
            step(
                "Read the stack's outputs from a second project",
                consumer,
                "pulumi stack init demo --non-interactive",
                "pulumi config set secretsStack organization/tazuna-pulumi/demo",
                "pulumi up --yes --skip-preview --non-interactive",
            )
        except subprocess.CalledProcessError as failure:
            return failure.returncode
    print("\nDone. The cluster and the state are removed.")
    return 0


def copy_project(source: Path, target: Path, environment: Path = Path(sys.prefix)) -> Path:
    """A copy of a Pulumi project that runs in that Python environment, by default this one."""
    target.mkdir(parents=True, exist_ok=True)
    for name in ("Pulumi.yaml", "__main__.py"):
        shutil.copy(source / name, target)
    (target / ".venv").symlink_to(environment)
    return target


def _try_to_install_plugin() -> None:
    if tools.real_plugin() or os.environ.get("PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION"):
        return
    print("Trying to download the Kubernetes plugin", file=sys.stderr)
    command = [
        "pulumi",
        "plugin",
        "install",
        "resource",
        "kubernetes",
        version("pulumi-kubernetes"),
    ]
    with tempfile.TemporaryDirectory() as folder, suppress(subprocess.TimeoutExpired):
        env = {**isolated_env(Path(folder)), "PULUMI_HOME": str(tools.FOLDER / "plugin")}
        subprocess.run(command, env=env, capture_output=True, timeout=300, check=False)
