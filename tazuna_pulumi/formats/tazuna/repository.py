"""Loads a tazuna.yaml with its includes for one environment."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ...problems import NOWHERE, Location, Report, error, listing, quote
from ...text.files import File, read_text
from ...text.models import validate
from ...text.tree import Map, Node, Seq, Text
from .guard import Guard
from .manifests import Declared, flatten, in_dependency_order
from .rendering import StateLookup, render_yaml
from .tazuna_file import ManifestEntry, TazunaFile, TazunaSpec, TfState


class Repository(NamedTuple):
    spec: TazunaSpec
    manifests: list[Declared]
    guard: Guard
    whole: bool
    """False when manifests may be missing: a file was broken, or Terraform state was not read."""


def declared_environments(file: File) -> list[str]:
    """The environment names in tazuna.yaml. Problems are left for `load_repository` to report."""
    with Report().collecting():
        text = read_text(file)
        if "environments" in text.lower():
            environments = _in_spec(_without_state(text, file, ""), "environments")
            return list(environments) if isinstance(environments, Map) else []
    return []


def load_repository(
    file: File,
    environment: str | None,
    open_states: Callable[[Sequence[TfState]], StateLookup],
    report: Report,
) -> Repository:
    """`open_states` is called once with spec.tfstates, and answers the template functions."""
    problems_before = report.errors + report.unchecked
    text = read_text(file)
    selected = environment or ""
    lookup = None
    if "{{" in text and "tfstate" in text:
        # The functions need spec.tfstates, so a first pass reads just that without them.
        lookup = open_states(_tfstates(_without_state(text, file, selected), report))

    def parse(source: File, content: str) -> TazunaSpec | None:
        node = render_yaml(content, source.name, selected, lookup or _unread, report)
        document = validate(TazunaFile, node, report)
        return document.spec if document else None

    def included(path: Text) -> Sequence[ManifestEntry]:
        with report.collecting():
            source = file.beside(path)
            if other := parse(source, read_text(source)):
                if other.providers or other.context_matches or other.tfstates:
                    report.notice(other.at, "only spec.manifests is read from an included file")
                return other.manifests
        return ()

    spec = parse(file, text)
    if spec is None:
        report.raise_errors()
        raise error(Location(file.name), "the file cannot be checked without Terraform state")
    _require_environment(spec, environment)
    lookup = lookup or open_states(spec.tfstates)
    if not spec.manifests and report.errors + report.unchecked == problems_before:
        report.error(spec.at, '"manifests" is required and must not be empty')
    manifests = list(flatten(spec.manifests, included, report))
    whole = report.errors + report.unchecked == problems_before
    manifests = in_dependency_order(manifests, report, whole=whole)
    guard = Guard.of(spec, spec.environments.get(Text(selected)), report)
    return Repository(spec, manifests, guard, whole)


def _require_environment(spec: TazunaSpec, environment: str | None) -> None:
    # Raises at once: under the wrong environment, every templated path would be a problem too.
    if environment is None and spec.environments:
        raise error(
            next(iter(spec.environments)).at,
            f"no environment is selected, and the file declares {listing(spec.environments)}",
            'set "environment" (-e on the command line) to one of them, or to "" for none',
        )
    if environment and environment not in spec.environments:
        hint = Report().choices(environment, spec.environments, "declared environments")
        raise error(spec.at, f"the environment {quote(environment)} is not declared", hint)


def _unread(*_: object) -> None:
    return None


def _without_state(text: str, file: File, environment: str) -> Node:
    return render_yaml(text, file.name, environment, _unread, Report(offline=True))


def _in_spec(node: Node | None, name: str) -> Node | None:
    for step in ("spec", name):
        fields = node.items() if isinstance(node, Map) else ()
        node = next((value for key, value in fields if key.lower() == step), None)
    return node


def _tfstates(root: Node, report: Report) -> list[TfState]:
    node = _in_spec(root, "tfstates")
    if (at := _first_from_state(node)) != NOWHERE:
        message = "spec.tfstates cannot use the tfstate functions"
        raise error(at._replace(from_state=False), message, "only .Environment works here")
    states = (validate(TfState, entry, report) for entry in node) if isinstance(node, Seq) else ()
    return [state for state in states if state]


def _first_from_state(node: Node | None) -> Location:
    if isinstance(node, Map | Seq):
        places = map(_first_from_state, node.values() if isinstance(node, Map) else node)
        return next((at for at in places if at != NOWHERE), NOWHERE)
    return node.at if node is not None and node.at.from_state else NOWHERE
