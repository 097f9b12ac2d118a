"""The objects in a cluster that name Secrets, and how each of them uses one.

They are all called workloads here, although a ServiceAccount and an Ingress run nothing.
"""

import json
import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Literal, NamedTuple

from .annotations import RESTART_ANNOTATION
from .desired import Object, Restart


class Kind(NamedTuple):
    title: str
    api_version: str
    plural: str
    template_path: tuple[str, ...] | None = None
    """The fields that lead to what has a pod's `metadata` and `spec`. None if it runs no pods."""


KINDS = {
    "deployment": Kind("Deployment", "apps/v1", "deployments", ("spec", "template")),
    "statefulset": Kind("StatefulSet", "apps/v1", "statefulsets", ("spec", "template")),
    "daemonset": Kind("DaemonSet", "apps/v1", "daemonsets", ("spec", "template")),
    "cronjob": Kind("CronJob", "batch/v1", "cronjobs", ("spec", "jobTemplate", "spec", "template")),
    "job": Kind("Job", "batch/v1", "jobs", ("spec", "template")),
    "pod": Kind("Pod", "v1", "pods", ()),
    "serviceaccount": Kind("ServiceAccount", "v1", "serviceaccounts"),
    "ingress": Kind("Ingress", "networking.k8s.io/v1", "ingresses"),
}
RESTARTABLE = ("deployment", "statefulset", "daemonset")

How = Literal["env", "envFrom", "subPath", "listed", "volume", "storage", "pull", "tls", "secrets"]
""""listed" means that the files name the workload under `restart`."""
READ_AT_START: tuple[How, ...] = ("env", "envFrom", "subPath", "listed")
Hold = Literal["paused", "OnDelete", "partition"]

_PULL_KEYS = frozenset((".dockerconfigjson", ".dockercfg"))
_TLS_KEYS = frozenset(("tls.crt", "tls.key"))
_REVISION = re.compile("[0-9a-f]{32}")


class Use(NamedTuple):
    """One place where a workload names a Secret of its own namespace."""

    name: str
    how: How
    keys: frozenset[str] | None = None
    """The keys that it names. None if it takes whichever there are."""
    optional: bool = False

    def takes(self, key: str) -> bool:
        return self.keys is None or key in self.keys


class Workload(NamedTuple):
    kind: str
    namespace: str
    name: str
    uses: tuple[Use, ...] = ()
    uid: str = ""
    release: str = ""
    """The Helm release that installed it, as "<namespace>/<name>"."""
    hold: Hold | None = None
    """What keeps its pods from being replaced when its template changes."""
    revisions: frozenset[str] = frozenset()
    """The texts in its pod template that have the form of a revision."""
    restarted_for: tuple[str, ...] = ()
    """What caused its last restart by this library, each as `restart_reason` spells it."""

    @property
    def id(self) -> str:
        return f"{self.kind}/{self.name}"

    def needs(self) -> Iterator[str]:
        """Name what its pods cannot start without, as "shop/db" and "shop/db/PASSWORD"."""
        for use in self.uses if KINDS[self.kind].template_path is not None else ():
            if not use.optional and use.how != "pull":
                yield (secret := f"{self.namespace}/{use.name}")
                yield from (f"{secret}/{key}" for key in sorted(use.keys or ()))


User = tuple[Workload, Use]


def restart_reason(secret: str, version: str | None) -> str:
    """Name one write of a Secret by its resourceVersion, which tells nothing about a value."""
    return f"{secret.partition('/')[2]}@{version}"


def users_by_secret(
    workloads: Iterable[Workload], restarts: Mapping[str, Restart | None]
) -> dict[str, list[User]]:
    """Find the users of each Secret in `restarts`, with those that its setting there lists."""
    users: dict[str, list[User]] = {secret: [] for secret in restarts}
    listed: dict[tuple[str, str], list[Use]] = {}
    for secret, setting in restarts.items():
        namespace, _, name = secret.partition("/")
        for each in setting if isinstance(setting, tuple) else ():
            listed.setdefault((namespace, each), []).append(Use(name, "listed", optional=True))
    for workload in workloads:
        for use in (*workload.uses, *listed.get((workload.namespace, workload.id), ())):
            if (secret := f"{workload.namespace}/{use.name}") in users:
                users[secret].append((workload, use))
    return users


