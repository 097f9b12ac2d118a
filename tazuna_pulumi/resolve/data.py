"""The keys of one manifest, and the API server's rules for a Secret's data and metadata."""

import codecs
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ..core.annotations import MERGED_PREFIX, OWN_ANNOTATIONS, UNWRITABLE
from ..core.desired import REQUIRED_KEYS, Target
from ..core.plan import TLS_TYPE, Definition, Entry
from ..core.problems import Location, Report, quote
from ..core.tree import Text
from ..core.values import Unknown, Value
from ..gocompat.json_text import parse_json
from .doubts import report_caution
from .resolved import ItemExpiry

DOCKER_CONFIG_KEY = ".dockerconfigjson"

_MAX_BYTES = 1024 * 1024
_KEY = re.compile(r"(?!\.\.|\.$)[-._a-zA-Z0-9]{1,253}")
_KEY_RULE = 'a key has at most 253 letters, digits, "-", "_" and ".", and does not start with ".."'
_BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_ACCOUNT_TYPE = "kubernetes.io/service-account-token"
_ACCOUNT_ANNOTATION = "kubernetes.io/service-account.name"
_DNS_LABEL = re.compile(r"[a-z0-9](?:[-a-z0-9]*[a-z0-9])?")
_LABEL_VALUE = re.compile(r"[A-Za-z0-9](?:[-\w.]{0,61}[A-Za-z0-9])?", re.ASCII)
_LABEL_HINT = 'use at most 63 letters, digits, "-", "_" and ".", with a letter or digit at each end'
_MAX_ANNOTATION_BYTES = 256 * 1024
_OWNER_BYTES = 64


class Slot(NamedTuple):
    """The value of one key, and where it came from."""

    value: Value | Unknown
    at: Location
    emit: bool = True
    verbatim: bool = False
    """Whether the files take it, or a value that it is built from, as it is."""
    origin: str = ""
    """The item, if the source chose the key's name, through `all`."""
    taken: tuple[Entry, str] | None = None
    """The entry and the name of the field whose value this is, unchanged."""
    report_doubts: Callable[[], object] | None = None
    """Reports the doubts about a value that `all` took, which count only if it is used."""


@dataclass
class ManifestData:
    """The keys of one manifest, while they are being gathered."""

    complete: bool
    """False when there may be keys that are not in `slots`."""
    slots: dict[str, Slot] = field(default_factory=dict)
    absent: set[str] = field(default_factory=set)
    """Optional keys that their source lacks."""
    empty: dict[str, str] = field(default_factory=dict)
    """The origin of each key that `all` found empty."""
    read: set[str] = field(default_factory=set)
    """The keys that a template, dockerRegistry or tls has read."""
    source_uids: dict[str, Location] = field(default_factory=dict)
    expiries: set[ItemExpiry] = field(default_factory=set)

    def emitted(self) -> dict[str, Slot]:
        return {key: slot for key, slot in self.slots.items() if slot.emit}

    def values(self) -> dict[str, Value | Unknown]:
        return {str(key): slot.value for key, slot in sorted(self.emitted().items())}


def check_data(data: ManifestData, definition: Definition, report: Report) -> None:
    """Report what the API server would refuse, so that an update does not stop halfway."""
    if not definition.targets:
        return
    slots = data.emitted()
    for key, slot in slots.items():
        if _KEY.fullmatch(key):
            continue
        if slot.origin:
            message = f"{quote(key)} in {slot.origin} is not a valid Secret key"
            hint = f'rename it under "items", or set "all.sanitize" or "all.rename"\n{_KEY_RULE}'
            report.error(slot.at, message, hint)
        else:
            report.error(slot.at, f"{quote(key)} is not a valid Secret key", _KEY_RULE)
    known = {key: s.value.reveal() for key, s in slots.items() if isinstance(s.value, Value)}
    size = sum(map(len, known.values()))
    for target in definition.targets:
        if size > _MAX_BYTES:
            message = f"the data of {quote(target.id)} passes Kubernetes' limit of 1 MiB"
            report.error(target.at, message, "split it over several Secrets")
        for need in _unmet_needs(target, slots, known, complete=data.complete):
            report.error(target.at, f"a Secret of type {quote(target.type)} needs {need}")
    is_tls = definition.tls or any(target.type == TLS_TYPE for target in definition.targets)
    if is_tls and data.complete and any(known.values()):
        from .tls import tls_cautions

        for keys, caution in tls_cautions(known):
            verbatim = definition.verbatim or any(slots[key].verbatim for key in keys)
            report_caution(caution, quote(keys[0]), slots[keys[0]].at, verbatim, report)


