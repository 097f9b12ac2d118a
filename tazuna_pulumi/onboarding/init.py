"""`init`: writes a Pulumi project, a workflow for it, or both."""

import json
import os
import re
import textwrap
from collections.abc import Collection, Iterable, Mapping, Sequence
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import yaml

from .. import __version__
from ..contract import Run, Starter
from ..core.plan import Plan
from ..core.problems import NOWHERE, Report, choices, error, listing, quote
from ..files.tazuna.plan import read_plan
from ..files.text.new_files import write_new
from ..files.text.reading import File, read_text
from ..providers.registry import BUILT_IN, built_in
from .ci.layout import find_layout
from .ci.logins import starter_block
from .ci.workflow import Workflow
from .drafts import ROOT_FILE
from .reporting import DEFAULT_STACK, Outcome, Step, init_command, set_up_commands

_PACKAGE = "tazuna-pulumi"
_REQUIREMENTS = "requirements.txt"
_NAME_A_SOURCE = (
    "in requirements.txt, name a wheel, a folder or a git URL that every machine can reach"
)
_ADOPT = "pulumi config set adopt true  # if the Secrets exist already"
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
#   pulumi config set environment staging  if the stack is not named after its environment
#   pulumi config set adopt true           takes over Secrets that exist and are equal
#   pulumi config set only app             fetches just that manifest, while a source is down
#   pulumi config set handOver shop/db     lets go of that Secret, and leaves it in the cluster
secrets = TazunaSecrets.from_config(
    "secrets",
    path={path},{inputs}
)
secrets.export()  # for other stacks
'''
_TAZUNA = """\
# Which values become which Kubernetes Secrets. `tazuna-pulumi check` validates this file.
spec:
  # A provider reads one source of values.
  providers:
    - name: {type}
      type: {type}{block}{spec}
  # A manifest picks values, and puts them into Secrets.
  manifests:
    - name: app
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


def new_project(folder: Path, source: str, ci: str | None, report: Report) -> Outcome:
    """Write a project with a tazuna.yaml that reads one value from a built-in provider type."""
    if source not in BUILT_IN:
        message = f"--source is {quote(source)}, which is no built-in provider type"
        raise error(NOWHERE, message, choices(source, BUILT_IN, "types"))
    starter = built_in(source).starter
    if os.path.isfile(folder / ROOT_FILE):
        command = init_command(folder) + (f" --ci {ci}" if ci else "")
        report.notice(
            NOWHERE, f"for a project that deploys the {ROOT_FILE} that is there: {command}"
        )
    if ci:
        return _new_project_for_ci(folder, source, starter, ci, report)
    files = _starter_files(folder, source, starter, report)
    steps = [*_first_steps(starter), _deployment_step(folder, starter.commands)]
    return Outcome(_write(folder, files, private=starter.files), steps)


def _new_project_for_ci(
    folder: Path, source: str, starter: Starter, ci: str, report: Report
) -> Outcome:
    if starter.files:
        message = f"the source {quote(source)} keeps its values out of Git, so no job can read them"
        raise error(NOWHERE, message, "choose another with --source, such as vault or sops")
    layout = find_layout(folder, folder / ROOT_FILE)
    if block := starter_block(source, ci, layout.name):
        login = "The provider's block says who the jobs log in as: make that a name of yours."
        starter = starter._replace(block=block, first_step=f"{starter.first_step}\n{login}")
    files = _starter_files(folder, source, starter, report)
    spec = yaml.safe_load(files[ROOT_FILE])["spec"]
    plan = read_plan(Run(layout.file, offline=True), None, None, Report(), spec=spec)
    workflow = Workflow(ci, layout, {"": plan}, report)
    return _with_workflow(folder, files, workflow, _first_steps(starter), starter.commands)


def _starter_files(folder: Path, source: str, starter: Starter, report: Report) -> dict[str, str]:
    files = _pulumi_files(folder, _program(ROOT_FILE, starter.inputs), [source], report)
    files[".gitignore"] += "".join(f"/{name.partition('/')[0]}\n" for name in starter.files)
    return files | {ROOT_FILE: _tazuna_file(source, starter), **starter.files}


def _first_steps(starter: Starter) -> list[Step]:
    return [Step(starter.first_step)] if starter.first_step else []


def is_project(folder: Path) -> bool:
    return os.path.isfile(folder / "Pulumi.yaml")


def project_for(
    folder: Path, path: str, plans: Mapping[str, Plan], ci: str | None, report: Report
) -> Outcome:
    """Write a project that deploys the tazuna.yaml at `path`, given its plans by environment."""
    types = {provider.type for plan in plans.values() for provider in plan.providers}
    program = _program(Path(os.path.relpath(path, folder)).as_posix())
    files = _pulumi_files(folder, program, types, report)
    settings = [_ADOPT]
    if ci:
        workflow = Workflow(ci, find_layout(folder, Path(path)), plans, report)
        return _with_workflow(folder, files, workflow, [], settings)
    environments = [name for name in plans if name]
    return Outcome(_write(folder, files), [_deployment_step(folder, settings, environments)])


def workflow_for(
    folder: Path, path: str, plans: Mapping[str, Plan], ci: str, report: Report
) -> Outcome:
    """Write only a workflow, for the project in `folder` that deploys the tazuna.yaml at `path`."""
    workflow = Workflow(ci, find_layout(folder, Path(path)), plans, report)
    return _with_workflow(folder, {}, workflow, [], [])


def _with_workflow(
    folder: Path,
    files: Mapping[str, str],
    workflow: Workflow,
    first: Sequence[Step],
    settings: Sequence[str],
) -> Outcome:
    """Write a project's files, if it is new, and those of its workflow: all or none."""
    if not (files or os.path.isfile(folder / _REQUIREMENTS)):
        message = f"there is no {quote(str(folder / _REQUIREMENTS))}, from which the jobs install"
        raise error(NOWHERE, message, f"write one that names {_PACKAGE}")
    requirements = files.get(_REQUIREMENTS) or read_text(File.root(folder / _REQUIREMENTS))
    *entering, _ = set_up_commands(folder)
    steps = [*first, *workflow.steps(entering, settings, requirements)]
    texts = {folder / name: text for name, text in files.items()}
    texts |= {Path(os.path.relpath(path)): text for path, text in workflow.files.items()}
    write_new(texts)
    return Outcome(f"Wrote {', '.join(map(str, texts))}.", steps)


def _write(folder: Path, files: Mapping[str, str], private: Iterable[str] = ()) -> str:
    """Write the files, and return a sentence that says so."""
    texts = {folder / name: text for name, text in files.items()}
    write_new(texts, private=[folder / name for name in private])
    return f"Wrote {', '.join(files)} in {folder}."


def _tazuna_file(source: str, starter: Starter) -> str:
    return _TAZUNA.format(
        type=source,
        block=f"\n      {source}: {starter.block}" if starter.block else "",
        spec=textwrap.indent(f"\n{starter.spec}", "  ") if starter.spec else "",
        item=f"uri: {starter.uri}\n              items:" if starter.uri else "items:",
        field=starter.field,
    )


def _program(path: str, inputs: str = "") -> str:
    return _PROGRAM.format(
        imports="import pulumi\n\n" if inputs else "",
        path=json.dumps(path, ensure_ascii=False),
        inputs=f"\n    inputs={inputs}," if inputs else "",
    )


def _pulumi_files(
    folder: Path, program: str, types: Iterable[str], report: Report
) -> dict[str, str]:
    name = re.sub(r"[^A-Za-z0-9._-]+", "-", folder.resolve().name).strip("-.")[:100]
    # Config under these two names is Pulumi's own, and its plugin's.
    if name in ("", "pulumi", "kubernetes"):
        name = f"{name}-secrets".lstrip("-")
    extras = {built_in(each).pip_extra for each in types if each in BUILT_IN} - {""}
    return {
        "Pulumi.yaml": _PROJECT.format(name=quote(name)),
        "__main__.py": program,
        _REQUIREMENTS: f"{_requirement(extras, report)}\n",
        ".gitignore": "__pycache__/\n.venv/\n",
    }


def _requirement(extras: Collection[str], report: Report) -> str:
    """Return the line of requirements.txt that installs this very copy, which PyPI does not have.

    Installers record where a package came from (PEP 610).
    """
    name = f"{_PACKAGE}[{','.join(sorted(extras))}]" if extras else _PACKAGE
    try:
        origin = json.loads(distribution(_PACKAGE).read_text("direct_url.json") or "{}")
    except PackageNotFoundError:
        origin = {"url": Path(__file__).resolve().parents[2].as_uri()}
    if not (url := origin.get("url")):
        message = f"this copy came from a package index, and {_PACKAGE} on PyPI is not this project"
        report.warning(NOWHERE, message, f"have pip use that index alone, or {_NAME_A_SOURCE}")
        return f"{name}=={__version__}"
    if url.startswith("file:") and not os.path.exists(path := url2pathname(urlsplit(url).path)):
        report.warning(
            NOWHERE, f"this copy was installed from {quote(path)}, which is gone", _NAME_A_SOURCE
        )
    if vcs := origin.get("vcs_info"):
        # Older versions of pip refuse such a URL after a name unless it has a host.
        url = url.replace("file:///", "file://localhost/", 1)
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    if subdirectory := origin.get("subdirectory"):
        url += f"#subdirectory={subdirectory}"
    return f"{name} @ {url}"


def _deployment_step(
    folder: Path, settings: Iterable[str], environments: Sequence[str] = ()
) -> Step:
    text = (
        "Deploy to the kubeconfig's current context. If Pulumi has no place for its state yet,\n"
        "`pulumi login --local` keeps it on this machine."
    )
    stack = DEFAULT_STACK
    if environments:
        text += f"\nA stack gets the environment of its name: {listing(environments)}."
        stack = "<environment>"
    return Step(text, [*set_up_commands(folder, stack), *settings, "pulumi up"])
