"""From a tazuna.yaml and its GenesisSecrets to the plan of a run."""

from collections.abc import Mapping, Sequence

from ...contract import Run
from ...model import ContextGuard, Plan
from ...problems import NOWHERE, Location, Report, count, listing, not_checked, quote, suggest
from ...text.python_reader import from_python
from ...text.tree import Map, Text
from ...text.variables import Variables
from .declarations import Declarations
from .definitions import read_definition
from .manifests import Manifest
from .repository import Repository, load_repository
from .tazuna_file import GENESIS_SECRET, SKIPPED_TYPES


def read_plan(
    run: Run,
    environment: str | None,
    tags: Sequence[str] | None,
    report: Report,
    *,
    variables: object = None,
    spec: object = None,
) -> Plan:
    """As much of the plan as the files give. Their problems go to `report`.

    `variables` and `spec` are the caller's mappings. `spec` takes the place of tazuna.yaml.
    """
    found, plan = Report(), Plan((), ContextGuard(), complete=False)
    with found.collecting():
        own, given = _callers(variables, found), from_python(spec, "spec", found)
        if not found.failed:
            repository = load_repository(run, environment, found, None if spec is None else given)
            plan = _read(repository, run, environment or "", tags, own, found)
    for problem in found.problems():
        # What is wrong with a placeholder may be right with the text that it stands for.
        report.add(not_checked(problem.at) if run.offline and problem.at.unread else problem)
    return plan


def _callers(variables: object, report: Report) -> dict[Text, Text]:
    if not isinstance(variables, Mapping | None):
        report.error(NOWHERE, '"vars" must be a plain mapping from names to text')
        return {}
    node = from_python(variables, "vars", report)
    own = {}
    for name, value in node.items() if isinstance(node, Map) else ():
        if isinstance(value, Text):
            own[name] = value
        elif not report.failed:
            report.error(value.at, "a variable must be text")
    return own


def _read(
    repository: Repository,
    run: Run,
    environment: str,
    tags: Sequence[str] | None,
    callers: Mapping[Text, Text],
    report: Report,
) -> Plan:
    spec, states, manifests, guard, complete, unread = repository
    providers = Declarations(spec.providers, states, report)
    # A tag that is not read may select any manifest.
    complete &= tags is None or not any(tag.at.unread for m in manifests for tag in m.tags)
    selected = _select(manifests, tags, Location(run.root.name), complete, report)
    chosen = spec.environments.get(Text(environment))
    shared = {**spec.vars, **(chosen.vars if chosen else {})}
    _warn_of_near_names(callers, repository, report)

    definitions = []
    # For each manifest, the Secrets whose being written means that it is done.
    done: dict[str, tuple[str, ...]] = {}
    for manifest in manifests:
        name, others = manifest.name, manifest.depends_on
        done[name] = after = tuple(dict.fromkeys(i for n in others for i in done.get(n, ())))
        if name not in selected:
            continue
        values = {**shared, **manifest.variables, **callers}
        variables = Variables(name, environment, values, complete=not unread)
        if definition := read_definition(manifest, run.root, variables, after, providers, report):
            definitions.append(definition)
            done[name] = tuple(target.id for target in definition.targets) or after
    complete &= len(definitions) == len(selected)
    return Plan(tuple(definitions), guard, complete, providers.valid())


def _warn_of_near_names(
    callers: Mapping[Text, Text], repository: Repository, report: Report
) -> None:
    """A misspelt variable would leave the files' own value in force."""
    spec = repository.spec
    tables = [each.vars for each in (spec, *spec.environments.values())]
    declared = set().union(*tables, *(each.variables for each in repository.manifests))
    for name in callers:
        if name not in declared and (hint := suggest(name, declared, closely=True)):
            report.warning(name.at, f"no file sets a variable {quote(name)} to override", hint)


def _select(
    manifests: list[Manifest],
    tags: Sequence[str] | None,
    at: Location,
    complete: bool,
    report: Report,
) -> set[str]:
    """The names of the GenesisSecrets that have any of `tags`."""
    chosen = [m for m in manifests if tags is None or any(tag in tags for tag in m.tags)]
    names: set[str] = {
        m.name for m in chosen if m.type == GENESIS_SECRET and (m.path or m.inline is not None)
    }
    if skipped := [m for m in chosen if m.type in SKIPPED_TYPES]:
        kinds = ", ".join(sorted({m.type for m in skipped}))
        number = count(len(skipped), "manifest")
        report.notice(at, f"skipped {number} of other types ({kinds}); Tazuna deploys those")
    if not complete:
        return names
    known = sorted({tag for m in manifests for tag in m.tags})
    if tags is None:
        if not names:
            report.warning(at, "no manifest has the type genesissecret, so there are no Secrets")
    elif not names:
        usable = sorted({tag for m in manifests if m.type == GENESIS_SECRET for tag in m.tags})
        hint = report.choices(next(iter(tags), ""), usable, "tags of GenesisSecrets")
        report.error(at, f"the tags ({listing(tags)}) select no GenesisSecret", hint)
    else:
        for tag in set(tags).difference(known):
            report.doubt(at, f"no manifest has the tag {quote(tag)}", report.suggest(tag, known))
    return names
