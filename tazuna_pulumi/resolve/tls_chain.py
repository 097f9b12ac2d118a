"""Puts certificates in the order in which a TLS server sends them.

The result depends on the set of certificates alone: not on their order, and not on the clock.
"""

import re
import warnings
from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple, TypeVar

from cryptography import x509
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.types import PublicKeyTypes
from cryptography.hazmat.primitives.serialization import Encoding

from ..gocompat.certificate_pem import Unreadable
from ..gocompat.certificate_pkcs12 import LIBRARY_ERRORS

_Extension = TypeVar("_Extension", bound=x509.ExtensionType)


class Chain(NamedTuple):
    certificates: list[x509.Certificate]
    """The leaf, its issuers in order, and then those of other paths, as cross-signing gives."""
    renewed: list[x509.Certificate]
    """Earlier certificates of the key, whose place the leaf takes."""
    unrelated: list[x509.Certificate]

    @property
    def may_lack_an_issuer(self) -> bool:
        """Tell whether an unrelated certificate seems to stand in the place of a missing one."""
        if any(map(_is_root, self.certificates)):
            return False
        return any(_is_authority(each) and not _is_root(each) for each in self.unrelated)


def chain_of(key: PublicKeyTypes, certificates: Iterable[x509.Certificate]) -> Chain:
    """Raises Unreadable."""
    # The library's own warnings are about forms that it may stop reading.
    warnings.filterwarnings("ignore", module=re.escape(__name__))
    newest_first = sorted(set(certificates), key=_age, reverse=True)
    leaves = [each for each in newest_first if _public_key(each) == key]
    if not leaves:
        raise Unreadable("no certificate that matches the private key", "take both from one pair")
    leaf, *renewed = leaves
    if any(not _names(each) <= _names(leaf) for each in renewed):
        message = "several certificates for the private key, and the newest lacks a name of another"
        raise Unreadable(message, "keep only the one that is meant")
    others = [each for each in newest_first if each not in leaves]
    reached = _with_issuers([leaf], others)
    # Issuers that only an earlier leaf needs go with it, unless the new one came without any.
    outdated = _with_issuers(renewed, others) if len(reached) > 1 else []
    unrelated = [each for each in others if each not in reached and each not in outdated]
    current = [each for each in reached if not any(_renews(other, each) for other in reached)]
    return Chain(current, renewed, unrelated)


def _age(certificate: x509.Certificate) -> tuple[datetime, datetime, bytes]:
    start, end = certificate.not_valid_before_utc, certificate.not_valid_after_utc
    return start, end, certificate.public_bytes(Encoding.DER)


def _renews(new: x509.Certificate, old: x509.Certificate) -> bool:
    same_names = (new.subject, new.issuer) == (old.subject, old.issuer)
    return same_names and _public_key(new) == _public_key(old) and _age(new) > _age(old)


def _with_issuers(
    leaves: Sequence[x509.Certificate], candidates: Sequence[x509.Certificate]
) -> list[x509.Certificate]:
    """Follow each path to its end before the next. A cross-signed issuer comes before a root."""
    found: list[x509.Certificate] = []

    def follow(certificate: x509.Certificate) -> None:
        if certificate in found:
            return
        found.append(certificate)
        issuers = [each for each in candidates if _issued(each, certificate)]
        for issuer in sorted(issuers, key=_is_root):
            follow(issuer)

    for leaf in leaves:
        follow(leaf)
    return found


def _issued(issuer: x509.Certificate, certificate: x509.Certificate) -> bool:
    if issuer.subject != certificate.issuer:
        return False
    try:
        certificate.verify_directly_issued_by(issuer)
    except InvalidSignature:
        return False
    except LIBRARY_ERRORS:
        # The library cannot check every kind of signature, so the key ids decide, if there are any.
        wanted = _extension(certificate, x509.AuthorityKeyIdentifier)
        own = _extension(issuer, x509.SubjectKeyIdentifier)
        return not (wanted and own) or wanted.key_identifier in (None, own.key_identifier)
    return True


def _is_root(certificate: x509.Certificate) -> bool:
    return _issued(certificate, certificate)


def _is_authority(certificate: x509.Certificate) -> bool:
    constraints = _extension(certificate, x509.BasicConstraints)
    return bool(constraints and constraints.ca)


def _names(certificate: x509.Certificate) -> set[Hashable]:
    return set(_extension(certificate, x509.SubjectAlternativeName) or [certificate.subject])


def _public_key(certificate: x509.Certificate) -> PublicKeyTypes | None:
    with suppress(*LIBRARY_ERRORS):
        return certificate.public_key()
    return None


def _extension(certificate: x509.Certificate, kind: type[_Extension]) -> _Extension | None:
    with suppress(x509.ExtensionNotFound, *LIBRARY_ERRORS):
        return certificate.extensions.get_extension_for_class(kind).value
    return None
