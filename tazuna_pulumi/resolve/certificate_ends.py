"""Finds when the PEM certificates in a value end, for the warning of a run and for `diff`.

This reader is lenient, unlike those that make a value. It also finds a certificate that stands
inside YAML or JSON, and one damaged block does not hide the others.
"""

import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, NamedTuple

from ..gocompat.certificate_pem import from_base64

if TYPE_CHECKING:
    from cryptography import x509

NOTICE = timedelta(days=30)
"""How long before its end a certificate is pointed out, if the user names no other time."""

_MAX_NAMED = 5
# Without base64 after it, a BEGIN line is only text, as in a script or a placeholder.
_BLOCK = re.compile(
    rb"-----BEGIN ((?:X509 |TRUSTED )?CERTIFICATE|PKCS7)-----(?:\s|\\[nr])*+"
    rb"([A-Za-z0-9+/]{16}(?:[A-Za-z0-9+/=\s]|\\[nr/])*+)"
)
_ESCAPE = re.compile(rb"\\[nr]?")


class CertificateEnd(NamedTuple):
    position: int
    """The certificate's place among those of its value, from 1."""
    ends_at: datetime | None
    """None if the certificate cannot be read."""

    def describe(self) -> str:
        """Continue a sentence that starts with the key."""
        which = f"has a certificate, number {self.position},"
        if self.ends_at is None:
            return f"{which} that cannot be read"
        return f"{'is a certificate' if self.position == 1 else which} that {expires(self.ends_at)}"


class _Certificate(NamedTuple):
    ends_at: datetime
    subject: "x509.Name"
    issuer: "x509.Name"


def expires(end: datetime) -> str:
    return f"{'expires' if end > datetime.now(UTC) else 'expired'} on {end:%Y-%m-%d}"


def ends_in_chain(value: bytes, deadline: datetime) -> list[CertificateEnd]:
    """List what ends by the deadline among the first certificate and its issuers.

    The others are left out because bundles of trusted roots often keep one that has expired.
    """
    certificates = list(_certificates(value))
    chain = _chain(certificates)
    return [each for each in _ending(certificates, deadline) if each.position in chain]


def ends_in_value(value: bytes, deadline: datetime) -> list[CertificateEnd]:
    """List every certificate that ends by the deadline, or whose end cannot be read."""
    return list(_ending(list(_certificates(value)), deadline))


def most_urgent(ends: Iterable[CertificateEnd]) -> list[CertificateEnd]:
    """Keep a few in their order: the first of the value, and then those that end first."""

    def urgency(end: CertificateEnd) -> tuple[bool, datetime, int]:
        return end.position != 1, end.ends_at or datetime.max.replace(tzinfo=UTC), end.position

    return sorted(sorted(ends, key=urgency)[:_MAX_NAMED], key=lambda end: end.position)


def _ending(
    certificates: Sequence[_Certificate | None], deadline: datetime
) -> Iterator[CertificateEnd]:
    for position, certificate in enumerate(certificates, 1):
        if certificate is None:
            yield CertificateEnd(position, None)
        elif certificate.ends_at <= deadline:
            yield CertificateEnd(position, certificate.ends_at)


def _chain(certificates: Sequence[_Certificate | None]) -> set[int]:
    """Give the positions of the first certificate and of its issuers, which are told by name."""
    readable = {position: each for position, each in enumerate(certificates, 1) if each}
    by_subject: dict[x509.Name, list[int]] = {}
    for position, certificate in readable.items():
        by_subject.setdefault(certificate.subject, []).append(position)
    chain, waiting = set(), list(readable)[:1]
    while waiting:
        chain.add(position := waiting.pop())
        waiting += by_subject.pop(readable[position].issuer, [])
    return chain


def _certificates(value: bytes) -> Iterator[_Certificate | None]:
    for block in _BLOCK.finditer(value):
        yield from _read_block(block[1], from_base64(_ESCAPE.sub(b"", block[2])) or b"")


def _read_block(label: bytes, data: bytes) -> Sequence[_Certificate | None]:
    # Most Secrets have no certificate, and `diff` should not wait for this import then.
    from cryptography import x509
    from cryptography.hazmat.primitives.serialization import pkcs7

    from ..gocompat.certificate_pkcs12 import LIBRARY_ERRORS

    # The library's own warnings are about forms that it may stop reading.
    warnings.filterwarnings("ignore", module=re.escape(__name__))
    try:
        if label == b"PKCS7":
            found = pkcs7.load_der_pkcs7_certificates(data)
        else:
            found = [x509.load_der_x509_certificate(_first_element(data))]
        return [_Certificate(each.not_valid_after_utc, each.subject, each.issuer) for each in found]
    except LIBRARY_ERRORS:
        return [None]


def _first_element(der: bytes) -> bytes:
    """Cut off the trust settings that follow the certificate in a TRUSTED CERTIFICATE."""
    # A certificate is long, so the second byte says how many bytes its length has.
    start = 2 + int.from_bytes(der[1:2]) % 128
    return der[: start + int.from_bytes(der[2:start])]
