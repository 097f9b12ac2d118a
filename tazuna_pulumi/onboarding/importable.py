"""Which live Secrets a stack can take over, and what of their metadata may stand in a file."""

import base64
import re
from collections.abc import Collection

from ..core.annotations import LAST_APPLIED, UNWRITABLE
from ..core.desired import METADATA_MAPS, Object
from ..core.problems import NOWHERE, Report, listing, quote
from ..files.text.variables import has_variable
from ..safety.compare import IMMUTABLE, describe_live

_TYPES = {
    "kubernetes.io/service-account-token": "a service account's token",
    "helm.sh/release.v1": "Helm's record of a release",
}
# These controllers write a Secret without owning it.
_WRITTEN_BY = {
    "cert-manager.io/certificate-name": "cert-manager",
    "reconcile.external-secrets.io/managed": "External Secrets",
    "reflector.v1.k8s.emberstack.com/reflects": "Reflector",
}
# Tools keep tokens, older values and packed copies of the object in annotations, in forms that no
# search would find. So only these are copied unasked: each is a setting that a person wrote.
_HARMLESS = re.compile(
    r"""helm\.sh/resource-policy
    | argocd\.argoproj\.io/(sync-wave|sync-options|compare-options)
    | kustomize\.toolkit\.fluxcd\.io/(prune|reconcile)
    | reloader\.stakater\.com/(match|ignore)
    | reflector\.v1\.k8s\.emberstack\.com/reflection-(allowed|auto)[-a-z]*
    | replicator\.v1\.mittwald\.de/(replicate-to|replication-allowed)[-a-z]*
    | kubed\.appscode\.com/sync
    | cert-manager\.io/allow-direct-injection
    | tekton\.dev/(git|docker)-[0-9]+
    | build\.openshift\.io/source-secret-match-uri-[-\w]+""",
    re.VERBOSE,
)
# The labels and annotations that make another tool write or prune a Secret.
_CLAIMS = {
    "meta.helm.sh/release-name": "Helm",
    "meta.helm.sh/release-namespace": "Helm",
    "argocd.argoproj.io/tracking-id": "Argo CD",
    "argocd.argoproj.io/instance": "Argo CD",
    "kustomize.toolkit.fluxcd.io/name": "Flux",
    "kustomize.toolkit.fluxcd.io/namespace": "Flux",
    "kapp.k14s.io/app": "kapp",
    "qbec.io/application": "qbec",
    "objectset.rio.cattle.io/hash": "Rancher",
    "applyset.kubernetes.io/part-of": "kubectl's pruning",
    "replicator.v1.mittwald.de/replicate-from": "kubernetes-replicator",
    "replicator.v1.mittwald.de/replicated-from-version": "kubernetes-replicator",
    "kubed.appscode.com/origin": "Config Syncer",
    "operator.1password.io/item-path": "1Password's operator",
    "sealedsecrets.bitnami.com/managed": "Sealed Secrets",
    "sealedsecrets.bitnami.com/patch": "Sealed Secrets",
    "secret-generator.v1.mittwald.de/autogenerate": "kubernetes-secret-generator",
    "service.beta.openshift.io/originating-service-name": "OpenShift",
}
_COPIES = (
    LAST_APPLIED,
    "banzaicloud.com/last-applied",
    "kapp.k14s.io/original",
    "objectset.rio.cattle.io/applied",
    "qbec.io/last-applied",
)
# A shorter value is found by chance.
_MIN_SEARCHED = 8


def reason_to_skip(live: Object) -> str:
    """Say why a stack cannot take the Secret over. The result is empty if it can."""
    seen, metadata = describe_live(live), live["metadata"]
    if live["type"] in _TYPES:
        return f"it is {_TYPES[live['type']]}"
    if owners := seen.get("owners"):
        return f"it is owned by {listing(owners)}"
    for mark, controller in _WRITTEN_BY.items():
        if any(mark in metadata.get(kind, ()) for kind in METADATA_MAPS):
            return f"{controller} writes it; if that has stopped, remove its {quote(mark)}"
    if seen["mark"]:
        return "a Pulumi stack has it already"
    if seen.get("deleting"):
        return "it is being deleted"
    return IMMUTABLE if live.get("immutable") else ""


def copied_metadata(
    live: Object, kind: str, kept: Collection[str], report: Report
) -> dict[str, str]:
    """Return the labels or annotations for the files, and warn of those that stay out.

    `kept` are the annotations that the user asks to have copied.
    """
    copied, unknown, unfit = {}, [], []
    given, values = live["metadata"].get(kind, {}), _forms_of_values(live)
    for name, text in given.items():
        if name in _CLAIMS and name not in kept:
            continue
        if kind == "annotations" and not (name in kept or _HARMLESS.fullmatch(name)):
            if name != LAST_APPLIED:
                unknown.append(name)
        elif (
            name in _COPIES
            or UNWRITABLE.search(text)
            or has_variable(text)
            or any(form in text.encode() for form in values)
        ):
            unfit.append(name)
        else:
            copied[name] = text

    start = f"these {kind} of {quote(_secret_id(live))}"
    if unknown:
        hint = "the Secret keeps them; --keep-annotation copies one that holds nothing secret"
        report.warning(NOWHERE, f"{start} stay out of the files: {listing(unknown)}", hint)
    if unfit:
        hint = "each may hold a value, or cannot be written back exactly; the Secret keeps them"
        report.warning(NOWHERE, f"{start} stay out of the files: {listing(unfit)}", hint)
    if claims := [name for name in given if name in _CLAIMS]:
        tools = " and ".join(dict.fromkeys(_CLAIMS[name] for name in claims))
        hint = "stop that tool from managing it, and take them off the Secret, before you adopt it"
        report.warning(NOWHERE, f"{start} let {tools} write or prune it: {listing(claims)}", hint)
    return copied


def _secret_id(live: Object) -> str:
    return f"{live['metadata']['namespace']}/{live['metadata']['name']}"


def _forms_of_values(live: Object) -> list[bytes]:
    """Return each value, plain and in base64, that must not show in the metadata."""
    public = _secret_id(live).encode()
    return [
        form
        for text in live.get("data", {}).values()
        if len(value := base64.b64decode(text).strip()) >= _MIN_SEARCHED and value not in public
        for form in (value, text.encode())
    ]
