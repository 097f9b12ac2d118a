"""Chains of certificates, and the forms in which people store them."""

from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, ed25519
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    pkcs12,
)

NOW = datetime.now(UTC)


class Issued(NamedTuple):
    certificate: x509.Certificate
    key: object

    @property
    def pem(self):
        return self.certificate.public_bytes(Encoding.PEM)

    def key_pem(self, form=PrivateFormat.PKCS8, lock=None):
        return self.key.private_bytes(Encoding.PEM, form, lock or NoEncryption())


def issue(name, by=None, key=None, days=(-1, 90), key_ids=True, authority=False):
    """A certificate for `name`, signed by the Issued `by` or else by itself."""
    key = key or ec.generate_private_key(ec.SECP256R1())
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    issuer, signer = (by.certificate.subject, by.key) if by else (subject, key)
    start, end = (NOW + timedelta(days=each) for each in days)
    serial = x509.random_serial_number()
    builder = x509.CertificateBuilder(issuer, subject, key.public_key(), serial, start, end)
    builder = builder.add_extension(x509.BasicConstraints(authority, None), True)
    if key_ids:
        own = x509.SubjectKeyIdentifier.from_public_key(key.public_key())
        signers = x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key())
        builder = builder.add_extension(own, False).add_extension(signers, False)
    digest = None if isinstance(signer, ed25519.Ed25519PrivateKey) else hashes.SHA256()
    return Issued(builder.sign(signer, digest), key)


def pem(*issued):
    return b"".join(each.pem for each in issued)


def pfx(key, *issued, password=b"", rounds=1, cipher=pkcs12.PBES.PBESv2SHA256AndAES256CBC):
    """A PKCS#12 file with the certificates in this order."""
    lock = PrivateFormat.PKCS12.encryption_builder().kdf_rounds(rounds).key_cert_algorithm(cipher)
    certificates = [each.certificate for each in issued]
    return pkcs12.serialize_key_and_certificates(
        None, key, None, certificates, lock.build(password) if password else NoEncryption()
    )


ROOT = issue("root", authority=True)
MIDDLE = issue("middle", ROOT, authority=True)
LEAF = issue("app.example", MIDDLE)
STRANGER = issue("stranger")
