"""Refuses a variable that seems misspelt, as the one that it should override stays in force."""

from collections.abc import Iterator

from ...contract import Run
from ...core.problems import NOWHERE, Report, quote
from ...core.tree import Map, Text, field, texts_in
from ...gocompat.template_functions import FUNCTION_NAMES
from ...gocompat.template_syntax import parse_template
from ...gocompat.template_tree import used_names
from ..text.reading import File, read_text
from ..text.variables import VARS, Variables, has_variable
from ..text.yaml_reader import parse_yaml
from .manifests import Manifest
from .repository import Repository, load_repository
from .tazuna_file import GENESIS_SECRET


def refuse_misspelt_variables(
    repository: Repository, caller_variables: dict[Text, Text], report: Report
) -> None:
    """Report the variables that override no other and that nothing uses.

    This looks in every manifest and environment, as one set of variables may serve several stacks.
    """
    declared, root, shared = set(_declared(repository)), repository.spec.vars, repository.shared
    # Each variable of the files that overrides none, with those that it could have overridden.
    overriding_none = {name: root for name in shared if root and name not in root}
    for manifest in repository.manifests if shared else ():
        overriding_none |= {name: shared for name in manifest.variables if name not in shared}
    unknown = set(caller_variables) - declared
    if not (overriding_none or unknown):
        return
    for loaded in _in_all_environments(repository):
        unknown.difference_update(_declared(loaded))
        for used in _used(loaded, caller_variables):
            if used is None:
                return
            declared.add(Text(used))
            unknown.discard(Text(used))
            overriding_none.pop(Text(used), None)
            if not (overriding_none or unknown):
                return
    for variable in sorted(unknown):
        message = f"no file declares or uses the variable {quote(variable)}"
        report.error(variable.at, message, report.choices(variable, sorted(declared), "variables"))
    for variable, others in overriding_none.items():
        if hint := report.suggest(variable, others):
            message = f"the variable {quote(variable)} overrides no other, and nothing uses it"
            report.error(variable.at, message, f"{hint} Otherwise remove it")


def _in_all_environments(repository: Repository) -> Iterator[Repository]:
    yield repository
    offline = Run(repository.root.path, offline=True)
    for other in repository.spec.environments:
        if other != repository.environment:
            # The problems of what this run does not select are left to the runs that do.
            with Report().collecting():
                yield load_repository(offline, other, Report(), repository.given)


def _declared(repository: Repository) -> Iterator[Text]:
    for settings in (repository.spec, *repository.spec.environments.values()):
        yield from settings.vars
    for manifest in repository.manifests:
        yield from manifest.variables


def _used(repository: Repository, caller_variables: dict[Text, Text]) -> Iterator[str | None]:
    """Yield each variable that is used, and None where a template may use any."""
    for text in _templates(repository, caller_variables):
        with Report().collecting():
            parts = parse_template(text, FUNCTION_NAMES, lambda _: NOWHERE)
            yield from used_names(parts, below=VARS)


def _templates(repository: Repository, caller_variables: dict[Text, Text]) -> Iterator[str]:
    for provider in repository.spec.providers:
        for block in provider.blocks.values():
            yield from filter(has_variable, texts_in(block))
    for manifest in repository.manifests:
        if manifest.type == GENESIS_SECRET:
            variables = repository.variables(manifest, caller_variables, Report())
            yield from _texts(manifest, variables, repository.root)


def _texts(manifest: Manifest, variables: Variables, root: File) -> Iterator[str]:
    """Yield each text with braces in the manifest's GenesisSecret, and its template files."""
    with Report().collecting():
        spec = manifest.inline
        if spec is None:
            file = root.beside(manifest.path)
            spec = field(parse_yaml(read_text(file), file.name, Report()), "spec")
        yield from (text for text in texts_in(spec) if "{{" in text)
        files = field(spec, "templatefiles")
        for path in files.values() if isinstance(files, Map) else ():
            if isinstance(path, Text):
                yield read_text(root.beside(variables.fill(path)))
