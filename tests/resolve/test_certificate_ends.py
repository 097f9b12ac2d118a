"""Finding the ends of the certificates in a value."""

import json
import textwrap
from datetime import timedelta

import pytest
from cryptography.hazmat.primitives.serialization import Encoding, pkcs7
from hypothesis import given
from hypothesis import strategies as st

from tazuna_pulumi.gocompat.certificate_pem import Block
from tazuna_pulumi.resolve.certificate_ends import ends_in_chain, ends_in_value, most_urgent
from tests.bundles import NOW, ROOT, issue, pem

DEADLINE = NOW + timedelta(days=30)
MIDDLE = issue("middle", ROOT, days=(-1, 10), authority=True)
LEAF = issue("app.example", MIDDLE)
CHAIN = pem(LEAF, MIDDLE, ROOT)
END = MIDDLE.certificate.not_valid_after_utc
WITH_TRUST = MIDDLE.certificate.public_bytes(Encoding.DER) + b"\x30\x00"

FORMS = {
    "plain": CHAIN,
    "CRLF": CHAIN.replace(b"\n", b"\r\n"),
    "a byte order mark": b"\xef\xbb\xbf" + CHAIN,
    "a key and comments": LEAF.key_pem() + CHAIN.replace(b"-----BEGIN", b"# a\n-----BEGIN"),
    "joined": CHAIN.replace(b"-----\n-----", b"----------"),
    "on one line": CHAIN.replace(b"\n", b" "),
    "in YAML": b"ca: |\n" + textwrap.indent(CHAIN.decode(), "  ").encode(),
    "in JSON": json.dumps({"ca": CHAIN.decode()}).replace("/", r"\/").encode(),
    "in JSON with CRLF": json.dumps(CHAIN.decode().replace("\n", "\r\n")).encode(),
    "an old label": CHAIN.replace(b"CERTIFICATE", b"X509 CERTIFICATE"),
    "trust settings": LEAF.pem + Block(b"TRUSTED CERTIFICATE", WITH_TRUST).encode(),
    "PKCS#7": LEAF.pem + pkcs7.serialize_certificates([MIDDLE.certificate], Encoding.PEM),
}


@pytest.mark.parametrize("form", FORMS)
def test_an_issuer_is_found_in_each_form(form):
    assert ends_in_value(FORMS[form], DEADLINE) == [(2, END)]
    assert ends_in_chain(FORMS[form], DEADLINE) == [(2, END)]


def test_the_deadline_itself_counts():
    assert ends_in_value(CHAIN, END) == [(2, END)]
    assert ends_in_value(CHAIN, END - timedelta(seconds=1)) == []


@pytest.mark.parametrize("damaged", [LEAF.pem[:200], LEAF.pem[:200] + LEAF.pem[300:]])
def test_a_damaged_block_is_named_and_hides_no_other(damaged):
    assert ends_in_value(damaged + MIDDLE.pem, DEADLINE) == [(1, None), (2, END)]
    assert ends_in_chain(damaged + MIDDLE.pem, DEADLINE) == [(2, END)]


@pytest.mark.parametrize(
    "text",
    [
        b'grep -c -- "-----BEGIN CERTIFICATE-----" ca.crt',
        b"-----BEGIN CERTIFICATE-----\npaste it here\n-----END CERTIFICATE-----\n",
        CHAIN.replace(b"CERTIFICATE", b"CERTIFICATE REQUEST"),
        LEAF.key_pem(),
    ],
)
def test_other_text_is_no_certificate(text):
    assert ends_in_value(text, DEADLINE) == []


def test_a_chain_has_the_issuers_in_any_order_and_no_stranger():
    value = pem(LEAF, issue("old root", days=(-9, -1)), ROOT, MIDDLE)
    assert [each.position for each in ends_in_value(value, DEADLINE)] == [2, 4]
    assert ends_in_chain(value, DEADLINE) == [(4, END)]


def test_expired_roots_hide_neither_the_first_certificate_nor_the_earliest():
    value = pem(MIDDLE, *(issue("old", days=(-99, -number)) for number in range(1, 9)))
    urgent = most_urgent(ends_in_value(value, DEADLINE))
    assert [each.position for each in urgent] == [1, 6, 7, 8, 9]


@given(st.integers(0, 300), st.binary(min_size=1, max_size=3))
def test_damage_to_one_certificate_never_raises_or_hides_the_next(at, noise):
    der = LEAF.certificate.public_bytes(Encoding.DER)
    value = Block(b"CERTIFICATE", der[:at] + noise + der[at + len(noise) :]).encode() + MIDDLE.pem
    assert ends_in_value(value, DEADLINE)[-1] == (2, END)
    assert None not in [each.ends_at for each in ends_in_chain(value, DEADLINE)]
