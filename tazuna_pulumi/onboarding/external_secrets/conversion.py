"""Converts one ExternalSecret or ClusterExternalSecret to drafts: whole, or not at all."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from ...contract import Run
from ...core.annotations import LAST_APPLIED
from ...core.plan import Plan
from ...core.problems import ProblemError, Report, error, quote
from ...core.tree import Map, Null, Text, field
from ...resolve.resolution import Resolution
from ..drafts import Draft, YamlMapping, as_plan, provider_entry
from .catalogue import GENERATED, NAME_LABEL, Catalogue, Scope
from .keys import KeyMapping, generator_of
from .models import ClusterSpec, Metadata, Selector, Spec
from .resources import (
    NO_COUNTERPART,
    RENDER,
    Resource,
    list_at,
    refuse_fields,
    require_rendered,
    require_usual,
    text_at,
    validated,
)
from .store import Store

_VERSIONS = ("external-secrets.io/v1", "external-secrets.io/v1beta1")
_MERGING = ("Merge", "CreateOrMerge")
CLUSTER_KIND = "ClusterExternalSecret"


class Conversion(NamedTuple):
    resource: Resource
    drafts: Sequence[Draft]
    stores: Sequence[Store]
    external_secret: str
    """The name of the ExternalSecret in each of the drafts' namespaces."""
    cautions: list[str]
    """What will differ. Each continues a sentence about the resource."""
    generated: Mapping[str, YamlMapping]
    """The recipe of each generated value, by its name."""
    must_not_sync: bool
    """Whether a sync during the hand-over could replace a password or drop others' keys."""
    plan: Plan | None = None
    """That of its drafts, once they are checked."""

    def all_cautions(self) -> Iterator[str]:
        yield from self.cautions
        if any(each.merge and (each.labels or each.annotations) for each in self.drafts):
            yield "now merges only keys: its labels and annotations stay, but are not written again"


def checked(conversion: Conversion, run: Run) -> Conversion:
    """Check the drafts, and give them `verbatim` if only that lets them pass.

    No source is read, so this sees only the doubts about values that a template holds.
    """
    with suppress(ProblemError):
        return conversion._replace(plan=_plan(conversion, run))
    for draft in conversion.drafts:
        draft.keys["verbatim"] = True
    conversion.cautions.append('has a value in doubt in its template, so gets "verbatim: true"')
    return conversion._replace(plan=_plan(conversion, run))


def _plan(conversion: Conversion, run: Run) -> Plan:
    """Check the drafts as `check` would their files. Raises ProblemError."""
    report = Report()
    plan = as_plan(providers_of([conversion]), conversion.drafts, run, report)
    Resolution(plan, run, report).finish()
    for problem in report.problems("error"):
        raise error(conversion.resource.node.at, problem.message)
    return plan


def providers_of(conversions: Sequence[Conversion]) -> list[YamlMapping]:
    stores = {store.name: store for each in conversions for store in each.stores}
    providers = [stores[name].provider for name in sorted(stores)]
    if values := {name: recipe for each in conversions for name, recipe in each.generated.items()}:
        providers.append(provider_entry(GENERATED, "generated", {"values": values}))
    return providers


def owner_of(resource: Resource) -> str:
    """Return the name of the ClusterExternalSecret that made the resource, if one did."""
    owners = list_at(resource.node, "metadata", "ownerreferences")
    return next((text_at(o, "name") for o in owners if text_at(o, "kind") == CLUSTER_KIND), "")


def convert(resource: Resource, default_namespace: str, catalogue: Catalogue) -> Conversion:
    """Convert the resource, or raise ProblemError with the first reason against it."""
    for problem in resource.errors:
        raise error(problem.at, problem.message, RENDER)
    if not resource.name:
        raise error(resource.node.at, "it has no name")
    require_rendered(resource.name, resource.namespace)
    if (version := text_at(resource.node, "apiversion")) not in _VERSIONS:
        hint = f"those that can be converted: {' and '.join(_VERSIONS)}"
        raise error(resource.node.at, f"its apiVersion is {quote(version)}", hint)
    if owner := owner_of(resource):
        message = f"the ClusterExternalSecret {quote(owner)} would make it again"
        raise error(resource.node.at, message, "add that to the input")

    node = field(resource.node, "spec") or Null(resource.node.at)
    if resource.kind == CLUSTER_KIND:
        return _convert_cluster_wide(resource, validated(ClusterSpec, node), catalogue)
    spec, metadata = validated(Spec, node), _own_metadata(resource)
    if not (namespace := resource.namespace or default_namespace):
        raise error(resource.node.at, "it has no namespace", "give it one with --namespace")
    return _conversion(resource, spec, resource.name, metadata, [namespace], catalogue)


