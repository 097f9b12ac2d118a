"""The keys of one manifest, and the API server's rules for a Secret's data."""

import codecs
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..core.desired import Target
from ..core.plan import DOCKER_CONFIG_TYPE, Entry
from ..core.problems import Location, Report, quote
from ..core.tree import Text
from ..core.values import Unknown, Value
from ..gocompat.json_text import parse_json
from .doubts import report_caution

DOCKER_CONFIG_KEY = ".dockerconfigjson"

_MAX_BYTES = 1024 * 1024
_KEY = re.compile(r"(?!\.\.|\.$)[-._a-zA-Z0-9]{1,253}")
_KEY_RULE = 'a key has at most 253 letters, digits, "-", "_" and ".", and does not start with ".."'
TLS_TYPE = "kubernetes.io/tls"
# For each built-in type, groups of keys; the Secret needs one key from every group.
_REQUIRED = {
    TLS_TYPE: [["tls.crt"], ["tls.key"]],
    "kubernetes.io/basic-auth": [["username", "password"]],
    "kubernetes.io/ssh-auth": [["ssh-privatekey"]],
    "kubernetes.io/dockercfg": [[".dockercfg"]],
    DOCKER_CONFIG_TYPE: [[DOCKER_CONFIG_KEY]],
}
_BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_ACCOUNT_TYPE = "kubernetes.io/service-account-token"
_ACCOUNT_ANNOTATION = "kubernetes.io/service-account.name"


class Slot(NamedTuple):
    """The value of one key, and where it came from."""

    value: Value | Unknown
    at: Location
    emit: bool = True
    origin: str = ""
    """The item, if the source chose the key's name, through `all`."""
    taken: tuple[Entry, str] | None = None
    """The entry and the name of the field whose value this is, unchanged."""
    verbatim: bool = False
    """Whether the files take it, or a value that it is built from, as it is."""
    report_doubts: Callable[[], object] | None = None
    """Reports the doubts about a value that `all` took, which count only if it is used."""


class ManifestData:
    """The keys of one manifest, while they are being gathered."""

    def __init__(self, *, complete: bool) -> None:
        self.slots: dict[str, Slot] = {}
        self.absent: set[str] = set()
        """Optional keys that their source lacks."""
        self.empty: dict[str, str] = {}
        """The origin of each key that `all` found empty."""
        self.read: set[str] = set()
        """The keys that a template or dockerRegistry has read."""
        self.complete = complete
        """False when there may be keys that are not in `slots`."""

    def copy(self) -> "ManifestData":
        other = ManifestData(complete=self.complete)
        other.slots, other.absent, other.empty = dict(self.slots), self.absent, self.empty
        return other

    def emitted(self) -> dict[str, Slot]:
        return {key: slot for key, slot in self.slots.items() if slot.emit}


def check_data(
    data: ManifestData, targets: Sequence[Target], report: Report, *, verbatim: bool
) -> None:
    """Report what the API server would refuse, so that an update does not stop halfway."""
    if not targets:
        return
    slots = data.emitted()
    for key, slot in slots.items():
        if _KEY.fullmatch(key):
            continue
        if slot.origin:
            message = f"{quote(key)} in {slot.origin} is not a valid Secret key"
            hint = f'rename it under "items" with "mapTo", or with "all.rename"\n{_KEY_RULE}'
            report.error(slot.at, message, hint)
        else:
            report.error(slot.at, f"{quote(key)} is not a valid Secret key", _KEY_RULE)
    size = sum(len(s.value.reveal()) for s in slots.values() if isinstance(s.value, Value))
    for target in targets:
        if size > _MAX_BYTES:
            message = f"the data of {quote(target.id)} passes Kubernetes' limit of 1 MiB"
            report.error(target.at, message, "split it over several Secrets")
        for need in _unmet_needs(target, slots, complete=data.complete):
            report.error(target.at, f"a Secret of type {quote(target.type)} needs {need}")
    if data.complete and any(target.type == TLS_TYPE for target in targets):
        _check_tls(slots, report, verbatim=verbatim)


def _check_tls(slots: dict[str, Slot], report: Report, *, verbatim: bool) -> None:
    known = {key: s.value.reveal() for key, s in slots.items() if isinstance(s.value, Value)}
    if any(known.values()):
        from .tls import tls_cautions

        for keys, caution in tls_cautions(known):
            meant = verbatim or any(slots[key].verbatim for key in keys)
            report_caution(caution, quote(keys[0]), slots[keys[0]].at, report, verbatim=meant)


def _unmet_needs(target: Target, slots: dict[str, Slot], *, complete: bool) -> list[str]:
    needs = []
    if target.type == _ACCOUNT_TYPE and not target.annotations.get(Text(_ACCOUNT_ANNOTATION)):
        needs.append(f"the annotation {quote(_ACCOUNT_ANNOTATION)}")
    for group in _REQUIRED.get(target.type, ()):
        key = group[0]
        if complete and not any(name in slots for name in group):
            needs.append(f"the key {' or '.join(map(quote, group))}")
        elif key in slots and isinstance(value := slots[key].value, Value):
            is_docker, content = key.startswith(".docker"), value.reveal()
            if is_docker and content.startswith(_BYTE_ORDER_MARKS):
                needs.append(f"UTF-8 without the byte order mark that starts {quote(key)}")
            # Given bytes, Python would take UTF-16 too.
            elif is_docker and not isinstance(parse_json(content.decode(errors="replace")), dict):
                needs.append(f"a JSON object in {quote(key)}")
            elif key == "ssh-privatekey" and not value:
                needs.append(f"a value in {quote(key)}")
    return needs
