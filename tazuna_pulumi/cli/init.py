"""`init`: writes a Pulumi project."""

import json
import os
import re
from argparse import Namespace
from pathlib import Path

from ..core.problems import NOWHERE, Report, choices, error, quote
from ..files.text.new_files import write_new
from ..onboarding.drafts import ROOT
from ..onboarding.next_steps import Step, argument, numbered, set_up
from ..onboarding.requirement import requirement
from ..onboarding.starters import STARTERS, Starter
from .files import checked_plans
from .terminal import show_problems

_EXTRAS = {"aws", "azure", "gcp"}
_PROJECT = """\
name: {name}
description: Kubernetes Secrets, as tazuna.yaml describes them
runtime:
  name: python
  options:
    toolchain: pip
    virtualenv: .venv
"""
_PROGRAM = '''\
"""Deploys the Secrets that tazuna.yaml describes, to the kubeconfig's current context."""

{imports}from tazuna_pulumi import TazunaSecrets

# Every other setting comes from the stack config, for example:
#   pulumi config set environment staging
#   pulumi config set adopt true           takes over Secrets that exist and are equal
#   pulumi config set only app             fetches just that manifest, while a source is down
#   pulumi config set retainOnDelete true  after an `up`, `destroy` leaves the Secrets
secrets = TazunaSecrets.from_config(
    "secrets",
    path={path},{inputs}
)
secrets.export()  # for other stacks
'''
_INPUTS = '\n    inputs={"pulumi": {"password": pulumi.Config().require_secret("password")}},'
_TAZUNA = """\
# Which values become which Kubernetes Secrets. `tazuna-pulumi check` validates this file.
spec:
  # A provider reads one source of values.
  providers:
    - name: {type}
      type: {type}{block}{states}
  # A manifest picks values, and puts them into Secrets.
  manifests:
    - name: app
      type: genesissecret
      genesisSecret:
        spec:
          provider: {type}
          secrets:
            - {item}
                # The name in the source, and the key in the Secret.
                {field}: {{mapTo: password}}
          outputs:
            - kubernetesSecret: {{namespace: default, name: app}}
"""
_STATES = """
  tfstates:
    - {name: infra, backend: {type: local, local: {path: terraform.tfstate}}}"""


def main(arguments: Namespace) -> int:
    report, folder = Report(), Path(arguments.folder)
    with report.collecting():
        if arguments.file_path is None:
            files, steps = _new_project(folder, arguments.source or "envfile", report)
        else:
            files, steps = _project_for(folder, arguments.file_path, report)
    show_problems(report)
    if report.failed:
        return 1
    print(f"Wrote {', '.join(files)} in {folder}.\n{numbered(steps)}")
    return 0


def _new_project(folder: Path, source: str, report: Report) -> tuple[list[str], list[Step]]:
    if not (starter := STARTERS.get(source)):
        message = f"--source is {quote(source)}, which is no built-in provider type"
        raise error(NOWHERE, message, choices(source, STARTERS, "types"))
    files = _pulumi_files(folder, ROOT, {source}, report, inputs=_INPUTS * (source == "pulumi"))
    files[".gitignore"] += "".join(f"/{name.partition('/')[0]}\n" for name in starter.files)
    files |= {ROOT: _tazuna_file(source, starter), **starter.files}
    if os.path.isfile(folder / ROOT):
        command = f"tazuna-pulumi init {argument(folder)} -f {argument(folder / ROOT)}"
        report.notice(NOWHERE, f"for a project that deploys the {ROOT} that is there: {command}")
    paths = {folder / name: text for name, text in files.items()}
    write_new(paths, private=[folder / name for name in starter.files])
    first: list[Step] = [(starter.step, [])] if starter.step else []
    return list(files), [*first, _deploying(folder, list(starter.commands))]


def _tazuna_file(source: str, starter: Starter) -> str:
    return _TAZUNA.format(
        type=source,
        block=f"\n      {source}: {starter.block}" if starter.block else "",
        states=_STATES * (source == "tfstate"),
        item=f"uri: {starter.uri}\n              items:" if starter.uri else "items:",
        field=starter.field,
    )


def _project_for(folder: Path, path: str, report: Report) -> tuple[list[str], list[Step]]:
    """For a tazuna.yaml that exists, and that `check` accepts."""
    every = Namespace(file_path=path, environment=None, tags=None, var=[])
    plans = dict(checked_plans(every, report))
    report.raise_errors()
    types = {provider.type for plan in plans.values() for provider in plan.providers}
    files = _pulumi_files(folder, Path(os.path.relpath(path, folder)).as_posix(), types, report)
    write_new({folder / name: text for name, text in files.items()})
    settings = ["pulumi config set environment <one of the file's>"] * any(plans)
    settings.append("pulumi config set adopt true  # if the Secrets exist already")
    return list(files), [_deploying(folder, settings)]


def _pulumi_files(
    folder: Path, path: str, types: set[str], report: Report, *, inputs: str = ""
) -> dict[str, str]:
    name = re.sub(r"[^A-Za-z0-9._-]+", "-", folder.resolve().name).strip("-.")[:100]
    # Config under these two names is Pulumi's own, and its plugin's.
    name = f"{name}-secrets".lstrip("-") if name in ("", "pulumi", "kubernetes") else name
    return {
        "Pulumi.yaml": _PROJECT.format(name=quote(name)),
        "__main__.py": _PROGRAM.format(
            imports="import pulumi\n\n" if inputs else "",
            path=json.dumps(path, ensure_ascii=False),
            inputs=inputs,
        ),
        "requirements.txt": f"{requirement(types & _EXTRAS, report)}\n",
        ".gitignore": "__pycache__/\n.venv/\n",
    }


def _deploying(folder: Path, settings: list[str]) -> Step:
    text = (
        "Deploy to the kubeconfig's current context. If Pulumi has no place for its state yet,\n"
        "`pulumi login --local` keeps it on this machine."
    )
    return text, [*set_up(folder), *settings, "pulumi up"]
