"""The envfile provider and its dialects."""

import codecs
import os
import threading

import pytest

from tests.support import CANARY, items

PEM = f"-----BEGIN KEY-----\n{CANARY}\n{CANARY}AAA==\n-----END KEY-----"


def prepare(repo, text, dialect=None, key="A"):
    repo.provider("env", "envfile", path="secrets.env", dialect=dialect)
    repo.write("secrets.env", text if isinstance(text, bytes) else text.encode())
    repo.manifest("app", secrets=[{"items": {key: {"mapTo": "A"}}}])


class Refused(str):
    pass


AMBIGUOUS = Refused('secrets.env:1: error: the value of "A" is ambiguous')
UNPARSABLE = Refused("secrets.env:1: error: this line cannot be parsed")
NO_PAIR = Refused("error: this line is not KEY=VALUE")
TABLE = [
    # text, no dialect, dotenv, tazuna
    ("A=abc #def", AMBIGUOUS, "abc", "abc #def"),
    ("A= #def", AMBIGUOUS, "", "#def"),
    ('A="x" # c', "x", "x", '"x" # c'),
    (r'A="C:\temp"', AMBIGUOUS, "C:\temp", r"C:\temp"),
    (r'A="C:\temp" # c', AMBIGUOUS, "C:\temp", r'"C:\temp" # c'),
    (r"A='a\\b'", AMBIGUOUS, r"a\b", r"a\\b"),
    ('A="a"b"', UNPARSABLE, UNPARSABLE, 'a"b'),
    ("A='back\\'\nB='x'", UNPARSABLE, UNPARSABLE, "back\\"),
    ("A='back\\'\nB=x'", AMBIGUOUS, "back'\nB=x", "back\\"),
    ("export A=1", "1", "1", Refused('"A" is not in secrets.env')),
    ('A="one\ntwo"', "one\ntwo", "one\ntwo", NO_PAIR),
    ('A="one\nB=two"', "one\nB=two", "one\nB=two", '"one'),
    ("A", NO_PAIR, NO_PAIR, NO_PAIR),
    ("A=1\n=2", NO_PAIR, NO_PAIR, NO_PAIR),
]


@pytest.mark.parametrize(
    ("text", "dialect", "expected"),
    [
        (text, dialect, expected)
        for text, *readings in TABLE
        for dialect, expected in zip([None, "dotenv", "tazuna"], readings, strict=True)
    ],
)
def test_lines_that_the_dialects_read_differently(repo, text, dialect, expected):
    prepare(repo, text, dialect)
    if isinstance(expected, Refused):
        assert expected in repo.errors("build")
    elif "\nB=" in expected:
        assert repo.doubted()[1] == {"A": expected.encode()}
    else:
        assert repo.data() == {"A": expected.encode()}


@pytest.mark.parametrize("dialect", [None, "dotenv", "tazuna"])
@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("\n# comment\n  A  =  a b  \n", "a b"),
        ("B=1\nA=${B}$B$(id)", "${B}$B$(id)"),
        ('A="$B"', "$B"),
        ("A=a#b=c==", "a#b=c=="),
        ("A=#first", "#first"),
        ('A=it\'s "so"', 'it\'s "so"'),
        ("A=' a #b '", " a #b "),
        (r"A=C:\temp\\x", r"C:\temp\\x"),
        (r"A='a\nb'", r"a\nb"),
        (r'A="a\db"', r"a\db"),
        ("A=合言葉", "合言葉"),
        ("A=", ""),
        ("A=2\nA=2", "2"),
    ],
)
def test_lines_that_every_reading_agrees_on(repo, text, value, dialect):
    prepare(repo, text, dialect)
    assert repo.data() == {"A": value.encode()}


def test_in_the_tazuna_dialect_export_is_part_of_the_key(repo):
    prepare(repo, "export A=1", "tazuna", key="export A")
    assert repo.data() == {"A": b"1"}


def test_an_ambiguous_value_gives_both_fixes_and_matters_only_when_requested(repo):
    text = f"A=fine\n\n\nB={CANARY} #x\n"
    prepare(repo, text)
    assert repo.data() == {"A": b"fine"}
    prepare(repo, text, key="B")
    errors = repo.errors("build")
    assert errors.startswith("secrets.env:4: error:")
    assert "put the value in single quotes" in errors
    assert '"dialect: dotenv" or "dialect: tazuna"' in errors


