"""Everything that a run can know before it reads a source."""

import math
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

from ..contract.provider import Provider, Request, Run
from ..formats.tazuna.genesis_secret import Entry, GenesisSpec, load_genesis_secret
from ..formats.tazuna.guard import Guard
from ..formats.tazuna.manifests import Declared
from ..formats.tazuna.rendering import StateLookup
from ..formats.tazuna.repository import load_repository
from ..formats.tazuna.tazuna_file import GENESIS_SECRET, SKIPPED_TYPES, TfState
from ..model import Target
from ..problems import NOWHERE, Location, Report, count, error, listing, quote
from ..providers.registry import Registry
from ..text.files import File
from .targets import targets_of

TIMEOUT_VARIABLE = "TAZUNA_PULUMI_TIMEOUT"
_DEFAULT_TIMEOUT = "60"


class Source(NamedTuple):
    """One entry of spec.secrets with its provider, which is None if either has a problem."""

    entry: Entry
    request: Request
    provider: Provider[Any] | None


class Manifest(NamedTuple):
    """A selected GenesisSecret."""

    name: str
    spec: GenesisSpec
    sources: tuple[Source, ...]
    targets: tuple[Target, ...]
    after: tuple[str, ...]
    """The ids of the Secrets that must be written first."""
    intact: bool
    """False when invalid parts were cut from the spec, so that it may lack keys."""


class Plan(NamedTuple):
    manifests: list[Manifest]
    """Each after those that it depends on."""
    guard: Guard
    whole: bool
    """False when manifests may be missing from the plan."""


def make_plan(
    path: str | os.PathLike[str],
    environment: str | None,
    tags: Sequence[str] | None,
    report: Report,
    inputs: object = None,
) -> Plan:
    """Raises only when tazuna.yaml gives nothing to go on; other problems go to `report`."""
    run = Run(File.root(path), _timeout(), inputs)
    repository = load_repository(
        run.root, environment, lambda states: _open_states(states, run, report), report
    )
    registry = Registry(repository.spec.providers, run, report)
    selected = _select(
        repository.manifests, tags, Location(run.root.name), repository.whole, report
    )
    unchecked = report.unchecked

    manifests = []
    # For each manifest, the Secrets whose being written means that it is done.
    done: dict[str, tuple[str, ...]] = {}
    owners: dict[str, Target] = {}
    for declared in repository.manifests:
        after = tuple(dict.fromkeys(i for name in declared.depends_on for i in done.get(name, ())))
        done[declared.name] = after
        if declared.name in selected and (
            manifest := _load(declared, after, run, registry, report)
        ):
            manifests.append(manifest)
            done[declared.name] = tuple(target.id for target in manifest.targets) or after
            _claim(manifest, owners, report)
    whole = repository.whole and report.unchecked == unchecked
    return Plan(manifests, repository.guard, whole)


def _timeout() -> float:
    try:
        seconds = float(os.environ.get(TIMEOUT_VARIABLE) or _DEFAULT_TIMEOUT)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds <= 86400:
        raise error(NOWHERE, f"{TIMEOUT_VARIABLE} must be a number of seconds, at most a day")
    return seconds


def _open_states(states: Sequence[TfState], run: Run, report: Report) -> StateLookup:
    for state in states:
        if run.states.setdefault(state.name, state) is not state:
            report.error(state.name.at, f"the tfstate {quote(state.name)} is declared twice")

    def lookup(at: Location, source: str, address: str, wants_json: bool) -> str | None:
        from ..providers.tfstate.provider import template_function

        return template_function(run, at, source, address, wants_json, offline=report.offline)

    return lookup


def _select(
    manifests: list[Declared], tags: Sequence[str] | None, at: Location, whole: bool, report: Report
) -> set[str]:
    """The names of the GenesisSecrets that have any of `tags`."""
    chosen = [m for m in manifests if tags is None or any(tag in tags for tag in m.tags)]
    names: set[str] = {m.name for m in chosen if m.type == GENESIS_SECRET and m.path}
    if skipped := [m for m in chosen if m.type in SKIPPED_TYPES]:
        kinds = ", ".join(sorted({m.type for m in skipped}))
        number = count(len(skipped), "manifest")
        report.notice(at, f"skipped {number} of other types ({kinds}); Tazuna deploys those")
    if not whole:
        return names
    known = sorted({tag for m in manifests for tag in m.tags})
    if tags is None:
        if not names:
            report.warning(at, "no manifest has the type genesissecret, so there are no Secrets")
    elif not names:
        hint = report.choices(next(iter(tags), ""), known, "tags in use")
        report.error(at, f"the tags ({listing(tags)}) select no GenesisSecret", hint)
    else:
        for tag in set(tags).difference(known):
            report.warning(at, f"no manifest has the tag {quote(tag)}", report.suggest(tag, known))
    return names


def _load(
    declared: Declared, after: tuple[str, ...], run: Run, registry: Registry, report: Report
) -> Manifest | None:
    errors = report.errors
    spec = load_genesis_secret(run.root.beside(declared.path), report)
    if spec is None:
        return None
    intact = report.errors == errors
    if spec.provider:
        registry.find(spec.provider, report)
    sources = []
    for entry in spec.secrets:
        errors = report.errors
        if provider := registry.find(entry.provider or spec.provider, report):
            provider.check_entry(entry, report)
        sources.append(
            Source(entry, Request.of(entry), provider if report.errors == errors else None)
        )
    targets = tuple(targets_of(spec, report))
    return Manifest(str(declared.name), spec, tuple(sources), targets, after, intact)


def _claim(manifest: Manifest, owners: dict[str, Target], report: Report) -> None:
    for target in manifest.targets:
        if (first := owners.setdefault(target.id, target)) is not target:
            message = f"the Secret {quote(target.id)} is already an output at {first.at}"
            report.error(target.at, message, "rename one, or merge them into one GenesisSecret")
