"""The field `tls`: tls.crt and tls.key from what people store."""

import base64
import json
import shutil
import ssl
import subprocess
from itertools import permutations

import pulumi
import pytest
from cryptography.hazmat.primitives.asymmetric import ed25519, rsa
from cryptography.hazmat.primitives.serialization import (
    BestAvailableEncryption,
    Encoding,
    NoEncryption,
    PrivateFormat,
    pkcs7,
)

from tazuna_pulumi import TazunaSecrets
from tazuna_pulumi.resolve.tls_chain import chain_of
from tests.bundles import LEAF, MIDDLE, ROOT, STRANGER, issue, pem, pfx
from tests.mocks import run
from tests.support import CANARY, items, output

KEY, CHAIN = LEAF.key_pem(), pem(LEAF, MIDDLE, ROOT)
PAIR = {"tls.crt": CHAIN, "tls.key": KEY}
MIXED = ROOT.pem + KEY + pem(LEAF, MIDDLE)
PASSWORD = f"{CANARY} é".encode()
LOCK = BestAvailableEncryption(PASSWORD)
OLD_FORM = PrivateFormat.TraditionalOpenSSL
OPEN_PFX = pfx(LEAF.key, ROOT, MIDDLE, LEAF)
LOCKED_PFX = pfx(LEAF.key, ROOT, MIDDLE, LEAF, password=PASSWORD)
ISSUERS = [ROOT.certificate, MIDDLE.certificate]
OTHER_MIDDLE = issue("other", ROOT, authority=True)


def block(kind, body=b"BggqhkjOPQMBBw==\n"):
    return b"-----BEGIN %s-----\n%s-----END %s-----\n" % (kind, body, kind)


def store(repo, *values, password=None, **spec):
    names = [f"PART{number}" for number in range(len(values))]
    files, tls = dict(zip(names, values, strict=True)), {"from": names}
    if password is not None:
        files["PASSWORD"], tls["passwordKey"] = password, "PASSWORD"
    for name, content in files.items():
        repo.write(f"stored/{name}", content)
    repo.provider("stored", "file", path="stored")
    hidden = {name: {"mapTo": name, "emit": False} for name in files}
    repo.manifest("app", provider="stored", secrets=[{"items": hidden}], tls=tls, **spec)


