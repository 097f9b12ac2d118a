"""Against the real sops, with an age key."""

import pytest

from tests.support import CANARY, items


@pytest.fixture
def encrypted(repo, sops):
    def make(name, content, **entry):
        path = repo.write(name, content)
        sops(path)
        repo.provider("source", "sops", path=name)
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


def test_a_dotenv_file_keeps_its_quotes_with_a_warning(repo, encrypted):
    encrypted("values.env", 'A="1"\nB=2\n')
    assert repo.data() == {"A": b'"1"', "B": b"2"}
    assert '"A" keeps its quotes' in repo.warnings("build")


def test_any_other_file_is_the_one_key_data_and_its_name_stays_text(repo, encrypted):
    encrypted("--key $(store).p12", bytes(range(256)))
    assert repo.data() == {"data": bytes(range(256))}


def test_binary_inside_yaml_is_refused(repo, encrypted):
    encrypted("values.yaml", "A: !!binary /wA=\n")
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
