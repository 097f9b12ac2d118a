"""Converts ExternalSecrets and ClusterExternalSecrets to drafts: each whole, or not at all."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple, TypeVar

from ...contract import Run
from ...core.annotations import LAST_APPLIED
from ...core.plan import Plan
from ...core.problems import ProblemError, Report, error, quote
from ...core.tree import Map, Node, Null, Text, field
from ...files.text.models import FREE_PREFIX, Model, validate
from ...resolve.cluster_sources import own_outputs
from ...resolve.resolution import Resolution
from ..drafts import Draft, YamlMapping, as_plan
from ..project import Project
from .catalogue import NAME_LABEL, Catalogue
from .keys import KeyMapping
from .models import ClusterSpec, Metadata, Selector, Spec
from .resources import (
    NO_COUNTERPART,
    ONE_CLUSTER,
    RENDER,
    Resource,
    list_at,
    refuse_fields,
    require_rendered,
    require_usual,
    text_at,
)
from .store import Store

M = TypeVar("M", bound=Model)
_Writers = dict[str, list[tuple[Resource, Draft | None]]]
"""The resources that write each Secret. One that could not be converted has no draft."""

_VERSIONS = ("external-secrets.io/v1", "external-secrets.io/v1beta1")
CLUSTER_KIND = "ClusterExternalSecret"


class Conversion(NamedTuple):
    resource: Resource
    drafts: Sequence[Draft]
    stores: Sequence[Store]
    external_secret: str
    """The name of the ExternalSecret in each of the drafts' namespaces."""
    cautions: list[str]
    """What will differ. Each continues a sentence about the resource."""


def convert_all(
    resources: Iterable[Resource],
    namespace: str,
    catalogue: Catalogue,
    project: Project,
    report: Report,
) -> list[Conversion]:
    """Convert those that give valid files, each by itself and all together. Report the others."""

    def identity(resource: Resource) -> tuple[str, str, str]:
        return resource.kind, resource.namespace or namespace, resource.name

    run = Run(project.root, offline=True)
    checked: list[tuple[Conversion, Plan]] = []
    failed: dict[tuple[str, str, str], Resource] = {}
    writers: _Writers = defaultdict(list)
    for resource in resources:
        try:
            conversion = _convert(resource, namespace, catalogue)
            checked.append((conversion, _checked(conversion, run)))
        except ProblemError as raised:
            _leave_out(resource, raised, report)
            failed[identity(resource)] = resource
            name = text_at(resource.node, "spec", "target", "name") or resource.name
            writers[f"{resource.namespace or namespace}/{name}"].append((resource, None))

    outputs = project.secrets
    for conversion, _ in checked:
        for secret, draft in _by_secret(conversion):
            writers[secret].append((conversion.resource, draft))
            outputs.add(secret)
    kept = []
    for conversion, plan in checked:
        resource, at = conversion.resource, conversion.resource.node.at
        try:
            if twin := failed.get(identity(resource)):
                raise error(at, f"it is also at {twin.node.at}, which may patch it", ONE_CLUSTER)
            for secret, _ in _by_secret(conversion):
                if obstacle := project.obstacle(secret):
                    raise error(at, obstacle)
            _refuse_other_writers(conversion, writers)
            for _, secret in own_outputs(plan, outputs):
                reason = f"it reads the Secret {quote(secret)}, which these files write"
                raise error(at, reason, "take the values from where that gets them")
            kept.append(conversion)
        except ProblemError as raised:
            _leave_out(resource, raised, report)
    return kept


def _leave_out(resource: Resource, reason: ProblemError, report: Report) -> None:
    first = reason.problems[0]
    message = f"the {resource.kind} {quote(resource.name)} is left out: {first.message}"
    report.error(first.at, message, first.hint)


def _by_secret(conversion: Conversion) -> Iterator[tuple[str, Draft]]:
    return ((secret, draft) for draft in conversion.drafts for secret in draft.secrets)


def _refuse_other_writers(conversion: Conversion, writers: _Writers) -> None:
    for secret, draft in _by_secret(conversion):
        for other, theirs in writers[secret]:
            if theirs != draft or other.name != conversion.resource.name:
                reason = f"the one at {other.node.at} writes the Secret {quote(secret)} too"
                raise error(conversion.resource.node.at, reason, ONE_CLUSTER)


