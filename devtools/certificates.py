"""Certificates made on the spot."""

import datetime
import ipaddress

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa

_Key = ec.EllipticCurvePrivateKey | rsa.RSAPrivateKey


def self_signed(days: float = 90, key: _Key | None = None) -> tuple[str, str]:
    """A certificate for 127.0.0.1 and api.example that ends in `days`, and its key, as PEM."""
    key, pem = key or ec.generate_private_key(ec.SECP256R1()), serialization.Encoding.PEM
    end = datetime.datetime.now(datetime.UTC) + datetime.timedelta(days=days)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "stand-in")])
    hosts = [x509.IPAddress(ipaddress.ip_address("127.0.0.1")), x509.DNSName("api.example")]
    start = end - datetime.timedelta(days=365)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, start, end)
    builder = builder.add_extension(x509.SubjectAlternativeName(hosts), critical=False)
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    return builder.sign(key, hashes.SHA256()).public_bytes(pem).decode(), private.decode()