FORMS = {
    "any order": [MIXED],
    "a key each": [MIDDLE.pem, KEY, ROOT.pem, LEAF.pem],
    "duplicates": [MIXED, MIXED, OPEN_PFX],
    "CRLF and marks": [b"".join(b"\xef\xbb\xbf" + p.replace(b"\n", b"\r\n") for p in (KEY, CHAIN))],
    "UTF-16": [MIXED.decode().replace("\n", "\r\n").encode("utf-16")],
    "text between": [MIXED.replace(b"-----BEGIN", b"Bag Attributes\n  id: 01\n-----BEGIN")],
    "joined": [KEY.strip() + CHAIN.strip()],
    "indented": [MIXED.replace(b"\n", b"\n    ")],
    "other blocks": [block(b"EC PARAMETERS") + MIXED + block(b"CERTIFICATE REQUEST")],
    "base64 of PEM": [base64.b64encode(MIXED)],
    "PKCS#12": [OPEN_PFX],
    "PKCS#12 as Key Vault gives it": [base64.b64encode(OPEN_PFX)],
    "PKCS#12 in wrapped base64": [base64.encodebytes(OPEN_PFX)],
    "PKCS#12 beside its issuers": [pfx(LEAF.key, LEAF), pfx(None, ROOT), MIDDLE.pem],
    "PKCS#7": [KEY, LEAF.pem, pkcs7.serialize_certificates(ISSUERS, Encoding.PEM)],
    "DER": [
        LEAF.key.private_bytes(Encoding.DER, OLD_FORM, NoEncryption()),
        LEAF.certificate.public_bytes(Encoding.DER),
        pkcs7.serialize_certificates(ISSUERS, Encoding.DER),
    ],
    "renewed": [MIXED, issue("app.example", MIDDLE, LEAF.key, days=(-90, 300)).pem],
    "renewed by another issuer": [
        MIXED,
        pem(issue("app.example", OTHER_MIDDLE, LEAF.key, days=(-90, 1)), OTHER_MIDDLE),
    ],
    "a renewed issuer": [MIXED, issue("middle", ROOT, MIDDLE.key, days=(-90, -2)).pem],
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_pair(repo, name):
    store(repo, *FORMS[name])
    assert repo.data() == PAIR
    assert repo.warnings("build", "--show-secrets") == ""


@pytest.mark.parametrize("ending", [b"", b"\r\n"])
@pytest.mark.parametrize(
    "bundle",
    [LOCKED_PFX, OPEN_PFX, LEAF.key_pem(lock=LOCK) + CHAIN, LEAF.key_pem(OLD_FORM, LOCK) + CHAIN],
    ids=["PKCS#12", "PKCS#12 that needs none", "PKCS#8", "SEC1"],
)
def test_a_password(repo, bundle, ending):
    store(repo, bundle, password=PASSWORD + ending)
    assert repo.data() == PAIR


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
@pytest.mark.parametrize("password", ["", "secret"])
def test_the_ciphers_of_old_exports(repo, password):
    old = ["-certpbe", "PBE-SHA1-RC2-40", "-legacy", "-passout", f"pass:{password}"]
    command = ["openssl", "pkcs12", "-export", "-in", repo.write("all.pem", MIXED), *old]
    store(repo, subprocess.check_output(command), password=password)
    assert repo.data() == PAIR


@pytest.mark.parametrize(
    ("key", "form"),
    [
        (rsa.generate_private_key(65537, 2048), OLD_FORM),
        (LEAF.key, OLD_FORM),
        (ed25519.Ed25519PrivateKey.generate(), PrivateFormat.PKCS8),
    ],
    ids=["RSA", "EC", "Ed25519"],
)
def test_an_open_key_keeps_its_form_and_a_server_takes_the_pair(repo, key, form):
    leaf = issue("app.example", MIDDLE, key)
    store(repo, MIDDLE.pem + leaf.key_pem(form) + leaf.pem)
    data = repo.data()
    assert data == {"tls.crt": pem(leaf, MIDDLE), "tls.key": leaf.key_pem(form)}
    server = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    server.load_cert_chain(*(repo.write(name, value) for name, value in data.items()))


def test_cross_signed_paths_are_all_kept_in_one_order():
    old_root = issue("old root", authority=True)
    crossed = issue("root", old_root, ROOT.key, authority=True)
    expected = [each.certificate for each in (LEAF, MIDDLE, crossed, old_root, ROOT)]
    for order in permutations(expected):
        assert chain_of(LEAF.key.public_key(), order) == (expected, [], [])


def test_authorities_that_sign_each_other():
    one = issue("root", MIDDLE, ROOT.key, authority=True)
    expected = [each.certificate for each in (LEAF, MIDDLE, one)]
    assert chain_of(LEAF.key.public_key(), expected[::-1]).certificates == expected


def test_an_unrelated_certificate_is_left_out_with_a_warning(repo):
    store(repo, STRANGER.pem + MIXED)
    assert repo.data() == PAIR
    assert "1 certificate outside the key's chain" in repo.warnings("build")


@pytest.mark.parametrize("wrong", [OTHER_MIDDLE, issue("middle", ROOT, authority=True)])
def test_the_wrong_intermediate_is_in_doubt(repo, wrong):
    store(repo, wrong.pem + KEY + LEAF.pem)
    errors, verbatim = repo.doubted()
    assert "an intermediate certificate that is no part of the key's chain" in errors
    assert verbatim == {"tls.crt": pem(LEAF, wrong), "tls.key": KEY}


def test_a_renewal_that_has_not_started_is_in_doubt(repo):
    early = issue("app.example", MIDDLE, LEAF.key, days=(5, 95))
    store(repo, MIXED + early.pem)
    errors, verbatim = repo.doubted()
    assert "the newest starts on" in errors
    assert verbatim["tls.crt"] == pem(early, MIDDLE, ROOT)


REFUSED = {
    "no leaf": (KEY + pem(MIDDLE, ROOT), "no certificate that matches the private key"),
    "only a key": (KEY, "no certificate that matches the private key"),
    "no key": (CHAIN, "no private key"),
    "two keys": (MIXED + STRANGER.key_pem(), "several private keys"),
    "two purposes": (MIXED + issue("b.example", MIDDLE, LEAF.key).pem, "lacks a name of another"),
    "empty": (b"\n", "is empty"),
    "text": (CANARY.encode(), "neither PEM nor PKCS#12"),
    "half a PKCS#12": (OPEN_PFX[:600], "neither PEM nor PKCS#12"),
    "no end": (MIXED[:-100], "damaged or cut off"),
    "no start": (MIXED[100:], "without its BEGIN line"),
    "a lost line": (KEY + LEAF.pem[:93] + LEAF.pem[158:], "content cannot be read"),
    "an SSH key": (CHAIN + block(b"OPENSSH PRIVATE KEY"), "type that TLS servers do not read"),
    "locked PKCS#12": (LOCKED_PFX, 'give it one with "passwordKey"'),
    "a locked key": (LEAF.key_pem(lock=LOCK) + CHAIN, 'give it one with "passwordKey"'),
    "a rare cipher": (LEAF.key_pem(OLD_FORM, LOCK).replace(b"-256-", b"-192-"), "unsupported"),
    "many": (MIXED + ROOT.pem * 97, "limit of 100 certificates and keys"),
    "large": (MIXED + b"\n" * 2**20, "limit of 1 MiB"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_one_located_error_that_shows_no_part(repo, name):
    bundle, message = REFUSED[name]
    store(repo, bundle)
    errors = repo.one_error()
    assert errors.startswith("app.yaml:")
    assert message in errors
    assert '"PART0"' in errors
    assert not any(line.decode() in errors for line in MIXED.splitlines() if len(line) > 20)


@pytest.mark.parametrize("bundle", [LOCKED_PFX, LEAF.key_pem(OLD_FORM, LOCK)], ids=["pfx", "PEM"])
def test_a_wrong_password(repo, bundle):
    store(repo, bundle, password=CANARY)
    assert '"PART0" cannot be opened with the password' in repo.one_error()


def test_check_reads_no_value_but_knows_the_keys(repo):
    store(repo, b"no bundle")
    assert repo.warnings("check", "--strict") == ""
    repo.manifest("app", secrets=[{"items": items("BUNDLE")}], tls={"from": "BUNDEL"})
    assert 'did you mean "BUNDLE"?' in repo.errors()
    repo.manifest("app", secrets=[{"items": items("tls.crt")}], tls={"from": "tls.crt"})
    assert '"tls.crt" is already set' in repo.errors()


def test_a_bundle_that_is_an_output(repo):
    repo.provider("stack", "pulumi")
    secrets = [{"items": {"BUNDLE": {"mapTo": "BUNDLE", "emit": False}}}]
    repo.manifest("app", provider="stack", secrets=secrets, tls={"from": "BUNDLE"})

    def chain(bundle, preview):
        def program():
            inputs = {"stack": {"BUNDLE": pulumi.Output.from_input(bundle)}}
            return {"chain": TazunaSecrets("app", inputs=inputs).values["app"]["tls.crt"]}

        return run(program, preview=preview)[0]["chain"]

    assert chain(MIXED.decode(), preview=False) == (CHAIN.decode(), "secret")
    assert chain(pulumi.UNKNOWN, preview=True)[0] == "unknown"


def test_the_type_and_what_else_the_secret_gets(repo):
    repo.write("secrets.env", f"BUNDLE={base64.b64encode(OPEN_PFX).decode()}\n")
    optional = {name: {"mapTo": name, "optional": True} for name in ("ISSUERS", "PASSWORD")}
    spec = {
        "secrets": [{"items": items("BUNDLE") | optional}],
        "outputs": [output("app"), output("plain", type="Opaque")],
    }
    repo.manifest("app", **spec, tls={"from": ["BUNDLE", "ISSUERS"], "passwordKey": "PASSWORD"})
    assert [(each["type"], list(each["data"])) for each in repo.secrets().values()] == [
        (kind, ["BUNDLE", "tls.crt", "tls.key"]) for kind in ("kubernetes.io/tls", "Opaque")
    ]
    repo.manifest("app", **spec, tls={"from": "ISSUERS"})
    assert 'tls needs "ISSUERS", which the source lacks' in repo.one_error()


def test_list_names_every_field_that_goes_in(repo):
    secrets = [{"items": {name: {"mapTo": name, "emit": False} for name in ("A", "B", "C")}}]
    tls = {"from": "BUNDLE", "passwordKey": "B"}
    repo.manifest("app", secrets=secrets, templates={"BUNDLE": "{{ .A }}"}, tls=tls)
    rows = json.loads(repo.run("list", "--format=json").out)
    assert [(row["key"], row["field"]) for row in rows] == [
        ("BUNDLE", "A"),
        *((key, field) for key in PAIR for field in "AB"),
    ]