def _convert_cluster_wide(
    resource: Resource, outer: ClusterSpec, catalogue: Catalogue
) -> Conversion:
    """Keep its selectors where every namespace gets the same Secret, and else list them."""
    spec, metadata = outer.external_secret_spec, outer.external_secret_metadata
    name = outer.external_secret_name or resource.name
    for reference in filter(None, map(generator_of, spec.data_from)):
        message = "it would generate new values while its ExternalSecrets are handed over"
        raise error(reference.at, message, "import its Secrets as live ones")
    every = [*filter(None, (outer.namespace_selector, *outer.namespace_selectors))]
    listed = {*outer.namespaces, *(name for each in every for name in _by_name(each))}
    selectors = [each for each in every if not _by_name(each)]
    if not (listed or selectors):
        raise error(outer.at, "it has no namespaces")
    served = {text_at(each) for each in list_at(resource.node, "status", "provisionednamespaces")}
    try:
        scopes: list[Scope] = [*sorted(listed), *selectors]
        conversion = _conversion(resource, spec, name, metadata, scopes, catalogue)
    except ProblemError:
        if not (selectors and served):
            raise
        conversion = _conversion(resource, spec, name, metadata, sorted(listed | served), catalogue)
        conversion.cautions.append(
            "has its namespaces listed, so a new one no longer gets the Secret"
        )
        return conversion
    if not selectors:
        return conversion
    selected = sorted({*served, *(n for each in selectors for n in catalogue.selected_by(each))})
    return conversion._replace(drafts=[conversion.drafts[0]._replace(selected=selected)])


def _conversion(
    resource: Resource,
    spec: Spec,
    name: str,
    metadata: Metadata | None,
    scopes: Sequence[Scope],
    catalogue: Catalogue,
) -> Conversion:
    _check_target(spec)
    secret = spec.target.name or name
    mappings = [KeyMapping(spec, secret, scope, catalogue) for scope in scopes]
    drafts = _drafts(spec, secret, zip(scopes, mappings, strict=True), metadata)
    stores = [store for keys in mappings for store in keys.stores]
    cautions = list(_cautions(spec, mappings[0]))
    cautions += dict.fromkeys(caution for store in stores for caution in store.cautions)
    generated = mappings[0].generated
    must_not_sync = bool(generated) or drafts[0].merge
    return Conversion(resource, drafts, stores, name, cautions, generated, must_not_sync)


def _own_metadata(resource: Resource) -> Metadata:
    parts = {name: field(resource.node, "metadata", name) for name in ("labels", "annotations")}
    given = {name: part for name, part in parts.items() if part}
    return validated(Metadata, Map.of(resource.node.at, **given))


def _by_name(selector: Selector) -> set[Text]:
    """Return the namespaces of a selector that only lists names, and none for any other."""
    match selector.requirements():
        case [only] if (only.key, only.operator) == (NAME_LABEL, "In"):
            return set(only.values)
    return set()


def _check_target(spec: Spec) -> None:
    target = spec.target
    if not (spec.data or spec.data_from):
        raise error(spec.at, 'it has neither "data" nor "dataFrom", like a patch', RENDER)
    require_rendered(target.name)
    require_usual(target.creation_policy, "creationPolicy", "Owner", "Orphan", *_MERGING)
    require_usual(target.deletion_policy, "deletionPolicy", "Retain", "Delete", "Merge")
    refuse_fields(
        target,
        immutable="makes a Secret that could never be rotated",
        manifest="makes another resource than a Secret",
    )


def _drafts(
    spec: Spec, name: str, mappings: Iterable[tuple[Scope, KeyMapping]], own: Metadata | None
) -> list[Draft]:
    """Return one draft, or more if some namespaces have their own store or ConfigMap."""
    template = spec.target.template
    metadata = template.metadata if template else own
    labels, annotations = (metadata.labels, metadata.annotations) if metadata else ({}, {})
    if template and metadata:
        refuse_fields(metadata, finalizers=NO_COUNTERPART)
        for text in (*labels.values(), *annotations.values()):
            if "{{" in text:
                message = "a label or annotation is a template, and could show a value in clear"
                raise error(text.at, message)
    drafts: dict[str, Draft] = {}
    for scope, mapping in mappings:
        draft = Draft(
            name,
            [],
            mapping.fields(),
            template.type if template and template.type else "Opaque",
            {str(key): text for key, text in labels.items()},
            {str(key): text for key, text in annotations.items() if key != LAST_APPLIED},
            merge=spec.target.creation_policy in _MERGING,
        )
        draft = drafts.setdefault(keys := repr(draft.keys), draft)
        if isinstance(scope, Selector):
            drafts[keys] = draft._replace(selectors=[*draft.selectors, scope.as_yaml()])
        else:
            draft.namespaces.append(scope)
    return list(drafts.values())


def _cautions(spec: Spec, keys: KeyMapping) -> Iterator[str]:
    templates = keys.original_templates
    if keys.generated:
        yield (
            'keeps its live password only under "adopt", and then until you change its "rotation"; '
            "a new one has the same characters, but no set number of digits or symbols"
        )
    if spec.target.creation_policy == "CreateOrMerge":
        yield 'no longer creates its Secret; remove "merge" if it has no other writer'
    never = spec.refresh_interval and not re.search("[1-9]", spec.refresh_interval)
    held_back = never or spec.refresh_policy in ("CreatedOnce", "OnChange") or spec.sync_windows
    if held_back and keys.stores:
        yield (
            'did not follow its source at all times ("refreshPolicy", "refreshInterval: 0" or '
            '"syncWindows"), and now takes the newest value at every `pulumi up`'
        )
    if spec.target.deletion_policy in ("Delete", "Merge"):
        yield "lets an item be missing, which is now an error"
    if any(re.search(r"\$\{\w", text) for text in templates.values()):
        yield 'has "${...}" in a template, which stays as it is; if Flux fills it in, do so by hand'
    if any("fromJson" in text for text in templates.values()):
        yield 'uses "fromJson", whose numbers keep their digits here: 1.10 does not become 1.1'
