"""Dotenv files that parse, but may not hold what their author meant."""

import base64
import hashlib

import pytest

from tests.support import CANARY, items

MARK = "\ufeff"
DIALECTS = [None, "dotenv", "tazuna"]


@pytest.fixture
def read(repo):
    """The data and the problems of an entry; by default, of one that takes the key A.

    If the problems are doubts, the data is what `verbatim` gives.
    """

    def prepare(text, dialect=None, **entry):
        repo.provider("env", "envfile", path="secrets.env", dialect=dialect)
        repo.write("secrets.env", text.encode())
        repo.manifest("app", secrets=[entry or {"items": items("A")}])
        result = repo.run("build", "--show-secrets")
        if "verbatim" in result.err and "dialect" not in result.err:
            return repo.doubted()[::-1]
        assert result.code == 1 or result.err == ""
        return repo.data() if result.code == 0 else None, result.err

    return prepare


def optional(*keys):
    return {key: {"mapTo": key, "optional": True} for key in keys}


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize(
    ("value", "what", "way_out"),
    [
        (f"ENC[AES256_GCM,data:{CANARY},type:str]", "still encrypted by sops", 'type "sops"'),
        (f"encrypted:{CANARY}", "still encrypted by dotenvx", "dotenvx decrypt"),
        (f"op://v/i/{CANARY}", "a 1Password reference", 'type "onepassword"'),
        (f"vault://secret/{CANARY}", "a Vault reference", 'type "vault"'),
    ],
)
def test_ciphertext_and_references_are_in_doubt(read, dialect, value, what, way_out):
    data, problems = read(f'UNUSED={value}\nA="{value}"\n', dialect)
    assert data == {"A": value.encode()}
    assert problems.count("error:") == 1
    assert all(part in problems for part in (what, way_out, '"A" in secrets.env'))


