"""The class and the package against a hand-written program, on the real engine and API server."""

import json
import uuid
from collections.abc import Callable
from functools import partial
from typing import Literal

from devtools.demo import copy_project
from devtools.tools import ROOT

from .measure import Sample, Shell, compare
from .workloads import numbered, values_of, write_deployments, write_envfile_repository

_HAND_WRITTEN = """\
import base64

import pulumi
from pulumi_kubernetes.core.v1 import Secret

NAMESPACE = {namespace!r}
VALUES = {values!r}

secrets = {{}}
for name, values in VALUES.items():
    Secret(
        name,
        metadata={{"namespace": NAMESPACE, "name": name}},
        type="Opaque",
        data={{key: base64.b64encode(text.encode()).decode() for key, text in values.items()}},
    )
    secrets[f"{{NAMESPACE}}/{{name}}"] = {{
        "namespace": NAMESPACE,
        "name": name,
        "type": "Opaque",
        "keys": sorted(values),
        "manifest": name,
        "revision": "0" * 32,
    }}
pulumi.export("secrets", secrets)
# Pulumi's SDK would make an Output of each value that it is given to mark.
pulumi.export("values", pulumi.Output.secret(0).apply(lambda _: VALUES))
"""
_THROUGH_THE_PACKAGE = """\
import pulumi

outputs = dict.fromkeys(("values", "names", "revisions", "secrets"))
app = pulumi.ComponentResource("tazuna:index:Secrets", "tazuna", outputs, remote=True)
pulumi.export("secrets", app.secrets)
pulumi.export("values", app.values)
"""
_UP = ("pulumi", "up", "--yes", "--skip-preview", "--non-interactive")

Program = Literal["class", "package", "hand-written"]


def _new_stack(shell: Shell, count: int, program: Program) -> Shell:
    """A project with a namespace and a backend of its own."""
    namespace, names = f"bench-{uuid.uuid4().hex[:8]}", numbered(count)
    shell = shell.within(namespace, PULUMI_BACKEND_URL=(shell.folder / namespace).as_uri())
    main = copy_project(ROOT, shell.folder) / "__main__.py"
    if program == "hand-written":
        values = {name: values_of(name) for name in names}
        main.write_text(_HAND_WRITTEN.format(namespace=namespace, values=values))
    else:
        write_envfile_repository(shell.folder, names, namespace)
    if program == "package":
        main.write_text(_THROUGH_THE_PACKAGE)
    shell.run("kubectl", "create", "namespace", namespace)
    shell.run("pulumi", "stack", "init", "bench", "--non-interactive")
    return shell


def preview(
    shell: Shell, count: int, *, rounds: int, ours: Program = "class", target: str = "none"
) -> None:
    # Saving the state once shortens the set-up, but older CLIs then hide it from the checks.
    release = shell.run("pulumi", "version")[1].lstrip("v").split(".")[:2]
    skip = json.dumps(tuple(map(int, release)) >= (3, 182))

    def deployed(program: Program) -> Callable[[], Sample]:
        stack = _new_stack(shell, count, program)
        stack.within(".", PULUMI_SKIP_CHECKPOINTS=skip).run(*_UP)
        return stack.timer("pulumi", "preview", "--expect-no-changes", "--non-interactive")

    title = f"No-op preview of {count:,} Secrets, with the {ours}"
    compare(title, deployed(ours), deployed("hand-written"), rounds=rounds, target=target)


def among_workloads(shell: Shell) -> None:
    """Preview a rotation beside 2,000 Deployments that all use the key, and beside none."""

    def rotated(deployments: int) -> Callable[[], Sample]:
        stack = _new_stack(shell, 1, "class")
        stack.run("pulumi", "config", "set", "restart", "true")
        stack.run(*_UP)
        if deployments:
            write_deployments(stack.folder / "deployments.json", deployments, secret="s0")
            stack.run("kubectl", "create", "-n", stack.folder.name, "-f", "deployments.json")
        envfile = stack.folder / "values.env"
        envfile.write_text(envfile.read_text().replace("KEY_0=", "KEY_0=rotated"))

        def preview_the_rotation() -> Sample:
            sample, printed = stack.run("pulumi", "preview", "--non-interactive")
            if printed.count("will be restarted") != deployments:
                raise RuntimeError(f"the preview does not name each Deployment:\n{printed}")
            return sample

        return preview_the_rotation

    title = "Preview of a rotation among 2,000 Deployments"
    compare(title, rotated(2000), rotated(0), rounds=9, target="under 2 s and 100 MB more")


def first_up(shell: Shell) -> None:
    def deploy(program: Program) -> Sample:
        stack = _new_stack(shell, 300, program)
        sample, _ = stack.run(*_UP)
        (state,) = stack.folder.glob(".pulumi/stacks/*/bench.json")
        return sample._replace(amount=state.stat().st_size)

    compare(
        "First up of 300 Secrets",
        partial(deploy, "class"),
        partial(deploy, "hand-written"),
        rounds=5,
        target="at most 1.1x the time",
        unit="bytes of state",
    )