def read_workload(kind: str, body: Object) -> Workload | None:
    """Keep what matters of an object. None is for one that has ended, or that another runs."""
    metadata = body["metadata"]
    if "deletionTimestamp" in metadata:
        return None
    if kind in ("job", "pod") and (metadata.get("ownerReferences") or _has_ended(body)):
        return None
    if (path := KINDS[kind].template_path) is None:
        template, uses = {}, _uses_without_pods(body)
    else:
        template = body
        for name in path:
            template = template[name]
        uses = _uses_of_pods(template["spec"])
    annotations = metadata.get("annotations", {})
    release = (annotations.get(f"meta.helm.sh/release-{part}") for part in ("namespace", "name"))
    last_restart = template.get("metadata", {}).get("annotations", {}).get(RESTART_ANNOTATION, "")
    return Workload(
        kind,
        metadata["namespace"],
        metadata["name"],
        uses=tuple(dict.fromkeys(uses)),
        uid=metadata["uid"],
        release="/".join(filter(None, release)),
        hold=_hold(body.get("spec", {})),
        revisions=frozenset(_REVISION.findall(json.dumps(template))),
        restarted_for=tuple(last_restart.split(",")),
    )


def _has_ended(body: Object) -> bool:
    status = body.get("status", {})
    conditions = {each["type"] for each in status.get("conditions", ()) if each["status"] == "True"}
    return status.get("phase") in ("Succeeded", "Failed") or bool(
        conditions & {"Complete", "Failed"}
    )


def _hold(spec: Object) -> Hold | None:
    strategy = spec.get("updateStrategy", {})
    if spec.get("paused"):
        return "paused"
    if strategy.get("type") == "OnDelete":
        return "OnDelete"
    return "partition" if strategy.get("rollingUpdate", {}).get("partition") else None


def _uses_without_pods(body: Object) -> Iterator[Use]:
    yield from _pull_secrets(body)
    for each in body.get("secrets", ()):
        yield Use(each.get("name", ""), "secrets")
    for each in body.get("spec", {}).get("tls", ()):
        yield Use(each.get("secretName", ""), "tls", _TLS_KEYS)


def _pull_secrets(holder: Object) -> Iterator[Use]:
    for each in holder.get("imagePullSecrets", ()):
        yield Use(each.get("name", ""), "pull", _PULL_KEYS)


def _uses_of_pods(spec: Object) -> Iterator[Use]:
    groups = ("containers", "initContainers", "ephemeralContainers")
    mounts: dict[str, list[Object]] = {}
    for container in (each for group in groups for each in spec.get(group, ())):
        for variable in container.get("env", ()):
            if reference := variable.get("valueFrom", {}).get("secretKeyRef"):
                yield _use(reference, "env", [reference["key"]])
        for source in container.get("envFrom", ()):
            if reference := source.get("secretRef"):
                yield _use(reference, "envFrom", None)
        for mount in container.get("volumeMounts", ()):
            mounts.setdefault(mount["name"], []).append(mount)
    for volume in spec.get("volumes", ()):
        for source in (volume, *volume.get("projected", {}).get("sources", ())):
            if reference := source.get("secret"):
                yield from _uses_of_volume(reference, mounts.get(volume["name"], []))
        yield from _storage_credentials(volume)
    yield from _pull_secrets(spec)


def _uses_of_volume(reference: Object, mounts: list[Object]) -> Iterator[Use]:
    """Tell the keys that the kubelet keeps current from those that a `subPath` freezes."""
    key_at = {posixpath.normpath(each["path"]): each["key"] for each in reference.get("items", ())}
    listed = set(key_at.values()) or None
    frozen: set[str] = set()
    is_mounted_whole = not mounts
    for mount in mounts:
        path = posixpath.normpath(mount.get("subPath", ""))
        if mount.get("subPathExpr"):
            yield _use(reference, "subPath", listed)
        elif path == ".":
            is_mounted_whole = True
        else:
            below = {key for at, key in key_at.items() if f"{at}/".startswith(f"{path}/")}
            frozen |= below if key_at else {path}
    if frozen:
        yield _use(reference, "subPath", frozen)
    if is_mounted_whole:
        yield _use(reference, "volume", listed)
    elif listed and (unmounted := listed - frozen):
        # No container sees these, but the volume cannot be made without them.
        yield _use(reference, "volume", unmounted)


def _storage_credentials(volume: Object) -> Iterator[Use]:
    """Find the Secret with which a driver signs in, whichever of the many kinds of volume it is."""
    for kind, source in volume.items():
        if kind != "secret" and isinstance(source, dict):
            reference = source.get("nodePublishSecretRef") or source.get("secretRef") or {}
            if name := reference.get("name") or source.get("secretName"):
                yield Use(name, "storage")


def _use(reference: Object, how: How, keys: Iterable[str] | None) -> Use:
    name = reference.get("name") or reference.get("secretName", "")
    named = None if keys is None else frozenset(keys)
    return Use(name, how, named, bool(reference.get("optional")))
