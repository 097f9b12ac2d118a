"""Loads a tazuna.yaml with its includes for one environment."""

from collections import ChainMap
from collections.abc import Sequence
from typing import NamedTuple

from ...contract import Run
from ...core.problems import Location, ProblemError, Report, choices, error, listing, quote
from ...core.tree import Map, Node, Seq, Text, field, plain, tainted_texts
from ...providers.tfstate.backends import TfState
from ..text.models import validate
from ..text.reading import File, read_text
from ..text.variables import Variables
from .declarations import States
from .manifests import Manifest, flatten, in_dependency_order
from .rendering import render_yaml
from .tazuna_file import Environment, ManifestEntry, TazunaFile, TazunaSpec

_ROOT_SETTINGS = (*Environment.model_fields, "providers", "environments", "tfstates")


class Repository(NamedTuple):
    root: File
    given: Node | None
    """The spec that takes the place of tazuna.yaml, if there is one."""
    environment: str
    spec: TazunaSpec
    states: States
    manifests: list[Manifest]
    shared: dict[Text, Text]
    """The root's variables, with the environment's over them."""
    complete: bool
    """False when manifests may be missing: a file was broken, or Terraform state was not read."""
    unread: bool
    """Whether Terraform state, which was not read, may add fields or blocks."""

    def variables(
        self, manifest: Manifest | None, callers: dict[Text, Text], report: Report
    ) -> Variables:
        """Return the variables that a manifest sees, or with None those that providers see."""
        name, own = (manifest.name, dict(manifest.variables)) if manifest else (None, {})
        # The shared variables are not copied for each of thousands of manifests.
        values = ChainMap(callers, own, self.shared)
        return Variables(name, self.environment, values, not self.unread, report.choices)


def declared_environments(file: File, given: Node | None = None) -> list[str]:
    """List the environments of tazuna.yaml, or of the spec that is `given` in its place.

    Problems are left for `load_repository` to report.
    """
    spec = given
    with Report().collecting():
        if given is None and "environments" in (text := read_text(file)).lower():
            spec = field(render_yaml(text, file.name, "", None, Report()), "spec")
    environments = field(spec, "environments")
    return list(environments) if isinstance(environments, Map) else []


def load_repository(
    run: Run, environment: str | None, report: Report, given: Node | None = None, stack: str = ""
) -> Repository:
    """Load tazuna.yaml, or the spec that is `given` in its place.

    With no `environment`, the one that has the name of the `stack` is selected, if it is declared.
    Raises only when the file gives nothing to go on. Other problems go to `report`.
    """
    if environment is None and stack and stack in declared_environments(run.root, given):
        environment = stack
    root, selected, reading = run.root, environment or "", Report(parent=report)
    text = read_text(root) if given is None else ""
    states = None
    if "{{" in text and "tfstate" in text:
        # The functions need spec.tfstates, so a first pass reads just that without them.
        without_state = render_yaml(text, root.name, selected, None, Report())
        states = States(_tfstates(without_state, reading), run, reading)

    def parse(file: File, content: str) -> tuple[TazunaSpec | None, Node | None]:
        look_up = states.look_up if states else None
        node = render_yaml(content, file.name, selected, look_up, reading)
        document = validate(TazunaFile, node, reading)
        return document.spec if document else None, field(node, "spec")

    def included(path: Text) -> Sequence[ManifestEntry]:
        with reading.collecting():
            file = root.beside(path)
            other, node = parse(file, read_text(file))
            if other:
                _refuse_own_settings(node, root_node, reading)
                if "manifests" not in other.model_fields_set:
                    hint = 'is it cut off? Write "manifests: []" if it is meant to be empty'
                    reading.error(other.at, 'this included file has no "manifests"', hint)
                return other.manifests
        return ()

    if given is None:
        spec, root_node = parse(root, text)
    else:
        spec, root_node = validate(TazunaSpec, given, reading), given
    if spec is None:
        if all(problem.at.unread for problem in reading.problems("error")):
            reading.error(Location(root.name), "the file cannot be checked without Terraform state")
        raise ProblemError(*reading.problems("error"))
    _require_environment(spec, environment, stack)
    states = states or States(spec.tfstates, run, reading)
    if not spec.manifests and not reading.failed:
        reading.error(spec.at, '"manifests" is required and must not be empty')
    listed = list(flatten(spec.manifests, included, reading))
    complete = not reading.failed
    manifests = in_dependency_order(listed, report, complete=complete)
    shared = spec.vars | spec.environments.get(Text(selected), spec).vars
    unread = any(each.at.unread for each in reading.problems("error"))
    complete &= len(manifests) == len(listed)
    return Repository(root, given, selected, spec, states, manifests, shared, complete, unread)


def _refuse_own_settings(included: Node | None, root: Node | None, report: Report) -> None:
    """Report an included file's settings that differ from the root's: they are not read."""
    for name, node in included.items() if isinstance(included, Map) else ():
        own = plain(node) if name.lower() in _ROOT_SETTINGS else None
        if own and own != plain(field(root, name.lower())):
            message = f"{quote(name)} has no effect in an included file"
            report.error(name.at, message, "move it to the root tazuna.yaml")


def _require_environment(spec: TazunaSpec, environment: str | None, stack: str) -> None:
    # Raises at once: under the wrong environment, every templated path would be a problem too.
    if environment is None and spec.environments:
        message = f"no environment is selected, and the file declares {listing(spec.environments)}"
        hint = 'set "environment" (-e on the command line) to one of them'
        if stack and stack not in spec.environments:
            hint = f"one with the stack's name, {quote(stack)}, would have been used\n{hint}"
        raise error(next(iter(spec.environments)).at, message, hint)
    if environment and environment not in spec.environments:
        hint = choices(environment, spec.environments, "declared environments")
        raise error(spec.at, f"the environment {quote(environment)} is not declared", hint)


def _tfstates(root: Node, report: Report) -> list[TfState]:
    node = field(root, "spec", "tfstates")
    for text in tainted_texts(node) if node else ():
        message = "spec.tfstates cannot use the tfstate functions"
        raise error(text.at._replace(unread=False), message, "only .Environment works here")
    states = (validate(TfState, entry, report) for entry in node) if isinstance(node, Seq) else ()
    return [state for state in states if state]