def test_a_locked_git_crypt_file_is_named(read):
    _, errors = read(f"\0GITCRYPT\0{CANARY}")
    assert "error: secrets.env is still encrypted by git-crypt\n  run `git-crypt unlock`" in errors


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("width", [60, 62, 64, 76])
def test_wrapped_base64_is_never_cut_silently_nor_its_end_shown(read, width, dialect):
    for size in range(width * 3 // 4 + 2, width * 3 // 4 + 24):
        text = base64.b64encode(hashlib.shake_128(bytes([size])).digest(size)).decode()
        start, end = text[:width], text[width:]
        if end.endswith("=") and end.strip("="):
            data, problems = read(f"A={start}\n{end}\n", dialect, all=True)
            assert '"A" seems to go on in line 2' in problems
            assert data in (None, {"A": start.encode()})
            assert f'"{end.rstrip("=")}"' not in problems


def test_short_wrapped_base64_is_in_doubt(read):
    assert "seems to go on in line 2 of secrets.env" in read("A=c2VjcmV0IHBhc3N3\nb3JkMTI=\n")[1]


@pytest.mark.parametrize("line", ["PWD=", "DB_PASSWORD=", "password=", "\nb3JkMTI="])
@pytest.mark.parametrize("value", ["0123456789abcdef" * 4, CANARY * 4])
def test_an_empty_key_after_a_token_is_no_wrapped_base64(read, value, line):
    assert read(f"A={value}\n{line}\n", all=True) == ({"A": value.encode()}, "")


def test_a_key_that_looks_like_base64_can_still_be_named_or_overridden(read):
    for before in ("", "dbPass=old\n"):
        assert read(f"{before}A={CANARY}\ndbPass=\n", items=items("dbPass"))[0] == {"dbPass": b""}


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("second", ["A=2", "# note\nA=2", "\nA=2", "  A = '2'", "\n\n# A=3\nA=2"])
def test_a_second_file_overrides_despite_its_byte_order_mark(read, dialect, second):
    data, problems = read(f"{MARK}A=1\n{MARK}{second}\n", dialect, all=True)
    assert data == {"A": b"2"}
    assert f"(lines 1 and {2 + second.count(chr(10))})" in problems


def test_the_second_file_may_start_with_export(read):
    assert read(f"A=1\n{MARK}export A=2\n")[0] == {"A": b"2"}


@pytest.mark.parametrize(
    ("end", "dialect"),
    [*((end, d) for end in ("B=1", "# note") for d in DIALECTS), ("B='1'", None), ("B=", None)],
)
def test_files_that_are_joined_within_a_line_get_an_error_that_names_the_mark(read, end, dialect):
    _, errors = read(f"A=1\n{end}{MARK}A={CANARY}\n", dialect)
    assert "secrets.env:2: error: this line has a byte order mark" in errors


def test_a_mark_inside_a_value_stays(read):
    assert read(f"A='1{MARK}B=2'") == ({"A": f"1{MARK}B=2".encode()}, "")
    data, problems = read(f"A=1{MARK}#note")
    assert data == {"A": f"1{MARK}#note".encode()}
    assert '"A" holds a byte order mark (secrets.env:1)' in problems


@pytest.mark.parametrize("quote", "'\"")
@pytest.mark.parametrize("rest", ["B=2", "export B=2\nC=3", "# note\n\nB=", "B=2\n# it is"])
def test_a_quote_that_a_later_line_closes_is_in_doubt(read, quote, rest):
    text = f"A={quote}{CANARY}\n{rest}{quote}\n"
    data, problems = read(text)
    assert data == {"A": f"{CANARY}\n{rest}".encode()}
    assert '"A" holds what looks like other assignments (secrets.env:1)' in problems
    data, problems = read(text, items=optional("B"))
    assert data == {}
    assert '"B" seems to be set inside the quotes of the value at secrets.env:1' in problems


@pytest.mark.parametrize("end", ["Zm8=", "AQ==", "AAA=", "ABAUG="])
def test_a_quoted_pem_holds_no_assignments(read, end):
    pem = f"-----BEGIN KEY-----\n{'Ab1+' * 16}\n{end}\n-----END KEY-----"
    assert read(f'A="{pem}"') == ({"A": pem.encode()}, "")


@pytest.mark.parametrize("text", ["", "# nothing yet\n"])
@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"all": True, "items": optional("A")}, '"all" finds no field with a value in secrets.env'),
        ({"all": True}, '"all" finds no field with a value in secrets.env'),
        ({"items": optional("A")}, "secrets.env has no keys"),
    ],
)
def test_an_empty_file_is_in_doubt(read, text, entry, message):
    data, problems = read(text, **entry)
    assert data == {}
    assert problems.count("error:") == 1
    assert message in problems


@pytest.mark.parametrize("text", ["A=", 'A=""'])
def test_an_empty_value_passes(read, text):
    assert read(f"{text}\nB=\n") == ({"A": b""}, "")


@pytest.mark.parametrize("dialect", DIALECTS)
def test_line_ends_of_cr_alone_in_a_value_are_in_doubt(read, dialect):
    data, problems = read('A="one\rtwo"\r', dialect)
    assert data == {"A": b"one\rtwo"}
    assert '"A" holds a carriage return without a line feed (secrets.env:1)' in problems


def test_an_equals_sign_as_a_value_stays(read):
    assert read("PORT=5432\nSEP==\n", all=True) == ({"PORT": b"5432", "SEP": b"="}, "")


@pytest.mark.parametrize("dialect", DIALECTS)
def test_wrapped_base64_in_one_letter_case_is_noticed(read, dialect):
    data, problems = read(f"A={'A' * 64}\nAA==\n", dialect, all=True)
    assert data == ({"A": b"A" * 64} if dialect else None)
    assert '"A" seems to go on in line 2' in problems


@pytest.mark.parametrize(
    "text",
    ["[db]\nuser=app\nport=5432", "user=app\nport=5432\n", "AP/+\nAA==", '{\n  "a": "b=c"\n}'],
)
def test_a_config_file_in_quotes_passes(read, text):
    assert read(f"A='{text}'\n") == ({"A": text.encode()}, "")


def test_all_does_not_lose_a_key_to_the_quotes_of_one_that_it_does_not_take(read):
    _, problems = read(f'OTHER="x\nAPP_{CANARY}=1"\nAPP_B=2\n', all={"match": "^APP_"})
    assert 'secrets.env seems to set a key inside the quotes of "OTHER"' in problems
