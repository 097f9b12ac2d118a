"""Doubts about the contents of a TLS Secret."""

import base64

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from devtools.certificates import self_signed
from tests.bundles import ROOT, issue, pem
from tests.support import items, output

CERTIFICATE, KEY = self_signed()
OTHER_CERTIFICATE, OTHER_KEY = self_signed()
RSA = rsa.generate_private_key(65537, 2048)
RSA_CERTIFICATE, _ = self_signed(key=RSA)


def pkcs1(lock):
    pem, form = serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL
    return RSA.private_bytes(pem, form, lock).decode()


def prepare(repo, certificate, key, kind="kubernetes.io/tls", **entry):
    data = {"tls.crt": certificate.encode(), "tls.key": key.encode()}
    for name, content in data.items():
        repo.write(f"pair/{name}", content)
    repo.provider("pair", "file", path="pair")
    entries = [{"items": items(*data)} | entry]
    repo.manifest("app", provider="pair", secrets=entries, outputs=[output("app", type=kind)])
    return data


FINE = {
    "a pair": (CERTIFICATE, KEY),
    "RSA": (RSA_CERTIFICATE, pkcs1(serialization.NoEncryption())),
    "a chain": (CERTIFICATE + OTHER_CERTIFICATE, KEY),
    "the certificate beside the key": (CERTIFICATE, KEY + CERTIFICATE),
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
    "one file for both": (KEY + CERTIFICATE, KEY + CERTIFICATE, '"tls.crt" holds a private key'),
    "joined": (CERTIFICATE.strip() + OTHER_CERTIFICATE, KEY, "no line break between them"),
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
def test_no_doubt(repo, name):
    assert prepare(repo, *FINE[name]) == repo.data()
    assert repo.warnings("build", "--show-secrets") == ""


@pytest.mark.parametrize("name", DOUBTFUL)
def test_a_located_error_that_shows_neither_part(repo, name):
    certificate, key, message = DOUBTFUL[name]
    data = prepare(repo, certificate, key)
    errors, verbatim = repo.doubted()
    assert errors.startswith("app.yaml:")
    assert message in errors
    assert not any(part[30:60] in errors for part in (certificate, key) if len(part) > 60)
    assert verbatim == data


@pytest.mark.parametrize(("days", "verb"), [(-1, "expired"), (29, "expires")])
@pytest.mark.parametrize("verbatim", [False, True])
def test_the_clock_gives_only_a_warning(repo, days, verb, verbatim):
    assert prepare(repo, *self_signed(days=days), verbatim=verbatim) == repo.data()
    assert f'warning: "tls.crt" is a certificate that {verb} on 20' in repo.warnings("build")


def test_an_issuer_near_its_end_gives_a_warning_too(repo):
    middle = issue("middle", ROOT, days=(-1, 5), authority=True)
    leaf = issue("app.example", middle)
    prepare(repo, pem(leaf, middle, ROOT).decode(), leaf.key_pem().decode())
    warnings = repo.warnings("build")
    assert warnings.count("warning:") == 1
    assert '"tls.crt" has a certificate, number 2, that expires on 20' in warnings


def test_static_values_and_templates_are_examined_too(repo):
    tls = [output("app", type="kubernetes.io/tls")]
    repo.manifest("app", static={"tls.crt": KEY, "tls.key": CERTIFICATE}, outputs=tls)
    assert "are swapped" in repo.errors()
    repo.write(
        "secrets.env", f"LEAF='{CERTIFICATE.strip()}'\nCA='{OTHER_CERTIFICATE}'\nKEY='{KEY}'"
    )
    templates = {"tls.crt": "{{ .LEAF }}{{ .CA }}", "tls.key": "{{ .KEY }}"}
    repo.manifest("app", secrets=[{"all": {"emit": False}}], templates=templates, outputs=tls)
    assert '"tls.crt" has two PEM blocks with no line break' in repo.doubted()[0]


def test_another_type_is_not_examined(repo):
    assert prepare(repo, KEY, CERTIFICATE, "Opaque") == repo.data()


def test_a_chain_that_is_cut_off(repo):
    static = {"tls.crt": CERTIFICATE + OTHER_CERTIFICATE[:200], "tls.key": KEY}
    repo.manifest("app", static=static, outputs=[output("app", type="kubernetes.io/tls")])
    assert "has a PEM block that is cut off" in repo.errors()


def test_verbatim_on_the_spec_covers_static_placeholders_and_every_entry(repo):
    repo.write("secrets.env", "A=op://a/b/c\n")
    spec = {
        "secrets": [{"all": True}],
        "static": {"tls.crt": "dummy", "tls.key": "dummy"},
        "outputs": [output("app", type="kubernetes.io/tls")],
    }
    repo.manifest("app", **spec)
    assert repo.errors("build").count("error:") == 3
    repo.manifest("app", **spec, verbatim=True)
    assert repo.data() == {"A": b"op://a/b/c", "tls.crt": b"dummy", "tls.key": b"dummy"}
