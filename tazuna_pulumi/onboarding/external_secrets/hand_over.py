"""The commands that take Secrets from the operator without deleting them."""

import json
import shlex
from collections.abc import Iterable, Iterator, Sequence

from .conversion import Conversion

_MARK = "reconcile.external-secrets.io/"
_KEEP = {"target": {"creationPolicy": "Orphan", "deletionPolicy": "Retain"}}


def hand_over(conversions: Sequence[Conversion]) -> list[str]:
    """In this order, each covers a way to lose a Secret.

    Under deletionPolicy Delete, the operator deletes it with its ExternalSecret. Under
    creationPolicy Owner, Kubernetes does, unless a sync has removed the owner or the delete
    orphans it. A ClusterExternalSecret undoes changes to its ExternalSecrets, and deletes them
    without orphaning.
    """
    wide = sorted({c.resource.name for c in conversions if c.resource.kind != "ExternalSecret"})
    drafts = [(c.external_secret, draft) for c in conversions for draft in c.drafts]
    owners = _grouped((namespace, name) for name, d in drafts for namespace in d.namespaces)
    secrets = _grouped((namespace, d.name) for _, d in drafts for namespace in d.namespaces)

    def kubectl(verb: str, kind: str, groups: dict[str, list[str]], *flags: str) -> Iterator[str]:
        for namespace, names in groups.items():
            scope = ["-n", namespace] if namespace else []
            yield shlex.join(["kubectl", *scope, verb, kind, *names, *flags])

    def patch(spec: object) -> tuple[str, ...]:
        return "--type=merge", "-p", json.dumps({"spec": spec}, separators=(",", ":"))

    everywhere = {"": [*map(str, wide)]} if wide else {}
    return [
        *kubectl(
            "patch", "clusterexternalsecret", everywhere, *patch({"externalSecretSpec": _KEEP})
        ),
        *kubectl("patch", "externalsecret", owners, *patch(_KEEP)),
        *kubectl("delete", "externalsecret", owners, "--cascade=orphan"),
        *kubectl("delete", "clusterexternalsecret", everywhere),
        *kubectl("label", "secret", secrets, f"{_MARK}managed-", f"{_MARK}created-by-"),
        *kubectl("annotate", "secret", secrets, f"{_MARK}data-hash-"),
    ]


def _grouped(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for namespace, name in sorted(set(pairs)):
        groups.setdefault(namespace, []).append(name)
    return groups
