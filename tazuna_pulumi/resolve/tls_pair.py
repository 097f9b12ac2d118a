"""The field `tls`: makes a certificate chain and its key from the values that hold them."""

from collections.abc import Mapping
from datetime import UTC, datetime

from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding

from ..contract import Caution
from ..core.problems import Location, Report, count, error, listing, quote
from ..core.tree import Text
from ..core.values import Value
from ..gocompat.certificate_pem import Unreadable
from ..gocompat.certificate_pkcs12 import LIBRARY_ERRORS
from .doubts import report_caution
from .tls_chain import Chain, chain_of
from .tls_parts import PrivateKey, parts_of

_MAX_PARTS = 100


def tls_pair(
    values: Mapping[Text, bytes], password: bytes, at: Location, verbatim: bool, report: Report
) -> tuple[Value, Value]:
    """Return the values of tls.crt and tls.key. Raises ProblemError."""
    certificates, keys = _gather(values, password)
    subject = f"tls finds in {listing(values)}"
    try:
        key = _only_key(keys)
        chain = chain_of(key.public, certificates)
        if key.rewritten and _is_for_pss(chain.certificates[0]):
            hint = "store it as PEM without a password"
            raise Unreadable("an RSA-PSS key, which cannot be converted exactly", hint)
    except Unreadable as fault:
        raise error(at, f"{subject} {fault}", fault.hint) from None
    except LIBRARY_ERRORS:
        raise error(at, f"{subject} a certificate that cannot be read") from None
    sent = chain.certificates
    if verbatim:
        sent = [*sent, *chain.unrelated]
    elif caution := _doubt_about(chain):
        report_caution(caution, subject, at, verbatim, report)
    return Value(b"".join(each.public_bytes(Encoding.PEM) for each in sent)), key.pem


def _gather(
    values: Mapping[Text, bytes], password: bytes
) -> tuple[list[x509.Certificate], list[PrivateKey]]:
    certificates: list[x509.Certificate] = []
    keys: list[PrivateKey] = []
    for name, value in values.items():
        try:
            for part in parts_of(value, password):
                if isinstance(part, PrivateKey):
                    keys.append(part)
                else:
                    certificates.append(part)
                if len(certificates) + len(keys) > _MAX_PARTS:
                    raise Unreadable(f"passes the limit of {_MAX_PARTS} certificates and keys")
        except Unreadable as fault:
            raise error(name.at, f"{quote(name)} {fault}", fault.hint) from None
    return certificates, keys


def _only_key(keys: list[PrivateKey]) -> PrivateKey:
    if not keys:
        raise Unreadable("no private key", 'list the key that holds it under "from" too')
    if any(each.public != keys[0].public for each in keys):
        raise Unreadable("several private keys", "keep only the one that is meant")
    return min(keys, key=lambda each: (each.rewritten, each.pem.reveal()))


def _is_for_pss(leaf: x509.Certificate) -> bool:
    return leaf.public_key_algorithm_oid == x509.PublicKeyAlgorithmOID.RSASSA_PSS


def _doubt_about(chain: Chain) -> Caution | None:
    start = chain.certificates[0].not_valid_before_utc
    if chain.renewed and start > datetime.now(UTC):
        message = f"several certificates for the key, and the newest starts on {start:%Y-%m-%d}"
        return Caution(message, "store the new one when it is valid")
    if chain.may_lack_an_issuer:
        message = "an intermediate certificate that is no part of the key's chain"
        return Caution(message, "store the one that issued the chain's last, or remove this one")
    if chain.unrelated:
        message = f"{count(len(chain.unrelated), 'certificate')} outside the key's chain"
        hint = 'tls.crt has only the chain; remove the rest, or keep it with "verbatim: true"'
        return Caution(message, hint, advisory=True)
    return None
