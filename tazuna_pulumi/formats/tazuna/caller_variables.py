"""Refuses a caller's variable that no file knows: a misspelt one leaves the files' own in force."""

from collections import ChainMap
from collections.abc import Iterator

from ...contract import Run
from ...problems import NOWHERE, Report, quote
from ...text.files import read_text
from ...text.template_functions import FUNCTIONS
from ...text.template_syntax import parse_template, used_names
from ...text.tree import Map, Node, Text, field, texts_in
from ...text.variables import VARS, Variables
from ...text.yaml_reader import parse_yaml
from .manifests import Manifest
from .repository import Repository, load_repository
from .tazuna_file import GENESIS_SECRET

_FUNCTION_NAMES = (*FUNCTIONS, "index", "bcrypt", "htpasswd")


def refuse_unknown_variables(
    callers: dict[Text, Text],
    repository: Repository,
    run: Run,
    environment: str,
    given: Node | None,
    report: Report,
) -> None:
    """Look in every manifest and environment, as one set of variables may serve several stacks.

    `given` is the spec that takes the place of tazuna.yaml, if there is one.
    """
    if not callers:
        return
    unknown, known = set(callers), set()
    for name in _names_in_all_environments(repository, run, environment, given, callers):
        unknown.difference_update([name])
        if name is None or not unknown:
            return
        known.add(name)
    for variable in sorted(unknown):
        message = f"no file declares or uses the variable {quote(variable)}"
        report.error(variable.at, message, report.choices(variable, sorted(known), "variables"))


def _names_in_all_environments(
    repository: Repository,
    run: Run,
    environment: str,
    given: Node | None,
    callers: dict[Text, Text],
) -> Iterator[str | None]:
    yield from _names(repository, run, environment, callers)
    offline = Run(run.root.path, offline=True)
    for other in repository.spec.environments:
        if other != environment:
            # The problems of what this run does not select are left to the runs that do.
            with Report().collecting():
                loaded = load_repository(offline, other, Report(), given)
                yield from _names(loaded, run, other, callers)


def _names(
    repository: Repository, run: Run, environment: str, callers: dict[Text, Text]
) -> Iterator[str | None]:
    """Yield each variable that is declared or used, and None where a template may use any."""
    spec = repository.spec
    for settings in (spec, *spec.environments.values()):
        yield from settings.vars
    for manifest in repository.manifests:
        yield from manifest.variables
    chosen = spec.environments.get(Text(environment))
    shared = {**spec.vars, **(chosen.vars if chosen else {})}
    for manifest in repository.manifests:
        if manifest.type != GENESIS_SECRET:
            continue
        values = ChainMap(callers, dict(manifest.variables), shared)
        for text in _texts(manifest, Variables(manifest.name, environment, values), run):
            with Report().collecting():
                parts = parse_template(text, _FUNCTION_NAMES, lambda _: NOWHERE)
                yield from used_names(parts, below=VARS)


def _texts(manifest: Manifest, variables: Variables, run: Run) -> Iterator[str]:
    """Yield each text of the manifest's GenesisSecret, and those of its template files."""
    with Report().collecting():
        spec = manifest.inline
        if spec is None:
            file = run.root.beside(manifest.path)
            spec = field(parse_yaml(read_text(file), file.name, Report()), "spec")
        yield from texts_in(spec)
        files = field(spec, "templatefiles")
        for path in files.values() if isinstance(files, Map) else ():
            if isinstance(path, Text):
                yield read_text(run.root.beside(variables.fill(path)))
