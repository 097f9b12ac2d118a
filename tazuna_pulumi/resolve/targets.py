"""Checks each Secret's name and metadata as the API server will, and that it is defined once."""

import re
from collections.abc import Iterable

from ..core.annotations import OWN_ANNOTATIONS, UNWRITABLE
from ..core.desired import Target
from ..core.problems import Report, quote
from ..core.tree import Text

_DNS_LABEL = re.compile(r"[a-z0-9](?:[-a-z0-9]*[a-z0-9])?")
_LABEL_VALUE = re.compile(r"[A-Za-z0-9](?:[-\w.]{0,61}[A-Za-z0-9])?", re.ASCII)
_LABEL_HINT = 'use at most 63 letters, digits, "-", "_" and ".", with a letter or digit at each end'
_MAX_ANNOTATION_BYTES = 256 * 1024
_OWNER_BYTES = 64


def check_targets(targets: Iterable[Target], report: Report) -> None:
    claimed: dict[str, Target] = {}
    for target in targets:
        name, namespace = target.name, target.namespace
        if not _is_subdomain(name):
            hint = 'use at most 253 lower-case letters, digits, "-" and "."'
            report.error(name.at, f"{quote(name)} is not a valid Secret name", hint)
        if len(namespace) > 63 or not _DNS_LABEL.fullmatch(namespace):
            hint = 'use at most 63 lower-case letters, digits and "-"'
            report.error(namespace.at, f"{quote(namespace)} is not a valid namespace", hint)
        _check_labels(target, report)
        _check_annotations(target, report)
        if (first := claimed.setdefault(target.id, target)) is not target:
            message = f"the Secret {quote(target.id)} is already an output at {first.at}"
            hint = "rename one, or merge them into one GenesisSecret"
            if first.at == target.at:
                hint = "manifests that share a file need a variable in its name or namespace"
            report.error(target.at, message, hint)


def _is_subdomain(name: str) -> bool:
    return len(name) <= 253 and all(map(_DNS_LABEL.fullmatch, name.split(".")))


def _check_key(key: Text, spelling: str, noun: str, report: Report) -> None:
    prefix, slash, name = spelling.rpartition("/")
    if not _LABEL_VALUE.fullmatch(name) or (slash and not _is_subdomain(prefix)):
        hint = f'{_LABEL_HINT}; a DNS name and "/" may come first'
        report.error(key.at, f"{quote(key)} is not a valid {noun} key", hint)


def _check_labels(target: Target, report: Report) -> None:
    for key, value in target.labels.items():
        _check_key(key, key, "label", report)
        if value and not _LABEL_VALUE.fullmatch(value):
            report.error(value.at, f"the label {quote(key)} has an invalid value", _LABEL_HINT)


def _check_annotations(target: Target, report: Report) -> None:
    size = _OWNER_BYTES
    for key, value in target.annotations.items():
        _check_key(key, key.lower(), "annotation", report)
        if key in OWN_ANNOTATIONS:
            report.error(key.at, f"the annotation {quote(key)} is reserved", "remove it")
        if UNWRITABLE.search(value):
            message = f"the annotation {quote(key)} has a control character"
            hint = "remove it: the Kubernetes plugin cannot write it exactly"
            report.error(value.at, message, hint)
        size += len((key + value).encode(errors="replace"))
    if size > _MAX_ANNOTATION_BYTES:
        report.error(target.name.at, "the annotations pass Kubernetes' limit of 256 KiB")
