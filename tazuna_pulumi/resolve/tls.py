"""Finds what the API server accepts in a TLS Secret, but the servers that use it will not."""

import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from ..contract import Caution
from .certificate_ends import NOTICE, ends_in_chain, most_urgent

_CERTIFICATE, _KEY = "tls.crt", "tls.key"
# As in Go, a block starts a line and has lines of its own.
_HAS_CERTIFICATE = re.compile(rb"^-----BEGIN CERTIFICATE-----[ \t\r]*\n", re.MULTILINE)
_HAS_KEY = re.compile(rb"^-----BEGIN (?!OPENSSH)[A-Z ]*PRIVATE KEY-----[ \t\r]*\n", re.MULTILINE)
_ANY_KEY = re.compile(rb"-----BEGIN [A-Z ]*PRIVATE KEY-----")
_JOINED = re.compile(rb"-----END [A-Z0-9 ]{1,60}-----(?: *|\\n)-----BEGIN ")

Doubt = tuple[tuple[str, ...], Caution]
"""The keys that a caution is about. It continues a sentence that starts with the first."""


def tls_cautions(data: Mapping[str, bytes]) -> Iterator[Doubt]:
    """Examine the known values of a TLS Secret. An empty one is a placeholder."""
    chain, key = data.get(_CERTIFICATE, b""), data.get(_KEY, b"")
    in_place = _HAS_CERTIFICATE.search(chain) or _HAS_KEY.search(key)
    if not in_place and _HAS_KEY.search(chain) and _HAS_CERTIFICATE.search(key):
        yield (_CERTIFICATE, _KEY), Caution(f'and "{_KEY}" are swapped', "exchange their mapTo")
        return
    for name, value in data.items():
        if _JOINED.search(value):
            message = "has two PEM blocks with no line break between them, so Go reads neither"
            yield (name,), Caution(message, "end each part with a line break before joining them")
        if value.count(b"-----BEGIN ") > max(value.count(b"-----END "), 1):
            yield (name,), Caution("has a PEM block that is cut off", "store all of it again")
        if name in (_CERTIFICATE, "ca.crt") and _ANY_KEY.search(value):
            message = "holds a private key, and tools show and copy certificates freely"
            yield (name,), Caution(message, f'keep the key in "{_KEY}" alone')
    certificates = _certificates(chain)
    for end in most_urgent(ends_in_chain(chain, datetime.now(UTC) + NOTICE)):
        yield (_CERTIFICATE,), Caution(end.describe(), "renew it in its source", advisory=True)
    if chain and not certificates:
        yield (_CERTIFICATE,), Caution("is not a certificate in PEM form", _why_not_pem(chain))
    if key:
        yield from _key_doubts(key, certificates)


def _certificates(chain: bytes) -> list[x509.Certificate]:
    # The library's own warnings are about forms that it may stop reading.
    warnings.filterwarnings("ignore", module=re.escape(__name__))
    with suppress(ValueError, x509.InvalidVersion):
        if _HAS_CERTIFICATE.search(chain):
            return x509.load_pem_x509_certificates(chain)
    return []


def _key_doubts(key: bytes, certificates: list[x509.Certificate]) -> Iterator[Doubt]:
    unreadable = Caution("is not a private key in PEM form", _why_not_pem(key))
    if not _HAS_KEY.search(key):
        yield (_KEY,), unreadable
        return
    try:
        # Nothing is signed with it, and validating an RSA key takes up to half a second.
        public = load_pem_private_key(key, None, unsafe_skip_rsa_key_validation=True).public_key()
        fits = [each.public_key() == public for each in certificates]
    except UnsupportedAlgorithm:
        return
    except TypeError:
        yield (_KEY,), Caution("is locked with a passphrase", "store it without one")
    except ValueError:
        yield (_KEY,), unreadable
    else:
        if fits and not fits[0]:
            hint = "put the key's certificate first" if any(fits) else "take both from one pair"
            message = f'does not match the first certificate in "{_CERTIFICATE}"'
            yield (_KEY, _CERTIFICATE), Caution(message, hint)


def _why_not_pem(data: bytes) -> str:
    if data.startswith(b"LS0tLS1CRUdJT"):
        return 'it is the base64 of PEM: add "decode: base64"'
    if data.startswith("\ufeff".encode()):
        return "it starts with a byte order mark: remove that"
    if rb"-----\n" in data:
        return r"it has \n in place of line breaks"
    return 'it needs a "-----BEGIN ...-----" line, lines of base64 and an "-----END ...-----" line'
