"""Which live Secrets a stack can take over, and what of their metadata may stand in a file."""

import base64

from ..problems import listing, quote
from .annotations import LAST_APPLIED, UNWRITABLE
from .compare import IMMUTABLE, METADATA_MAPS, Object, sight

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
# Deployment tools keep a copy of the object in these, some of them compressed.
_COPIES = (
    LAST_APPLIED,
    "banzaicloud.com/last-applied",
    "kapp.k14s.io/original",
    "objectset.rio.cattle.io/applied",
)
# A shorter value is found by chance.
_MIN_SEARCHED = 8


def reason_to_skip(live: Object) -> str:
    """Empty if there is none."""
    seen, metadata = sight(live), live["metadata"]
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


def unfit(live: Object, kind: str) -> list[str]:
    """Those of its labels, or annotations, that hold one of its values or a copy of it, or that
    the plugin would change."""
    metadata = live["metadata"]
    public = f"{metadata['namespace']}/{metadata['name']}".encode()
    forms = [
        form
        for text in live.get("data", {}).values()
        if len(value := base64.b64decode(text).strip()) >= _MIN_SEARCHED and value not in public
        for form in (value, text.encode())
    ]
    return [
        name
        for name, text in metadata.get(kind, {}).items()
        if name in _COPIES
        or UNWRITABLE.search(text)
        or any(form in text.encode() for form in forms)
    ]
