"""Against the real sops, with an age key."""

import pytest

from tests.support import CANARY, items


@pytest.fixture
def encrypted(repo, sops):
    def make(name, content, *, renamed=None, format=None, **entry):
        path = repo.write(name, content)
        sops(path)
        path = path.rename(repo.folder / (renamed or name))
        repo.provider("source", "sops", path=path.name, format=format)
        repo.manifest("app", provider="source", secrets=[entry or {"all": True}])
        return path

    return make


def test_keys_are_dotted_paths(repo, encrypted):
    text = "db:\n  port: 5432\n  hosts: [a, b]\n  tls: true\nempty: ''\nnothing: null\n"
    encrypted("values.yaml", text, all=True, items=items(**{"db.hosts": "HOSTS"}))
    assert repo.data() == {
        "db.port": b"5432",
        "db.hosts.0": b"a",
        "db.hosts.1": b"b",
        "db.tls": b"true",
        "HOSTS": b'["a","b"]',
    }


def test_a_path_with_two_readings_is_refused(repo, encrypted):
    encrypted("values.yaml", f"a.b: {CANARY}\na:\n  b: {CANARY}2\n")
    assert '"a.b" in values.yaml is ambiguous' in repo.errors("build")


def test_a_dotenv_file_keeps_its_quotes_which_is_in_doubt(repo, encrypted):
    encrypted("values.env", 'A="1"\nB=2\n')
    errors, data = repo.doubted()
    assert data == {"A": b'"1"', "B": b"2"}
    assert '"A" keeps its quotes' in errors


def test_any_other_file_is_the_one_key_data_and_its_name_stays_text(repo, encrypted):
    encrypted("--key $(store).p12", bytes(range(256)))
    assert repo.data() == {"data": bytes(range(256))}


@pytest.mark.parametrize("more", ["", "---\nB: 1\n"])
@pytest.mark.parametrize("key", ["A", "A.b"])
def test_binary_inside_yaml_is_refused(repo, encrypted, key, more):
    encrypted("values.yaml", f"A: {{b: !!binary /wA=}}\n{more}", items=items(key))
    assert "is binary, which sops cannot print" in repo.errors("build")


def test_a_tampered_file_and_a_missing_key_are_told_apart(repo, encrypted, monkeypatch):
    path = encrypted("values.yaml", f"A: {CANARY}\nB: {CANARY}\n")
    path.write_text(path.read_text().partition("\n")[2])
    assert "values.yaml was changed outside sops" in repo.errors("build")
    monkeypatch.delenv("SOPS_AGE_KEY_FILE")
    assert "sops has no key that decrypts values.yaml" in repo.errors("build")


def test_a_missing_sops_says_how_to_install_it(repo, encrypted, monkeypatch):
    encrypted("values.yaml", "A: b\n")
    monkeypatch.setenv("PATH", "")
    assert 'the command "sops" is not on PATH' in repo.errors("build")


def test_every_document_is_read(repo, encrypted, sops_calls):
    encrypted("values.yaml", "a: 1\nkind: x\ndb: {u: u}\n---\nb: 2\nkind: x\ndb: {p: p}\n---\n")
    assert repo.data() == {"a": b"1", "b": b"2", "kind": b"x", "db.u": b"u", "db.p": b"p"}
    assert sops_calls() == 1


def test_a_key_that_two_documents_set_is_refused_where_it_is_used(repo, encrypted):
    text = f"a: {CANARY}\nb: 1\n---\na: {CANARY}2\n"
    encrypted("values.yaml", text)
    assert '"a" in values.yaml is set differently in the documents 1 and 2' in repo.errors("build")
    encrypted("values.yaml", text, items=items("b"))
    assert repo.data() == {"b": b"1"}


SCALARS = r"""
numbers: [0, -5, 0123, 1.10, 1.0, 1e3, 1234567.5, 1e20, 1e21, 0.00001, 1e-6, 1.5e-7, 1e-10]
words: [true, null, "true", "null", "", ~, yes, NO, "1.10", "0123", "1e3", "12:30", 1e, 1.2.3]
times: [2020-01-01, 2020-01-01T01:02:03Z, "2020-01-01"]
texts: ["a\nb", "a\n\n", " a\r\n\tb ", "\u00e9\U0001F511<&>", "\ufffd", '\ufffd', "\x85\u2028\e"]
"""


