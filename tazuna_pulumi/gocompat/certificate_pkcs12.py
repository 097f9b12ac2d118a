"""Opens PKCS#12 files. Import it late: it loads `cryptography`.

That library does the decrypting. But it keeps only the first of several keys, puts no limit on the
rounds of a key derivation, and does not tell where the key's certificate stood among the others.
"""

import hashlib
import hmac
import re
import warnings
from contextlib import suppress
from typing import NamedTuple

from cryptography import x509
from cryptography.exceptions import InternalError, UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.asymmetric.types import PrivateKeyTypes
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    pkcs12,
)

from .certificate_ber import EXPLICIT, INTEGER, OBJECT_ID, OCTETS, SEQUENCE, decode, encode
from .certificate_pem import Unreadable

MAX_BYTES = 1024 * 1024
MAX_ROUNDS = 5_000_000
LIBRARY_ERRORS = (
    ValueError,
    TypeError,
    KeyError,
    UnsupportedAlgorithm,
    InternalError,
    x509.InvalidVersion,
    x509.DuplicateExtension,
    x509.UnsupportedGeneralNameType,
)
"""What `cryptography` raises for input that it cannot use."""

_DATA = bytes.fromhex("2a864886f70d010701")
_KEY_BAG = bytes.fromhex("2a864886f70d010c0a0101")
_ENCRYPTED_KEY_BAG = bytes.fromhex("2a864886f70d010c0a0102")
_SHA256 = bytes.fromhex("608648016503040201")
# An Ed25519 key of zeros in PKCS#8, for which nobody has a certificate.
_UNRELATED_KEY = bytes.fromhex("302e020100300506032b657004220420") + bytes(32)
_HASH_BLOCK = 64


class WrongPassword(Unreadable):
    def __init__(self, password: bytes, hint: str = "") -> None:
        tried = "with the password" if password else "without a password"
        super().__init__(f"cannot be opened {tried}, or is damaged", hint)


class NotPkcs12(Unreadable):
    """The data is something else, or is cut off."""


class Contents(NamedTuple):
    key: PrivateKeyTypes | None
    certificates: list[x509.Certificate]
    """In the order of the file."""


def open_pkcs12(data: bytes, password: bytes) -> Contents:
    """Raises Unreadable."""
    check_size(data)
    safes = _checked_safes(data)
    # The library's own warnings are about forms that it may stop reading.
    warnings.filterwarnings("ignore", module=re.escape(__name__))
    with suppress(*LIBRARY_ERRORS):
        # The library cannot take a password with a zero byte.
        if b"\0" not in password:
            key, own, others = pkcs12.load_key_and_certificates(data, password)
            if own and others:
                return Contents(key, _in_order(safes, password))
            return Contents(key, [own] if own else others)
    raise WrongPassword(password)


def check_size(data: bytes) -> None:
    if len(data) > MAX_BYTES:
        raise Unreadable(f"is larger than the limit of {MAX_BYTES >> 20} MiB")


def check_rounds(rounds: int) -> None:
    if rounds > MAX_ROUNDS:
        message = f"asks for more than the limit of {MAX_ROUNDS:,} rounds to derive its key"
        raise Unreadable(message, "export it again with fewer iterations")


def pkcs8(key: PrivateKeyTypes) -> bytes:
    """Write a key as Go does, so that the bytes do not depend on the form that it came in.

    Raises Unreadable.
    """
    if isinstance(key, ec.EllipticCurvePrivateKey):
        try:
            key = key.private_numbers().private_key()
        except ValueError:
            raise Unreadable("holds a private key that is damaged") from None
    return key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())


def _checked_safes(data: bytes) -> bytes:
    """Check what can be seen without the password. Returns the containers of the file's bags."""
    try:
        whole = decode(data)
        version, wrapper, *_ = whole.parts
        kind, content = wrapper.parts
        if (version.content, kind.content) != (b"\3", _DATA):
            raise ValueError
        safes = decode(content.octets())
        pairs = (safe.parts for safe in safes.parts)
        plain = [decode(bags.octets()) for kind, bags in pairs if kind.content == _DATA]
    except ValueError:
        raise NotPkcs12("is not a PKCS#12 file") from None
    check_rounds(sum(each.rounds() for each in (whole, safes, *plain)))
    elements = (element for bags in plain for element in bags.walk())
    if sum(each.content in (_KEY_BAG, _ENCRYPTED_KEY_BAG) for each in elements) > 1:
        raise Unreadable("holds several private keys", "export only the one that is meant")
    return safes.content


def _in_order(safes: bytes, password: bytes) -> list[x509.Certificate]:
    """Read the file again behind an unrelated key, so that no certificate is moved to the front."""
    bag = encode(SEQUENCE, encode(OBJECT_ID, _KEY_BAG), encode(EXPLICIT, _UNRELATED_KEY))
    content = encode(SEQUENCE, _as_data(encode(SEQUENCE, bag)), safes)

    def read(spelling: bytes) -> list[x509.Certificate]:
        data = encode(SEQUENCE, encode(INTEGER, b"\3"), _as_data(content), _mac(content, spelling))
        _, own, others = pkcs12.load_key_and_certificates(data, password)
        return [own, *others] if own else others

    # The empty password has two spellings, and the library decrypts with the one of the MAC.
    if not password:
        with suppress(ValueError):
            return read(b"")
    return read(f"{password.decode()}\0".encode("utf-16-be"))


def _as_data(content: bytes) -> bytes:
    return encode(SEQUENCE, encode(OBJECT_ID, _DATA), encode(EXPLICIT, encode(OCTETS, content)))


def _mac(content: bytes, password: bytes) -> bytes:
    """Make the MAC that a file must have (RFC 7292, appendix B), in one round, with zero salt."""
    salt = bytes(_HASH_BLOCK)
    filled = (password * _HASH_BLOCK)[: len(password) + -len(password) % _HASH_BLOCK]
    key = hashlib.sha256(b"\3" * _HASH_BLOCK + salt + filled).digest()
    algorithm = encode(SEQUENCE, encode(OBJECT_ID, _SHA256))
    digest = encode(SEQUENCE, algorithm, encode(OCTETS, hmac.digest(key, content, "sha256")))
    return encode(SEQUENCE, digest, encode(OCTETS, salt))
