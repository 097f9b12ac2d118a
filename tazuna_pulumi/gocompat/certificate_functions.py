"""External Secrets' template functions for PEM and PKCS#12, with its results.

Those that make a PKCS#12 file are left out, because their output is random.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from ..core.problems import quote
from .certificate_pem import BEGIN, CERTIFICATE, Block, Unreadable, from_base64, split_pem
from .template_limits import HASH_STEPS
from .template_values import Function, TemplateError, as_text, from_bytes, to_bytes

if TYPE_CHECKING:
    from .certificate_pkcs12 import Contents


class _Certificate(NamedTuple):
    pem: bytes
    key_id: bytes
    issuer_key_id: bytes

    @property
    def is_root(self) -> bool:
        return self.issuer_key_id in (b"", self.key_id)


def _filter_pem(block_type: bytes, text: bytes) -> bytes:
    blocks, rest = split_pem(text[max(text.find(BEGIN), 0) :])
    found = b"".join(each.encode() for each in blocks if each.type.lower() == block_type.lower())
    if rest and not found:
        raise Unreadable("has no PEM block of that type")
    return found


def _filter_chain(part: bytes, text: bytes) -> bytes:
    if part not in (b"leaf", b"intermediate", b"root"):
        raise TemplateError('"filterCertChain" takes "leaf", "intermediate" or "root" first')
    blocks, _ = split_pem(text)
    if not (chain := _chain([_certificate(block.data) for block in blocks])):
        raise Unreadable("is not one chain of certificates")
    if part == b"leaf":
        return b"" if chain[0].is_root else chain[0].pem
    if part == b"root":
        return chain[-1].pem if chain[-1].is_root else b""
    end = next((n for n, each in enumerate(chain) if n and each.is_root), len(chain))
    return b"".join(each.pem for each in chain[1:end])


def _certificate(der: bytes) -> _Certificate:
    from cryptography import x509

    from .certificate_pkcs12 import LIBRARY_ERRORS

    key_id = issuer_key_id = b""
    try:
        for extension in x509.load_der_x509_certificate(der).extensions:
            if isinstance(extension.value, x509.SubjectKeyIdentifier):
                key_id = extension.value.key_identifier
            elif isinstance(extension.value, x509.AuthorityKeyIdentifier):
                issuer_key_id = extension.value.key_identifier or b""
    except LIBRARY_ERRORS:
        hint = 'if it holds a key too, pass it through filterPEM "CERTIFICATE" first'
        raise Unreadable("has a part that is not a readable certificate", hint) from None
    return _Certificate(Block(CERTIFICATE, der).encode(), key_id, issuer_key_id)


def _chain(certificates: list[_Certificate]) -> list[_Certificate]:
    """Order by key ids alone, from the one certificate that issued none. Empty if that fails.

    Like External Secrets, this takes two absent ids for equal ones.
    """
    holders: dict[bytes, list[int]] = {}
    for position, each in enumerate(certificates):
        holders.setdefault(each.key_id, []).append(position)
    issuers = [
        next((other for other in holders.get(each.issuer_key_id, ()) if other != position), None)
        for position, each in enumerate(certificates)
    ]
    order = list(set(range(len(certificates))).difference(issuers))
    if len(order) != 1:
        return []
    while (issuer := issuers[order[-1]]) is not None:
        if len(order) == len(certificates):
            return []
        order.append(issuer)
    return [certificates[position] for position in order]


def _open(password: bytes, data: bytes) -> "Contents":
    from .certificate_pkcs12 import open_pkcs12

    if data.startswith(b"MI") and from_base64(data):
        raise Unreadable("is still base64", 'pass it through "b64dec" first')
    contents = open_pkcs12(data, password)
    if not (contents.key and contents.certificates):
        raise Unreadable("lacks a private key or a certificate")
    return contents


def _pkcs12_key(password: bytes, data: bytes) -> bytes:
    from .certificate_pkcs12 import pkcs8

    key = _open(password, data).key
    assert key
    return pkcs8(key)


def _pkcs12_certificates(password: bytes, data: bytes) -> bytes:
    from cryptography.hazmat.primitives.serialization import Encoding

    stored = _open(password, data).certificates
    certificates = [_certificate(each.public_bytes(Encoding.DER)) for each in stored]
    return b"".join(each.pem for each in _chain(certificates) or certificates)


def _function(name: str, work: Callable[..., bytes], arguments: int, steps: int) -> Function:
    def call(*texts: str) -> str:
        try:
            return from_bytes(work(*map(to_bytes, texts)))
        except Unreadable as fault:
            raise TemplateError(f"the value given to {quote(name)} {fault}", fault.hint) from None

    return Function(call, (as_text,) * arguments, steps=steps)


CERTIFICATE_FUNCTIONS: Mapping[str, Function] = {
    name: _function(name, work, arguments, steps)
    for name, work, arguments, steps in (
        ("filterPEM", _filter_pem, 2, 0),
        ("filterCertChain", _filter_chain, 2, 0),
        ("pkcs12key", partial(_pkcs12_key, b""), 1, HASH_STEPS),
        ("pkcs12keyPass", _pkcs12_key, 2, HASH_STEPS),
        ("pkcs12cert", partial(_pkcs12_certificates, b""), 1, HASH_STEPS),
        ("pkcs12certPass", _pkcs12_certificates, 2, HASH_STEPS),
    )
}
