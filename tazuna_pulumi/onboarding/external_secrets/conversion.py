"""Converts one ExternalSecret or ClusterExternalSecret to drafts: whole, or not at all."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, TypeVar

from ...core.annotations import LAST_APPLIED
from ...core.problems import Location, Problem, ProblemError, Report, error, quote
from ...core.tree import Map, Null, Text, field
from ...files.text.models import FREE_PREFIX, Model, validate
from ..drafts import Draft
from .catalogue import Catalogue
from .conditions import NAME_LABEL, requirements_of
from .keys import KeyMapping
from .models import ClusterSpec, Metadata, Selector, Spec
from .resources import (
    RENDER,
    Resource,
    list_at,
    refuse_fields,
    require_rendered,
    require_usual,
    text_at,
)
from .stores import Store

M = TypeVar("M", bound=Model)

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


def left_out(resource: Resource, at: Location, reason: str, hint: str = "") -> Problem:
    return Problem(at, f"the {resource.kind} {quote(resource.name)} is left out: {reason}", hint)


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

    namespaces: Sequence[str]
    cautions, name = [], resource.name
    if resource.kind == CLUSTER_KIND:
        outer = _validated(ClusterSpec, resource)
        spec, metadata = outer.external_secret_spec, outer.external_secret_metadata
        name = outer.external_secret_name or name
        namespaces = _namespaces(outer, resource)
        if outer.namespace_selector or outer.namespace_selectors:
            cautions.append("has its namespaces listed, so a new one no longer gets the Secret")
    else:
        spec, metadata = _validated(Spec, resource), _own_metadata(resource)
        if not (namespace := resource.namespace or default_namespace):
            raise error(resource.node.at, "it has no namespace", "give it one with --namespace")
        namespaces = [namespace]
    _check_target(spec)

    mappings = [KeyMapping(spec, namespace, catalogue) for namespace in namespaces]
    pairs = zip(namespaces, mappings, strict=True)
    drafts = _merged([_draft(spec, name, namespace, keys, metadata) for namespace, keys in pairs])
    stores = [store for keys in mappings for store in keys.stores]
    cautions += _cautions(spec, mappings[0].original_templates)
    cautions += dict.fromkeys(caution for store in stores for caution in store.cautions())
    return Conversion(resource, drafts, stores, name, cautions)


def _validated(model: type[M], resource: Resource) -> M:
    report = Report()
    found = validate(model, field(resource.node, "spec") or Null(resource.node.at), report)
    # A field that is unknown here may well change the operator's result.
    for problem in report.problems():
        raise error(
            problem.at, problem.message, "" if FREE_PREFIX in problem.hint else problem.hint
        )
    assert found
    return found


def _own_metadata(resource: Resource) -> Metadata | None:
    parts = {name: field(resource.node, "metadata", name) for name in ("labels", "annotations")}
    report = Report()
    found = validate(
        Metadata, Map.of(resource.node.at, **{n: p for n, p in parts.items() if p}), report
    )
    if report.failed:
        raise ProblemError(report.problems("error")[0])
    return found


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
    match requirements_of(selector):
        case [(key, "In", names)] if key == NAME_LABEL:
            return set(names)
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


def _draft(spec: Spec, name: str, namespace: str, keys: KeyMapping, own: Metadata | None) -> Draft:
    template = spec.target.template
    metadata = template.metadata if template else own
    labels, annotations = (metadata.labels, metadata.annotations) if metadata else ({}, {})
    if template and metadata:
        refuse_fields(metadata, finalizers="has no counterpart here")
        for text in (*labels.values(), *annotations.values()):
            if "{{" in text:
                message = "a label or annotation is a template, and could show a value in clear"
                raise error(text.at, message)
    return Draft(
        spec.target.name or name,
        [namespace],
        keys.fields(),
        template.type if template and template.type else "Opaque",
        {str(key): text for key, text in labels.items()},
        {str(key): text for key, text in annotations.items() if key != LAST_APPLIED},
    )


def _merged(drafts: Sequence[Draft]) -> list[Draft]:
    """Merge equal drafts. They differ only where a namespace has its own store or ConfigMap."""
    groups: dict[str, list[Draft]] = {}
    for draft in drafts:
        groups.setdefault(repr(draft.keys), []).append(draft)
    return [
        group[0]._replace(namespaces=[each.namespaces[0] for each in group])
        for group in groups.values()
    ]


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