def test_a_second_document_changes_no_value_of_the_first(repo, encrypted):
    keys = items("numbers", "words", "times", "texts")
    encrypted("values.yaml", SCALARS, all=True, items=keys)
    alone = repo.data()
    assert (alone["texts.4"], alone["texts.5"]) == ("\ufffd".encode(), rb"\ufffd")
    encrypted("values.yaml", f"{SCALARS}---\nmore: x\n", all=True, items=keys)
    assert repo.data() == alone | {"more": b"x"}


@pytest.mark.parametrize("more", ["", "---\n"])
def test_merges_are_applied(repo, encrypted, more):
    text = """
    base: &b {user: u, port: 1}
    prod: &p {<<: *b, port: 2}
    late: {port: 3, <<: [*p, {user: other, extra: e}]}
    """
    encrypted("values.yaml", f"{text}{more}", all=True, items=items("prod"))
    assert repo.data() == {
        "base.user": b"u",
        "base.port": b"1",
        "prod": b'{"port":2,"user":"u"}',
        "prod.user": b"u",
        "prod.port": b"2",
        "late.user": b"u",
        "late.port": b"3",
        "late.extra": b"e",
    }


def test_json_has_no_merges(repo, encrypted):
    encrypted("values.json", '{"a": {"<<": {"b": 1}}}', items=items("a"))
    assert repo.data() == {"a": b'{"<<":{"b":1}}'}


def test_what_sops_makes_of_a_dotenv_line_is_in_doubt_for_that_key(repo, encrypted):
    encrypted("values.env", b"PW=x\\ny\nWINDOWS=1\r\nPLAIN=1\n")
    errors, data = repo.doubted()
    assert data == {"PW": b"x\ny", "WINDOWS": b"1\r", "PLAIN": b"1"}
    assert r'"PW" has a line break: sops turns each \n in values.env into a newline' in errors
    assert '"WINDOWS" ends with a carriage return' in errors
    assert "PLAIN" not in errors


@pytest.mark.parametrize(
    ("name", "content", "renamed", "kind", "key"),
    [
        ("a.yaml", "A: 1\n---\n", "secrets.yaml.enc", "yaml", "A"),
        ("a.json", '{"A": 1}', "secrets.json.enc", "json", "A"),
        ("a.env", "A=1\n", ".env.production", "dotenv", "A"),
        ("a.ini", "[s]\nA=1\n", "secrets.conf", "ini", "s.A"),
        ("a.bin", "1", "secrets.env", "binary", "data"),
    ],
)
def test_format_says_what_the_name_does_not(repo, encrypted, name, content, renamed, kind, key):
    encrypted(name, content, renamed=renamed, items=items(key))
    assert 'set "sops.format" on the provider' in repo.errors("build")
    encrypted(name, content, renamed=renamed, format=kind, items=items(key))
    assert repo.data() == {key: b"1"}


def test_a_file_that_is_read_whole_says_so(repo, encrypted):
    encrypted("secrets.yaml.enc", "A: 1\n", items=items("A"))
    assert 'encrypted this file as a whole, so it has the one key "data"' in repo.errors("build")
    encrypted("a.json", '{"data": "1", "A": "2"}', renamed="a.enc")
    assert 'a.enc is read as binary, but has more keys than "data"' in repo.errors("build")


def test_check_refuses_a_format_that_sops_would_ignore(repo, encrypted):
    encrypted("a.yaml", "A: 1\n", format="yml")
    assert '"format" must be "yaml" or "json"' in repo.errors()


@pytest.mark.parametrize(
    ("name", "text"), [("a.yaml", "# note\na: 1\n---\nb: x\n"), ("a.env", "A=1\nB='x'\n")]
)
def test_whole_is_the_decrypted_file_in_its_own_format(repo, sops, name, text):
    sops(repo.write(name, text))
    repo.provider("file", "sops", path=name)
    repo.manifest("app", provider="file", secrets=[{"whole": "it"}])
    assert repo.data() == {"it": text.encode()}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.yaml", "db:\n  a: op://a/b/c\n"),
        ("a.json", '{"a": "op://a/b/c"}'),
        ("a.env", "A=op://a/b/c\n"),
    ],
)
def test_whole_does_not_hide_a_doubt_about_one_of_its_values(repo, encrypted, name, text):
    encrypted(name, text, whole="it")
    errors, data = repo.doubted()
    assert "a 1Password reference" in errors
    assert b"op://a/b/c" in data["it"]
