"""Turns a tazuna.yaml and its GenesisSecrets into the plan of a run."""

from collections.abc import Mapping, Sequence

from ...contract import Run
from ...core.plan import ContextGuard, Plan
from ...core.problems import NOWHERE, Location, Report, count, listing, not_checked, quote
from ...core.tree import Map, Text
from ...core.versions import ItemKey, Lock
from ...gocompat.patterns import compile_pattern
from ...safety.context import check_context
from ..text.python_reader import from_python
from .declarations import Declarations
from .definitions import read_definition
from .lock_file import LockFile
from .manifests import Manifest
from .misspelt_variables import refuse_misspelt_variables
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
    lock: Lock | None = None,
    stack: str = "",
) -> Plan:
    """Read as much of the plan as the files give, and add their problems to `report`.

    `variables` and `spec` are the caller's mappings. `spec` takes the place of tazuna.yaml,
    and `lock` that of tazuna.lock. With either, no tazuna.lock is read. The name of the `stack`
    is the default of `environment`.
    """
    found, plan = Report(), Plan((), ContextGuard(), complete=False)
    with found.collecting():
        caller_variables = _caller_variables(variables, found)
        given = None if spec is None else from_python(spec, "spec", found)
        if not found.failed:
            repository = load_repository(run, environment, found, given, stack)
            plan = _build_plan(repository, tags, caller_variables, found)
            if lock is None and spec is None:
                lock = LockFile(run.root).lock
            plan = _with_lock(plan, lock or {}, repository)
            if not found.failed:
                refuse_misspelt_variables(repository, caller_variables, found)
    for problem in found.problems():
        # What is wrong with a placeholder may be right with the text that it stands for.
        report.add(not_checked(problem.at) if run.offline and problem.at.unread else problem)
    return plan


def _with_lock(plan: Plan, lock: Lock, repository: Repository) -> Plan:
    own, providers = repository.environment, {each.name for each in plan.providers}
    environments = set(map(str, repository.spec.environments)) or {""}

    def is_stray(key: ItemKey) -> bool:
        if key.environment == own:
            return key.provider not in providers
        return key.environment not in environments

    strays = {key: line for key, line in lock.items() if is_stray(key)}
    return plan.locked_by(lock, own)._replace(stray_lines=strays)


def _caller_variables(variables: object, report: Report) -> dict[Text, Text]:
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


def _build_plan(
    repository: Repository,
    tags: Sequence[str] | None,
    caller_variables: dict[Text, Text],
    report: Report,
) -> Plan:
    root, manifests, complete = repository.root, repository.manifests, repository.complete
    guard = _context_guard(repository, report)
    shared = repository.variables(None, caller_variables, report)
    providers = Declarations(repository.spec.providers, repository.states, shared, report)
    # A tag that is not read may select any manifest.
    complete &= tags is None or not any(tag.at.unread for m in manifests for tag in m.tags)
    selected = _select(manifests, tags, Location(root.name), complete, report)

    definitions = []
    # For each manifest, the Secrets whose being written means that it is done.
    done: dict[str, tuple[str, ...]] = {}
    for manifest in manifests:
        name = manifest.name
        awaited = (secret for other in manifest.depends_on for secret in done.get(other, ()))
        done[name] = after = tuple(dict.fromkeys(awaited))
        if name not in selected:
            continue
        variables = repository.variables(manifest, caller_variables, report)
        if definition := read_definition(manifest, root, variables, after, providers, report):
            definitions.append(definition)
            done[name] = tuple(target.id for target in definition.targets) or after
    complete &= len(definitions) == len(selected)

    contexts = (target.context for each in definitions for target in each.targets)
    guard = guard._replace(named=tuple(dict.fromkeys(filter(None, contexts))))
    if guard.named:
        # If the first fails, no context can satisfy all that the Secrets name.
        with report.collecting():
            check_context(guard, guard.named[0])
    return Plan(tuple(definitions), guard, complete, providers.valid())


def _context_guard(repository: Repository, report: Report) -> ContextGuard:
    root = repository.spec
    settings = root.environments.get(Text(repository.environment), root)
    patterns = []
    for text in settings.context_matches:
        if text.at.unread:
            report.add(not_checked(text.at))
            return ContextGuard()
        with report.collecting():
            compile_pattern(text)
            patterns.append(text)
    match_all = (settings.context_match_mode or root.context_match_mode) == "and"
    return ContextGuard(tuple(dict.fromkeys(patterns)), match_all)


def _select(
    manifests: list[Manifest],
    tags: Sequence[str] | None,
    at: Location,
    complete: bool,
    report: Report,
) -> set[str]:
    """Return the names of the GenesisSecrets that have any of `tags`."""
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
    known = sorted({tag for m in manifests for tag in (*m.tags, *m.tags_on_include)})
    for manifest in manifests:
        if manifest.type == GENESIS_SECRET and manifest.name not in names:
            for tag in (tag for tag in manifest.tags_on_include if tag in (tags or ())):
                message = f"the tag {quote(tag)} does not select the manifests that this includes"
                report.error(tag.at, message, "put it on those manifests, or remove it here")
    if tags is None:
        if not names:
            report.warning(at, "no manifest has the type genesissecret, so there are no Secrets")
    elif not names:
        usable = sorted({tag for m in manifests if m.type == GENESIS_SECRET for tag in m.tags})
        hint = report.choices(next(iter(tags), ""), usable, "tags of GenesisSecrets")
        report.error(at, f"the tags ({listing(tags)}) select no GenesisSecret", hint)
    else:
        for name in sorted(set(tags).difference(known)):
            report.error(at, f"no manifest has the tag {quote(name)}", report.suggest(name, known))
    return names
