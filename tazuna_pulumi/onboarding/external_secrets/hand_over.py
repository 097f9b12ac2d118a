"""The commands that take the Secrets from the operator without deleting or changing them."""

import json
import shlex
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from .conversion import CLUSTER_KIND, Conversion

_PREFIX = "reconcile.external-secrets.io/"
_ORPHAN = {"target": {"creationPolicy": "Orphan", "deletionPolicy": "Retain"}}
# A sync would make a new password or, under Orphan, remove the keys that others have written.
_HOLD = {
    "refreshPolicy": "CreatedOnce",
    "refreshInterval": "0s",
    "target": {"deletionPolicy": "Retain"},
}
_SERVED = r'jsonpath={range .status.provisionedNamespaces[*]}{@}{"\n"}{end}'


class _Object(NamedTuple):
    namespace: str
    """Empty for a cluster-wide one. After a "$", a shell variable that lists namespaces."""
    name: str


def hand_over_commands(conversions: Sequence[Conversion]) -> list[str]:
    """Return the commands. In this order, each covers a way to lose a Secret.

    Under deletionPolicy Delete, the operator deletes it with its ExternalSecret. Under
    creationPolicy Owner, Kubernetes does, unless a sync has removed the owner or the delete orphans
    it. A ClusterExternalSecret undoes changes to its ExternalSecrets, and deletes them without
    orphaning.
    """
    look_ups: dict[str, str] = {}
    cluster_wide: dict[bool, list[_Object]] = {False: [], True: []}
    owners: dict[bool, list[_Object]] = {False: [], True: []}
    secrets: list[_Object] = []
    made_again: set[_Object] = set()
    for conversion in conversions:
        name, held = str(conversion.resource.name), conversion.must_not_sync
        if conversion.resource.kind == CLUSTER_KIND:
            cluster_wide[held].append(_Object("", name))
        for draft in conversion.drafts:
            namespaces = draft.namespaces
            if draft.selectors:
                namespaces = ["$" + look_ups.setdefault(name, f"namespaces{len(look_ups) + 1}")]
            own = [_Object(each, conversion.external_secret) for each in namespaces]
            owners[held] += own
            if conversion.resource.kind == CLUSTER_KIND:
                made_again.update(own)
            secrets += [_Object(each, draft.name) for each in namespaces]
    commands = []
    for name, variable in look_ups.items():
        get = shlex.join(["kubectl", "get", "clusterexternalsecret", name, "-o", _SERVED])
        commands.append(f"{variable}=$({get})")
    for held, spec in ((False, _ORPHAN), (True, _HOLD)):
        flags = _patch_flags({"externalSecretSpec": spec})
        commands += _kubectl("patch", "clusterexternalsecret", cluster_wide[held], *flags)
        commands += _kubectl("patch", "externalsecret", owners[held], *_patch_flags(spec))
    others = {*owners[False], *owners[True]} - made_again
    return [
        *commands,
        # kubectl can wait for ever for an object whose name is at once taken by a new one.
        *_kubectl("delete", "externalsecret", made_again, "--cascade=orphan", "--wait=false"),
        *_kubectl("delete", "externalsecret", others, "--cascade=orphan"),
        *_kubectl("delete", "clusterexternalsecret", cluster_wide[False] + cluster_wide[True]),
        *_kubectl("label", "secret", secrets, f"{_PREFIX}managed-", f"{_PREFIX}created-by-"),
        *_kubectl("annotate", "secret", secrets, f"{_PREFIX}data-hash-"),
    ]


def _patch_flags(spec: object) -> list[str]:
    return ["--type=merge", "-p", json.dumps({"spec": spec}, separators=(",", ":"))]


def _kubectl(verb: str, kind: str, objects: Iterable[_Object], *flags: str) -> Iterator[str]:
    """Yield one command for each namespace of the objects."""
    by_namespace: dict[str, list[str]] = {}
    for namespace, name in sorted(set(objects)):
        by_namespace.setdefault(namespace, []).append(name)
    for namespace, names in by_namespace.items():
        command = shlex.join([verb, kind, *names, *flags])
        if namespace.startswith("$"):
            yield f'echo "{namespace}" | xargs -I NAMESPACE kubectl -n NAMESPACE {command}'
        elif namespace:
            yield f"kubectl -n {shlex.quote(namespace)} {command}"
        else:
            yield f"kubectl {command}"
