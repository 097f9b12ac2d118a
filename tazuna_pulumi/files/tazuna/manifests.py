"""Makes one ordered list of the manifests, with includes and parallel blocks expanded."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from types import MappingProxyType
from typing import NamedTuple

from ...core.problems import Report, listing, quote
from ...core.tree import Node, Text
from .tazuna_file import GENESIS_SECRET, MANIFEST_TYPES, PARALLEL, SKIPPED_TYPES, ManifestEntry


class Manifest(NamedTuple):
    """One manifest of tazuna.yaml. Only a GenesisSecret is sure to have a name."""

    name: Text
    type: Text
    path: Text
    tags: tuple[Text, ...]
    depends_on: tuple[Text, ...]
    variables: Mapping[Text, Text] = MappingProxyType({})
    inline: Node | None = None
    """The spec of a GenesisSecret that has no path."""
    tags_on_include: tuple[Text, ...] = ()
    """The tags of the entry that includes it. As in Tazuna, they do not select it."""


Included = Callable[[Text], Sequence[ManifestEntry]]


def flatten(
    entries: Sequence[ManifestEntry], included: Included | None, report: Report
) -> Iterator[Manifest]:
    """Yield the manifests in file order. `included` reads an include; it is None inside one."""
    for entry in entries:
        _check_blocks(entry, report)
        if entry.includes and included is None:
            hint = "Tazuna does not expand it either; include the file from the root tazuna.yaml"
            report.error(entry.includes[0].at, "an included file cannot include another", hint)
        elif entry.includes and included:
            if entry.path:
                hint = "give it an entry of its own"
                report.error(entry.path.at, '"path" has no effect beside "includes"', hint)
            for include in entry.includes:
                for manifest in flatten(included(include.path), None, report):
                    yield manifest._replace(tags_on_include=entry.tags)
        elif entry.type == PARALLEL:
            listed = entry.parallel.children if entry.parallel else ()
            children = list(flatten(listed, included, report))
            for child in children:
                tags, depends_on = child.tags + entry.tags, child.depends_on + entry.depends_on
                yield child._replace(tags=tags, depends_on=depends_on)
            # The block stays as a name that others can depend on.
            after = tuple(child.name for child in children if child.name)
            yield Manifest(entry.name, entry.type, entry.path, (), after)
        else:
            yield _declare(entry, report)


def _check_blocks(entry: ManifestEntry, report: Report) -> None:
    """Report a block that the entry's type needs and lacks, or has and ignores."""
    block = entry.parallel
    if entry.type != PARALLEL or entry.includes:
        if block and block.children:
            hint = 'give them an entry of their own, with "type: parallel"'
            report.error(block.at, "these children have no effect here", hint)
    elif not (block and "children" in block.model_fields_set):
        hint = 'list them under "parallel.children"; write [] there if it is meant to be empty'
        report.error(entry.at, "this parallel block has no children", hint)
    genesis = entry.genesis_secret
    ignored = entry.includes or entry.type in (PARALLEL, *SKIPPED_TYPES)
    if genesis and ignored and (genesis.vars or genesis.spec is not None):
        hint = "it counts only on a manifest of type genesissecret that has no includes"
        report.error(genesis.at, 'this "genesisSecret" has no effect here', hint)


def _declare(entry: ManifestEntry, report: Report) -> Manifest:
    name, block = entry.name, entry.genesis_secret
    variables, inline = (block.vars, block.spec) if block else ({}, None)
    kind = _type_of(entry, report)
    if kind == GENESIS_SECRET and inline is not None:
        if entry.path:
            message = '"path" and "genesisSecret.spec" are both set'
            report.error(entry.path.at, message, "keep one of them")
        if not name:
            report.error(entry.at, '"name" is required where there is no "path"')
    elif kind == GENESIS_SECRET and not entry.path:
        hint = 'give the path of a GenesisSecret file, or write its spec under "genesisSecret"'
        report.error(entry.at, '"path" is required', hint)
    elif kind == GENESIS_SECRET and not name:
        name = entry.path
        hint = 'add "name": other stacks read values by it'
        report.warning(entry.at, f"this manifest has no name, so it is called {quote(name)}", hint)
    return Manifest(name, kind, entry.path, entry.tags, entry.depends_on, variables, inline)


def _type_of(entry: ManifestEntry, report: Report) -> Text:
    """Return the entry's type. A `genesisSecret` block implies it, unless another type has one."""
    if entry.type:
        if entry.type not in MANIFEST_TYPES:
            hint = report.choices(entry.type, MANIFEST_TYPES, "manifest types")
            report.error(entry.type.at, f"unknown manifest type {quote(entry.type)}", hint)
        return entry.type
    hint = f"manifest types: {listing(MANIFEST_TYPES)}"
    if others := [name for name in (*SKIPPED_TYPES, PARALLEL) if name in entry.model_fields_set]:
        report.error(entry.at, f'"type" is required beside {listing(others)}', hint)
    elif entry.genesis_secret:
        return Text.of(GENESIS_SECRET, entry.genesis_secret.at)
    else:
        hint = f'for the "path" of a GenesisSecret file, add "type: {GENESIS_SECRET}"\n{hint}'
        report.error(entry.at, '"type" is required where there is no "genesisSecret"', hint)
    return entry.type


def in_dependency_order(
    manifests: list[Manifest], report: Report, *, complete: bool
) -> list[Manifest]:
    """Sort the manifests so that each comes after those that it depends on.

    A list that is not `complete` has lost manifests to other problems, so a name may be missing.
    """
    named: dict[Text, Manifest] = {}
    for manifest in manifests:
        if manifest.name and (first := named.setdefault(manifest.name, manifest)) is not manifest:
            message = f"the manifest name {quote(manifest.name)} is already used at {first.name.at}"
            report.error(manifest.name.at, message, "rename one of them")
    for manifest in manifests:
        for name in manifest.depends_on:
            if complete and name not in named:
                message = f"dependsOn names {quote(name)}, which is not a manifest"
                report.error(name.at, message, report.suggest(name, named))
    graph = {name: [n for n in m.depends_on if n in named] for name, m in named.items()}
    try:
        order = list(TopologicalSorter(graph).static_order())
    except CycleError as cycle:
        names = cycle.args[1][::-1]
        path = " -> ".join(map(quote, names[:20]))
        report.error(named[names[0]].name.at, f"dependsOn forms a cycle: {path}")
        order = list(named)
    return [named[name] for name in order] + [m for m in manifests if not m.name]