def test_a_requested_key_that_is_set_twice_is_in_doubt(repo):
    prepare(repo, "A=1\nB=1\nB=2\nA=2\n")
    errors, data = repo.doubted()
    assert 'error: "A" is set twice in secrets.env (lines 1 and 4)' in errors
    assert '"B"' not in errors
    assert data == {"A": b"2"}


CLEAN = f'export A="{PEM}\n鍵"\n'


@pytest.mark.parametrize(
    "saved",
    [
        codecs.BOM_UTF8 + CLEAN.encode(),
        CLEAN.replace("\n", "\r\n").encode(),
        codecs.BOM_UTF16_LE + CLEAN.replace("\n", "\r\n").encode("utf-16-le"),
        CLEAN.rstrip().encode(),
    ],
    ids=["bom", "crlf", "powershell", "no final newline"],
)
def test_an_ordinary_file_reads_like_a_clean_one(repo, saved):
    prepare(repo, saved)
    assert repo.data() == {"A": f"{PEM}\n鍵".encode()}


@pytest.mark.parametrize(
    ("text", "dialect", "message"),
    [
        (f"B=1\nA={PEM}\n", None, "secrets.env:2: error: an unquoted PEM block starts here"),
        (f'A="{PEM}\n', None, "secrets.env:1: error: an unquoted PEM block starts here, or its"),
        (f'A="{PEM}"\n', "tazuna", "secrets.env:1: error: this PEM block has several lines"),
        (
            f"A={CANARY * 4}\n{CANARY}==\n",
            None,
            '1: error: the value of "A" seems to go on in line 2',
        ),
        (
            f"B=1\nA={CANARY}鍵".encode("shift_jis"),
            None,
            "secrets.env:2: error: this line is not valid",
        ),
        (f"A={CANARY}".encode("utf-16-le"), None, "secrets.env:1: error: this line has NUL bytes"),
        (
            f"A=x{' ' * 257}{CANARY}",
            None,
            "secrets.env:1: error: an unquoted value has more than 256",
        ),
        (
            b"#" * (16 * 1024 * 1024 + 1),
            None,
            "secrets.env: error: the file is larger than the limit",
        ),
    ],
    ids=lambda each: str(each)[:20],
)
def test_a_doubtful_file_gets_its_cause_and_line_but_is_not_quoted(repo, text, dialect, message):
    prepare(repo, text, dialect)
    assert message in repo.errors("build")


def test_every_bad_line_is_reported(repo):
    prepare(repo, f"{CANARY}\nA=1\n\n{CANARY} x=1\n")
    lines = [line.split(":")[1] for line in repo.errors("build").splitlines() if line[0] != " "]
    assert lines == ["1", "4"]


def test_uri_and_prefer_label_are_ignored(repo):
    repo.values(A="1")
    repo.manifest("app", secrets=[{"uri": "env://x", "preferLabel": True, "items": items("A")}])
    assert repo.data() == {"A": b"1"}


def test_a_symlink_is_followed(repo):
    repo.values(A="1")
    os.rename("secrets.env", "real.env")
    os.symlink("real.env", "secrets.env")
    assert repo.data() == {"A": b"1"}


def test_a_named_pipe_is_read_once_for_all_providers(repo):
    os.mkfifo("secrets.env")
    repo.provider("again", "envfile", path="./secrets.env", dialect="tazuna")
    repo.manifest(
        "app", secrets=[{"items": items("A")}, {"provider": "again", "items": items("B")}]
    )
    threading.Thread(target=repo.write, args=("secrets.env", "A=1\nB=2\n"), daemon=True).start()
    assert repo.data() == {"A": b"1", "B": b"2"}


def test_a_named_pipe_has_a_time_limit(repo, monkeypatch):
    monkeypatch.setenv("TAZUNA_PULUMI_TIMEOUT", "0.1")
    os.mkfifo("secrets.env")
    repo.manifest("app", secrets=[{"items": items("A")}])
    assert repo.warnings() == ""
    assert "secrets.env is a named pipe, and was not written within 0.1 s" in repo.errors("build")