def _unmet_needs(
    target: Target, slots: dict[str, Slot], known: dict[str, bytes], *, complete: bool
) -> Iterator[str]:
    if target.type == _ACCOUNT_TYPE and not target.annotations.get(Text(_ACCOUNT_ANNOTATION)):
        yield f"the annotation {quote(_ACCOUNT_ANNOTATION)}"
    for group in REQUIRED_KEYS.get(target.type, ()):
        key = group[0]
        if complete and not any(name in slots for name in group):
            yield f"the key {' or '.join(map(quote, group))}"
        elif key == "ssh-privatekey" and known.get(key) == b"":
            yield f"a value in {quote(key)}"
        elif key.startswith(".docker") and key in known:
            if known[key].startswith(_BYTE_ORDER_MARKS):
                yield f"UTF-8 without the byte order mark that starts {quote(key)}"
            # Given bytes, Python would take UTF-16 too.
            elif not isinstance(parse_json(known[key].decode(errors="replace")), dict):
                yield f"a JSON object in {quote(key)}"


def check_targets(targets: Iterable[Target], report: Report) -> None:
    """Check each Secret's name and metadata, and that it is defined once."""
    claimed: dict[str, Target] = {}
    for target in targets:
        name, namespace = target.name, target.namespace
        if not _is_subdomain(name):
            hint = 'use at most 253 lower-case letters, digits, "-" and "."'
            report.error(name.at, f"{quote(name)} is not a valid Secret name", hint)
        if target.selector:
            for key, values, _ in target.selector.requirements:
                _check_label(key, values, report)
        elif len(namespace) > 63 or not _DNS_LABEL.fullmatch(namespace):
            hint = 'use at most 63 lower-case letters, digits and "-"'
            report.error(namespace.at, f"{quote(namespace)} is not a valid namespace", hint)
        for key, value in target.labels.items():
            _check_label(key, [value], report)
        _check_annotations(target, report)
        if (first := claimed.setdefault(target.id, target)) is not target:
            message = f"the Secret {quote(target.id)} is already an output at {first.at}"
            hint = "rename one, or merge them into one GenesisSecret"
            if first.at == target.at:
                hint = "manifests that share a file need a variable in its name or namespace"
            report.error(target.at, message, hint)


def _is_subdomain(name: str) -> bool:
    return len(name) <= 253 and all(map(_DNS_LABEL.fullmatch, name.split(".")))


def _check_label(key: Text, values: Iterable[Text], report: Report) -> None:
    _check_key(key, key, "label", report)
    for value in values:
        if value and not _LABEL_VALUE.fullmatch(value):
            report.error(value.at, f"the label {quote(key)} has an invalid value", _LABEL_HINT)


def _check_key(key: Text, spelling: str, noun: str, report: Report) -> None:
    prefix, slash, name = spelling.rpartition("/")
    if not _LABEL_VALUE.fullmatch(name) or (slash and not _is_subdomain(prefix)):
        hint = f'{_LABEL_HINT}; a DNS name and "/" may come first'
        report.error(key.at, f"{quote(key)} is not a valid {noun} key", hint)


def _check_annotations(target: Target, report: Report) -> None:
    size = _OWNER_BYTES
    for key, value in target.annotations.items():
        _check_key(key, key.lower(), "annotation", report)
        if key in OWN_ANNOTATIONS or key.startswith(MERGED_PREFIX):
            report.error(key.at, f"the annotation {quote(key)} is reserved", "remove it")
        if UNWRITABLE.search(value):
            message = f"the annotation {quote(key)} has a control character"
            hint = "remove it: the Kubernetes plugin cannot write it exactly"
            report.error(value.at, message, hint)
        size += len((key + value).encode(errors="replace"))
    if size > _MAX_ANNOTATION_BYTES:
        report.error(target.name.at, "the annotations pass Kubernetes' limit of 256 KiB")
