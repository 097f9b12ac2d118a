"""From a tazuna.yaml and its GenesisSecrets to the plan of a run."""

from collections.abc import Sequence

from ...contract.run import Run
from ...model import ContextGuard, Plan
from ...problems import Location, Report, count, listing, not_checked, quote
from .declarations import Declarations
from .definitions import read_definition
from .manifests import Manifest
from .repository import load_repository
from .tazuna_file import GENESIS_SECRET, SKIPPED_TYPES


def read_plan(
    run: Run, environment: str | None, tags: Sequence[str] | None, report: Report
) -> Plan:
    """As much of the plan as the files give. Their problems go to `report`."""
    found, plan = Report(), Plan((), ContextGuard(), complete=False)
    with found.collecting():
        plan = _read(run, environment, tags, found)
    for problem in found.problems():
        # What is wrong with a placeholder may be right with the text that it stands for.
        report.add(not_checked(problem.at) if run.offline and problem.at.unread else problem)
    return plan


def _read(run: Run, environment: str | None, tags: Sequence[str] | None, report: Report) -> Plan:
    spec, states, manifests, guard, complete = load_repository(run, environment, report)
    providers = Declarations(spec.providers, states, report)
    # A tag that is not read may select any manifest.
    complete &= tags is None or not any(tag.at.unread for m in manifests for tag in m.tags)
    selected = _select(manifests, tags, Location(run.root.name), complete, report)

    definitions = []
    # For each manifest, the Secrets whose being written means that it is done.
    done: dict[str, tuple[str, ...]] = {}
    for name, _, path, _, depends_on in manifests:
        after = tuple(dict.fromkeys(i for other in depends_on for i in done.get(other, ())))
        done[name] = after
        if name in selected and (
            definition := read_definition(name, run.root.beside(path), after, providers, report)
        ):
            definitions.append(definition)
            done[name] = tuple(target.id for target in definition.targets) or after
    return Plan(tuple(definitions), guard, complete and len(definitions) == len(selected))


def _select(
    manifests: list[Manifest],
    tags: Sequence[str] | None,
    at: Location,
    complete: bool,
    report: Report,
) -> set[str]:
    """The names of the GenesisSecrets that have any of `tags`."""
    chosen = [m for m in manifests if tags is None or any(tag in tags for tag in m.tags)]
    names: set[str] = {m.name for m in chosen if m.type == GENESIS_SECRET and m.path}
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
