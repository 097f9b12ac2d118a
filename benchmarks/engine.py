"""The ready-made program against a hand-written one, on the real engine and API server."""

import uuid
from collections.abc import Callable
from functools import partial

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
"""
_EXPORTS = """\
pulumi.export("secrets", secrets)
pulumi.export("values", pulumi.Output.secret(0).apply(lambda _: VALUES))
"""
_UP = ("pulumi", "up", "--yes", "--skip-preview", "--non-interactive")


def _new_stack(shell: Shell, count: int, *, ours: bool, exports: bool) -> Shell:
    """A project with a namespace and a backend of its own."""
    namespace, names = f"bench-{uuid.uuid4().hex[:8]}", numbered(count)
    shell = shell.within(namespace, PULUMI_BACKEND_URL=(shell.folder / namespace).as_uri())
    copy_project(ROOT, shell.folder)
    if ours:
        write_envfile_repository(shell.folder, names, namespace)
    else:
        values = {name: values_of(name) for name in names}
        program = _HAND_WRITTEN.format(namespace=namespace, values=values)
        (shell.folder / "__main__.py").write_text(program + _EXPORTS * exports)
    shell.run("kubectl", "create", "namespace", namespace)
    shell.run("pulumi", "stack", "init", "bench", "--non-interactive")
    return shell


def preview(shell: Shell, count: int, *, rounds: int, target: str) -> None:
    def deployed(*, ours: bool) -> Callable[[], Sample]:
        stack = _new_stack(shell, count, ours=ours, exports=False)
        # That shortens this untimed set-up, but on older CLIs it hides the state from our checks.
        skip = "false" if ours else "true"
        stack.within(".", PULUMI_EXPERIMENTAL="true", PULUMI_SKIP_CHECKPOINTS=skip).run(*_UP)
        return stack.timer("pulumi", "preview", "--expect-no-changes", "--non-interactive")

    title = f"No-op preview of {count:,} Secrets"
    compare(title, deployed(ours=True), deployed(ours=False), rounds=rounds, target=target)


def among_workloads(shell: Shell) -> None:
    """Preview a rotation beside 2,000 Deployments that all use the key, and beside none."""

    def rotated(deployments: int) -> Callable[[], Sample]:
        stack = _new_stack(shell, 1, ours=True, exports=False)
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
    def deploy(*, ours: bool) -> Sample:
        stack = _new_stack(shell, 300, ours=ours, exports=True)
        sample, _ = stack.run(*_UP)
        (state,) = stack.folder.glob(".pulumi/stacks/*/bench.json")
        return sample._replace(amount=state.stat().st_size)

    compare(
        "First up of 300 Secrets",
        partial(deploy, ours=True),
        partial(deploy, ours=False),
        rounds=5,
        target="at most 1.15x each",
        unit="bytes of state",
    )
