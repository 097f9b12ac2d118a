"""Warnings about the contents of a TLS Secret."""

import base64

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from devtools.certificates import self_signed
from tests.support import output

CERTIFICATE, KEY = self_signed()
OTHER_CERTIFICATE, OTHER_KEY = self_signed()
RSA = rsa.generate_private_key(65537, 2048)
RSA_CERTIFICATE, _ = self_signed(key=RSA)


def pkcs1(lock):
    pem, form = serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL
    return RSA.private_bytes(pem, form, lock).decode()


def warnings_for(repo, certificate, key, kind="kubernetes.io/tls"):
    data = {"tls.crt": certificate, "tls.key": key}
    repo.manifest("app", static=data, outputs=[output("app", type=kind)])
    assert repo.data() == {name: text.encode() for name, text in data.items()}
    return repo.warnings()


FINE = {
    "a pair": (CERTIFICATE, KEY),
    "RSA": (RSA_CERTIFICATE, pkcs1(serialization.NoEncryption())),
    "a chain": (CERTIFICATE + OTHER_CERTIFICATE, KEY),
    "one file for both": (KEY + CERTIFICATE, KEY + CERTIFICATE),
    "CRLF and a preamble": (f"Bag Attributes\n{CERTIFICATE}".replace("\n", "\r\n"), KEY.strip()),
    "31 days left": self_signed(days=31),
    "placeholders": ("", ""),
    "no key yet": (CERTIFICATE, ""),
    "no certificate yet": ("", KEY),
}
NO_CERTIFICATE, NO_KEY = '"tls.crt" is not a certificate', '"tls.key" is not a private key'
DOUBTFUL = {
    "swapped": (KEY, CERTIFICATE, '"tls.crt" and "tls.key" are swapped'),
    "another key": (CERTIFICATE, OTHER_KEY, '"tls.key" does not match'),
    "another kind of key": (RSA_CERTIFICATE, KEY, '"tls.key" does not match'),
    "a chain upside down": (OTHER_CERTIFICATE + CERTIFICATE, KEY, "certificate first"),
    "expired": (*self_signed(days=-1), '"tls.crt" is a certificate that expired on 20'),
    "29 days left": (*self_signed(days=29), '"tls.crt" is a certificate that expires on 20'),
    "text": ("text", KEY, NO_CERTIFICATE),
    "a cut certificate": (CERTIFICATE[:200] + CERTIFICATE[300:], KEY, NO_CERTIFICATE),
    "a cut key": (CERTIFICATE, KEY[:100], NO_KEY),
    "two certificates": (CERTIFICATE, CERTIFICATE, NO_KEY),
    "on one line": (CERTIFICATE, KEY.replace("\n", ""), NO_KEY),
    "escapes": (CERTIFICATE, KEY.replace("\n", r"\n"), "in place of line breaks"),
    "base64": (base64.b64encode(CERTIFICATE.encode()).decode(), KEY, '"decode: base64"'),
    "a mark": (f"\ufeff{CERTIFICATE}", KEY, "byte order mark"),
    "locked": (RSA_CERTIFICATE, pkcs1(serialization.BestAvailableEncryption(b"x")), "passphrase"),
}


@pytest.mark.parametrize("name", FINE)
def test_no_warning(repo, name):
    assert warnings_for(repo, *FINE[name]) == ""


@pytest.mark.parametrize("name", DOUBTFUL)
def test_one_located_warning_that_shows_neither_part(repo, name):
    certificate, key, message = DOUBTFUL[name]
    warnings = warnings_for(repo, certificate, key)
    assert warnings.startswith("app.yaml:")
    assert warnings.count("warning:") == 1
    assert message in warnings
    assert not any(part[30:60] in warnings for part in (certificate, key) if len(part) > 60)


def test_another_type_is_not_examined(repo):
    assert warnings_for(repo, KEY, CERTIFICATE, "Opaque") == ""