def _checked(conversion: Conversion, run: Run) -> Plan:
    """Check the drafts, and give them `verbatim` if only that lets them pass.

    No source is read, so this sees only the doubts about values that a template holds.
    """
    with suppress(ProblemError):
        return _plan(conversion, run)
    for draft in conversion.drafts:
        draft.keys["verbatim"] = True
    conversion.cautions.append('has a value in doubt in its template, so gets "verbatim: true"')
    return _plan(conversion, run)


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
    return [stores[name].provider for name in sorted(stores)]


def owner_of(resource: Resource) -> str:
    """Return the name of the ClusterExternalSecret that made the resource, if one did."""
    owners = list_at(resource.node, "metadata", "ownerreferences")
    return next((text_at(o, "name") for o in owners if text_at(o, "kind") == CLUSTER_KIND), "")


def _convert(resource: Resource, default_namespace: str, catalogue: Catalogue) -> Conversion:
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

    cautions, name = [], resource.name
    node = field(resource.node, "spec") or Null(resource.node.at)
    if resource.kind == CLUSTER_KIND:
        outer = _validated(ClusterSpec, node)
        spec, metadata = outer.external_secret_spec, outer.external_secret_metadata
        name = outer.external_secret_name or name
        namespaces = _namespaces(outer, resource)
        if outer.namespace_selector or outer.namespace_selectors:
            cautions.append("has its namespaces listed, so a new one no longer gets the Secret")
    else:
        spec, metadata = _validated(Spec, node), _own_metadata(resource)
        if not (namespace := resource.namespace or default_namespace):
            raise error(resource.node.at, "it has no namespace", "give it one with --namespace")
        namespaces = [namespace]
    _check_target(spec)

    mappings = {namespace: KeyMapping(spec, namespace, catalogue) for namespace in namespaces}
    drafts = _drafts(spec, name, mappings, metadata)
    stores = [store for keys in mappings.values() for store in keys.stores]
    cautions += _cautions(spec, mappings[namespaces[0]].original_templates)
    cautions += dict.fromkeys(caution for keys in mappings.values() for caution in keys.cautions)
    cautions += dict.fromkeys(caution for store in stores for caution in store.cautions)
    return Conversion(resource, drafts, stores, name, cautions)


def _validated(model: type[M], node: Node) -> M:
    report = Report()
    found = validate(model, node, report)
    # A field that is unknown here may well change the operator's result.
    for problem in report.problems():
        hint = "" if FREE_PREFIX in problem.hint else problem.hint
        raise error(problem.at, problem.message, hint)
    assert found
    return found


def _own_metadata(resource: Resource) -> Metadata:
    parts = {name: field(resource.node, "metadata", name) for name in ("labels", "annotations")}
    given = {name: part for name, part in parts.items() if part}
    return _validated(Metadata, Map.of(resource.node.at, **given))


def _namespaces(spec: ClusterSpec, resource: Resource) -> list[str]:
    found: set[str] = {*spec.namespaces}
    served = {text_at(each) for each in list_at(resource.node, "status", "provisionednamespaces")}
    for selector in filter(None, (spec.namespace_selector, *spec.namespace_selectors)):
        if not (selected := _by_name(selector) or served):
            hint = "import it from `kubectl get`, whose status lists them"
            raise error(selector.at, "only the cluster knows which namespaces it selects", hint)
        found |= selected
    if not found:
        raise error(spec.at, "it has no namespaces")
    return sorted(found)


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
    if (policy := target.creation_policy) not in ("", "Owner", "Orphan"):
        message = f'its "creationPolicy" is {quote(policy)}, so the Secret is not its alone'
        raise error(policy.at, message)
    require_usual(target.deletion_policy, "deletionPolicy", "Retain", "Delete", "Merge")
    refuse_fields(
        target,
        immutable="makes a Secret that could never be rotated",
        manifest="makes another resource than a Secret",
    )


def _drafts(
    spec: Spec, name: str, mappings: Mapping[str, KeyMapping], own: Metadata | None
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
    for namespace, mapping in mappings.items():
        draft = Draft(
            spec.target.name or name,
            [],
            mapping.fields(),
            template.type if template and template.type else "Opaque",
            {str(key): text for key, text in labels.items()},
            {str(key): text for key, text in annotations.items() if key != LAST_APPLIED},
        )
        drafts.setdefault(repr(draft.keys), draft).namespaces.append(namespace)
    return list(drafts.values())


def _cautions(spec: Spec, templates: Mapping[Text, Text]) -> Iterator[str]:
    never = spec.refresh_interval and not re.search("[1-9]", spec.refresh_interval)
    if never or spec.refresh_policy in ("CreatedOnce", "OnChange") or spec.sync_windows:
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
