"""The Secrets that a GenesisSecret names, checked against the API server's rules for metadata."""

import re
from collections.abc import Iterator

from ..cluster.annotations import LAST_APPLIED, OWNER_ANNOTATION
from ..formats.tazuna.genesis_secret import GenesisSpec, KubernetesSecret
from ..model import Target
from ..problems import Report, quote
from ..text.tree import Text

DOCKER_CONFIG_TYPE = "kubernetes.io/dockerconfigjson"

_DNS_LABEL = re.compile(r"[a-z0-9](?:[-a-z0-9]*[a-z0-9])?")
_LABEL_VALUE = re.compile(r"[A-Za-z0-9](?:[-\w.]{0,61}[A-Za-z0-9])?", re.ASCII)
_LABEL_HINT = 'use at most 63 letters, digits, "-", "_" and ".", with a letter or digit at each end'
_MAX_ANNOTATION_BYTES = 256 * 1024
_OWNER_BYTES = 64


def targets_of(spec: GenesisSpec, report: Report) -> Iterator[Target]:
    for output in spec.outputs:
        if (secret := output.kubernetes_secret) is None:
            continue
        if not _is_subdomain(secret.name):
            hint = 'use at most 253 lower-case letters, digits, "-" and "."'
            report.error(secret.name.at, f"{quote(secret.name)} is not a valid Secret name", hint)
        kind = str(secret.type) or (DOCKER_CONFIG_TYPE if spec.docker_registry else "Opaque")
        labels, annotations = _labels(secret, report), _annotations(secret, report)
        for namespace in [secret.namespace] if secret.namespace else secret.namespaces:
            if len(namespace) > 63 or not _DNS_LABEL.fullmatch(namespace):
                hint = 'use at most 63 lower-case letters, digits and "-"'
                report.error(namespace.at, f"{quote(namespace)} is not a valid namespace", hint)
            at = secret.name.at if secret.namespace else namespace.at
            yield Target(str(namespace), str(secret.name), kind, labels, annotations, at)


def _is_subdomain(name: str) -> bool:
    return len(name) <= 253 and all(map(_DNS_LABEL.fullmatch, name.split(".")))


def _check_key(key: Text, spelling: str, noun: str, report: Report) -> None:
    prefix, slash, name = spelling.rpartition("/")
    if not _LABEL_VALUE.fullmatch(name) or (slash and not _is_subdomain(prefix)):
        hint = f'{_LABEL_HINT}; a DNS name and "/" may come first'
        report.error(key.at, f"{quote(key)} is not a valid {noun} key", hint)


def _labels(secret: KubernetesSecret, report: Report) -> dict[str, str]:
    for key, value in secret.labels.items():
        _check_key(key, key, "label", report)
        if value and not _LABEL_VALUE.fullmatch(value):
            report.error(value.at, f"the label {quote(key)} has an invalid value", _LABEL_HINT)
    return {str(key): str(value) for key, value in secret.labels.items()}


def _annotations(secret: KubernetesSecret, report: Report) -> dict[str, str]:
    annotations = {}
    for key, value in secret.annotations.items():
        _check_key(key, key.lower(), "annotation", report)
        if key == OWNER_ANNOTATION:
            report.error(key.at, f"the annotation {quote(key)} is reserved", "remove it")
        elif key == LAST_APPLIED:
            hint = "it can hold the Secret's values in clear: remove it from this file"
            report.warning(key.at, "kubectl's last-applied annotation is left out", hint)
        else:
            annotations[str(key)] = str(value)
    size = sum(len((key + value).encode(errors="replace")) for key, value in annotations.items())
    if size + _OWNER_BYTES > _MAX_ANNOTATION_BYTES:
        report.error(secret.at, "the annotations pass Kubernetes' limit of 256 KiB")
    return annotations
