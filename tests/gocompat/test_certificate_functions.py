"""filterPEM and the functions for PKCS#12. The results are those of External Secrets on Go 1.26."""

import base64

import pytest
from cryptography.hazmat.primitives.serialization import pkcs12

from tazuna_pulumi.gocompat import certificate_ber as ber
from tazuna_pulumi.gocompat.certificate_functions import CERTIFICATE_FUNCTIONS
from tazuna_pulumi.gocompat.template_values import TemplateError, from_bytes, to_bytes
from tests.bundles import LEAF, MIDDLE, ROOT, STRANGER, issue, pem, pfx

KEY = LEAF.key_pem()
PASSWORD = "pä ss".encode()
LOCKED = pfx(LEAF.key, ROOT, LEAF, MIDDLE, password=PASSWORD)
UNMARKED = issue("old", ROOT, key_ids=False)
TRIPLE_DES = pkcs12.PBES.PBESv1SHA1And3KeyTripleDESCBC


def call(name, *arguments):
    return to_bytes(CERTIFICATE_FUNCTIONS[name].call(*map(from_bytes, arguments)))


def block(inside):
    return b"-----BEGIN X-----\n%s-----END X-----\n" % inside


def rewritten(data, change):
    """The file with `change` applied to the list of its containers, and without its MAC."""
    version, wrapper, _ = ber.decode(data).parts
    kind, content = wrapper.parts
    safes = [ber.encode(each.tag, each.content) for each in ber.decode(content.octets()).parts]
    octets = ber.encode(ber.OCTETS, ber.encode(ber.SEQUENCE, *change(safes)))
    wrapped = ber.encode(kind.tag, kind.content) + ber.encode(ber.EXPLICIT, octets)
    header = ber.encode(version.tag, version.content)
    return ber.encode(ber.SEQUENCE, header, ber.encode(ber.SEQUENCE, wrapped))


AS_IN_GO = {
    "by type": (("filterPEM", b"CERTIFICATE", ROOT.pem + KEY + LEAF.pem), pem(ROOT, LEAF)),
    "in any case": (("filterPEM", b"private key", KEY + LEAF.pem), KEY),
    "text and CRLF": (
        ("filterPEM", b"PRIVATE KEY", (b"\xef\xbb\xbf" + KEY + b"end\n").replace(b"\n", b"\r\n")),
        KEY,
    ),
    "none of the type": (("filterPEM", b"RSA PRIVATE KEY", KEY), b""),
    "nothing": (("filterPEM", b"X", b""), b""),
    "headers": (
        ("filterPEM", b"x", block(b"b:1\nA : 2\nProc-Type: 4\nA A\n==\n")),
        block(b"Proc-Type: 4\nA: 2\nb: 1\n\nAA==\n"),
    ),
    "leaf": (("filterCertChain", b"leaf", pem(ROOT, LEAF, MIDDLE)), LEAF.pem),
    "intermediate": (("filterCertChain", b"intermediate", pem(ROOT, LEAF, MIDDLE)), MIDDLE.pem),
    "root": (("filterCertChain", b"root", pem(ROOT, LEAF, MIDDLE)), ROOT.pem),
    "no root": (("filterCertChain", b"root", pem(LEAF, MIDDLE)), b""),
    "a root is no leaf": (("filterCertChain", b"leaf", ROOT.pem), b""),
    "key": (("pkcs12key", pfx(LEAF.key, LEAF)), KEY),
    "locked key": (("pkcs12keyPass", PASSWORD, LOCKED), KEY),
    "ordered": (("pkcs12certPass", PASSWORD, LOCKED), pem(LEAF, MIDDLE, ROOT)),
    "no chain stays as stored": (
        ("pkcs12cert", pfx(LEAF.key, STRANGER, LEAF, MIDDLE)),
        pem(STRANGER, LEAF, MIDDLE),
    ),
    "no key ids, and an old cipher": (
        (
            "pkcs12certPass",
            PASSWORD,
            pfx(UNMARKED.key, ROOT, UNMARKED, password=PASSWORD, cipher=TRIPLE_DES),
        ),
        pem(ROOT, UNMARKED),
    ),
}
ENDLESS = ber.encode(ber.SEQUENCE, ber.decode(LOCKED).content, b"\4\0\2\4\x7f\xff\xff\xff")
REFUSED = {
    "junk": (("filterPEM", b"X", KEY + b"\n"), "has no PEM block of that type"),
    "cut off": (("filterPEM", b"CERTIFICATE", LEAF.pem + ROOT.pem[:200]), "damaged or cut off"),
    "joined": (("filterPEM", b"CERTIFICATE", KEY.strip() + LEAF.pem), "damaged or cut off"),
    "no base64": (("filterPEM", b"X", block(b"AAA\n")), "damaged or cut off"),
    "two chains": (("filterCertChain", b"leaf", pem(LEAF, STRANGER)), "is not one chain"),
    "with a key": (("filterCertChain", b"leaf", LEAF.pem + KEY), "not a readable certificate"),
    "another part": (("filterCertChain", b"ca", LEAF.pem), 'takes "leaf"'),
    "no password": (("pkcs12key", LOCKED), "cannot be opened without a password"),
    "wrong password": (("pkcs12certPass", b"\xff\0", LOCKED), "cannot be opened with the password"),
    "base64": (("pkcs12key", base64.b64encode(LOCKED)), "is still base64"),
    "PEM": (("pkcs12key", KEY), "is not a PKCS#12 file"),
    "half a file": (("pkcs12key", LOCKED[:500]), "is not a PKCS#12 file"),
    "deep": (("pkcs12key", b"\x30\x80" * 5000), "is not a PKCS#12 file"),
    "no key": (("pkcs12cert", pfx(None, LEAF)), "lacks a private key"),
    "two keys": (
        ("pkcs12key", rewritten(pfx(LEAF.key, LEAF), lambda safes: safes * 2)),
        "several private keys",
    ),
    "endless": (("pkcs12key", ENDLESS), "limit of 5,000,000 rounds"),
    "large": (("pkcs12key", bytes(2**20 + 1)), "limit of 1 MiB"),
}


@pytest.mark.parametrize("name", AS_IN_GO)
def test_the_result_is_that_of_external_secrets(name):
    arguments, expected = AS_IN_GO[name]
    assert call(*arguments) == expected


@pytest.mark.parametrize("name", REFUSED)
def test_refused(name):
    arguments, message = REFUSED[name]
    with pytest.raises(TemplateError, match=message):
        call(*arguments)
