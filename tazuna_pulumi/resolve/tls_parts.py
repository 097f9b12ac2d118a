"""Finds the certificates and private keys in a value, in whichever form it was stored."""

import codecs
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple, TypeVar

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric.types import PrivateKeyTypes, PublicKeyTypes
from cryptography.hazmat.primitives.serialization import (
    load_der_private_key,
    load_pem_private_key,
    pkcs7,
)

from ..core.values import Value
from ..gocompat.certificate_ber import decode
from ..gocompat.certificate_pem import BEGIN, CERTIFICATE, Block, Unreadable, from_base64, split_pem
from ..gocompat.certificate_pkcs12 import (
    LIBRARY_ERRORS,
    NotPkcs12,
    WrongPassword,
    check_rounds,
    check_size,
    open_pkcs12,
    pkcs8,
)

_T = TypeVar("_T")

_KEY_TYPES = (b"PRIVATE KEY", b"RSA PRIVATE KEY", b"EC PRIVATE KEY")
_PEM_CIPHERS = (b"AES-128-CBC,", b"AES-256-CBC,", b"DES-EDE3-CBC,")
_LOCKED_KEY_TYPE = b"ENCRYPTED PRIVATE KEY"
# Tools write these beside keys and certificates, and neither tls.crt nor tls.key needs them.
_UNUSED_TYPE = re.compile(rb".*(?:PARAMETERS|CERTIFICATE REQUEST|PUBLIC KEY|CRL)")
_MARKER = re.compile(rb"(-----(?:BEGIN|END) [A-Z0-9 ]{1,60}-----)\s*")
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


class PrivateKey(NamedTuple):
    public: PublicKeyTypes
    pem: Value
    rewritten: bool
    """False if it has the form that it was stored in."""


Part = x509.Certificate | PrivateKey


def parts_of(value: bytes, password: bytes) -> Iterator[Part]:
    """Raises Unreadable."""
    check_size(value)
    # The library's own warnings are about forms that it may stop reading.
    warnings.filterwarnings("ignore", module=re.escape(__name__))
    if value.startswith(_UTF16_MARKS):
        value = value.decode("utf-16", errors="replace").encode()
    value = value.removeprefix(codecs.BOM_UTF8)
    if not value.strip():
        raise Unreadable("is empty")
    value = from_base64(value) or value
    if BEGIN not in value:
        yield from _binary_parts(value, password)
        return
    # Joining files can leave two blocks on one line, or a byte order mark before one.
    blocks, _ = split_pem(_MARKER.sub(rb"\n\1\n", value.replace(b"\r\n", b"\n")))
    if value.count(b"-----END") > len(blocks):
        raise Unreadable("has a PEM block without its BEGIN line", "store all of it again")
    for block in blocks:
        yield from _block_parts(block, password)


def _block_parts(block: Block, password: bytes) -> list[Part]:
    try:
        if block.type == CERTIFICATE:
            return [x509.load_der_x509_certificate(block.data)]
        if block.type == b"PKCS7":
            return [*pkcs7.load_der_pkcs7_certificates(block.data)]
        if block.type == _LOCKED_KEY_TYPE:
            return [_der_key(block.data, password)]
        if block.type in _KEY_TYPES:
            return [_pem_key(block, password)]
    except LIBRARY_ERRORS:
        raise Unreadable("has a PEM block whose content cannot be read") from None
    if _UNUSED_TYPE.fullmatch(block.type):
        return []
    hint = "convert it with `openssl x509` or `openssl pkey`, or remove it"
    raise Unreadable("has a PEM block of a type that TLS servers do not read", hint)


def _binary_parts(data: bytes, password: bytes) -> list[Part]:
    with suppress(NotPkcs12):
        key, certificates = _unlocked(partial(open_pkcs12, data), password)
        return [*certificates, _rewritten(key)] if key else [*certificates]
    with suppress(*LIBRARY_ERRORS):
        return [x509.load_der_x509_certificate(data)]
    with suppress(*LIBRARY_ERRORS):
        return [*pkcs7.load_der_pkcs7_certificates(data)]
    with suppress(*LIBRARY_ERRORS):
        return [_der_key(data, password)]
    raise Unreadable("is neither PEM nor PKCS#12, or is cut off")


def _pem_key(block: Block, password: bytes) -> PrivateKey:
    # Nothing is signed with it, and validating an RSA key takes up to half a second.
    load = partial(load_pem_private_key, unsafe_skip_rsa_key_validation=True)
    if cipher := block.headers.get(b"DEK-Info"):
        if not cipher.startswith(_PEM_CIPHERS):
            hint = "convert it with `openssl pkcs8 -topk8`"
            raise Unreadable("has a key that is encrypted with an unsupported cipher", hint)
        return _rewritten(_unlocked(partial(load, block.encode()), password))
    pem = Block(block.type, block.data).encode()
    return PrivateKey(load(pem, None).public_key(), Value(pem), rewritten=False)


def _der_key(data: bytes, password: bytes) -> PrivateKey:
    load = partial(load_der_private_key, data, unsafe_skip_rsa_key_validation=True)
    try:
        return _rewritten(load(None))
    except TypeError:
        check_rounds(decode(data).rounds())
        return _rewritten(_unlocked(load, password))


def _rewritten(key: PrivateKeyTypes) -> PrivateKey:
    return PrivateKey(key.public_key(), Value(pkcs8(key)), rewritten=True)


def _unlocked(load: Callable[[bytes], _T], password: bytes) -> _T:
    """Try the password, then without a file's last line break, then none, as Key Vault has it."""
    for attempt in dict.fromkeys([password, password.rstrip(b"\r\n"), b""]):
        with suppress(WrongPassword, *LIBRARY_ERRORS):
            return load(attempt)
    hint = 'check the value of "passwordKey"' if password else 'give it one with "passwordKey"'
    raise WrongPassword(password, hint)
