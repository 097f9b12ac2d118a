"""Loads a tazuna.yaml with its includes for one environment."""

from collections.abc import Sequence
from typing import NamedTuple

from ...contract import Run
from ...model import ContextGuard
from ...problems import Location, ProblemError, Report, choices, error, listing, quote
from ...providers.tfstate.backends import TfState
from ...text.files import File, read_text
from ...text.models import validate
from ...text.tree import Map, Node, Seq, Text, field, tainted_texts
from .guard import read_guard
from .manifests import Manifest, flatten, in_dependency_order
from .rendering import render_yaml
from .states import States
from .tazuna_file import ManifestEntry, TazunaFile, TazunaSpec


class Repository(NamedTuple):
    spec: TazunaSpec
    states: States
    manifests: list[Manifest]
    guard: ContextGuard
    complete: bool
    """False when manifests may be missing: a file was broken, or Terraform state was not read."""
    unread: bool
    """Text from Terraform state, which was not read, stands where a field or a block would."""


def declared_environments(file: File) -> list[str]:
    """The environment names in tazuna.yaml. Problems are left for `load_repository` to report."""
    with Report().collecting():
        text = read_text(file)
        if "environments" in text.lower():
            environments = field(_without_state(text, file, ""), "spec", "environments")
            return list(environments) if isinstance(environments, Map) else []
    return []


def load_repository(
    run: Run, environment: str | None, report: Report, given: Node | None = None
) -> Repository:
    """Raises only when tazuna.yaml gives nothing to go on; other problems go to `report`.

    A spec that is `given` takes the place of that file.
    """
    root, selected, reading = run.root, environment or "", report.part()
    text = read_text(root) if given is None else ""
    states = None
    if "{{" in text and "tfstate" in text:
        # The functions need spec.tfstates, so a first pass reads just that without them.
        states = States(_tfstates(_without_state(text, root, selected), reading), run, reading)

    def parse(file: File, content: str) -> TazunaSpec | None:
        look_up = states.look_up if states else _unread
        node = render_yaml(content, file.name, selected, look_up, reading)
        document = validate(TazunaFile, node, reading)
        return document.spec if document else None

    def included(path: Text) -> Sequence[ManifestEntry]:
        with reading.collecting():
            file = root.beside(path)
            if other := parse(file, read_text(file)):
                if other.providers or other.context_matches or other.tfstates or other.vars:
                    reading.notice(other.at, "only spec.manifests is read from an included file")
                if "manifests" not in other.model_fields_set:
                    hint = 'is it cut off? Write "manifests: []" if it is meant to be empty'
                    reading.doubt(other.at, 'this included file has no "manifests"', hint)
                return other.manifests
        return ()

    spec = parse(root, text) if given is None else validate(TazunaSpec, given, reading)
    if spec is None:
        if all(problem.at.unread for problem in reading.problems("error")):
            reading.error(Location(root.name), "the file cannot be checked without Terraform state")
        raise ProblemError(*reading.problems("error"))
    _require_environment(spec, environment)
    states = states or States(spec.tfstates, run, reading)
    if not spec.manifests and _lost_nothing(reading):
        reading.error(spec.at, '"manifests" is required and must not be empty')
    listed = list(flatten(spec.manifests, included, reading))
    complete = _lost_nothing(reading)
    manifests = in_dependency_order(listed, report, complete=complete)
    guard = read_guard(spec, spec.environments.get(Text(selected)), report)
    unread = any(each.at.unread for each in reading.problems("error", "warning"))
    complete &= len(manifests) == len(listed)
    return Repository(spec, states, manifests, guard, complete, unread)


def _lost_nothing(reading: Report) -> bool:
    # A placeholder in the place of a field's name gives only a warning.
    return not (reading.failed or any(each.at.unread for each in reading.problems("warning")))


def _require_environment(spec: TazunaSpec, environment: str | None) -> None:
    # Raises at once: under the wrong environment, every templated path would be a problem too.
    if environment is None and spec.environments:
        raise error(
            next(iter(spec.environments)).at,
            f"no environment is selected, and the file declares {listing(spec.environments)}",
            'set "environment" (-e on the command line) to one of them, or to "" for none',
        )
    if environment and environment not in spec.environments:
        hint = choices(environment, spec.environments, "declared environments")
        raise error(spec.at, f"the environment {quote(environment)} is not declared", hint)


def _unread(*_: object) -> None:
    return None


def _without_state(text: str, file: File, environment: str) -> Node:
    return render_yaml(text, file.name, environment, _unread, Report())


def _tfstates(root: Node, report: Report) -> list[TfState]:
    node = field(root, "spec", "tfstates")
    for text in tainted_texts(node) if node else ():
        message = "spec.tfstates cannot use the tfstate functions"
        raise error(text.at._replace(unread=False), message, "only .Environment works here")
    states = (validate(TfState, entry, report) for entry in node) if isinstance(node, Seq) else ()
    return [state for state in states if state]
