"""A value in doubt stops the run whichever source it comes from, and ordinary values pass."""

import base64
import json
import random
import string
import subprocess
import sysconfig
from pathlib import Path

import pytest

from tazuna_pulumi.contract.json_values import broken_json
from tazuna_pulumi.resolve.doubts import doubt_about
from tests.support import CANARY, ROOT, items

BODY = base64.b64encode(bytes(48)).decode()
DOUBTFUL = {
    f"ENC[AES256_GCM,data:{CANARY},type:str]": "still encrypted by sops",
    f"encrypted:{BODY}": "still encrypted by dotenvx",
    f"$ANSIBLE_VAULT;1.1;AES256\n{CANARY}": "is still encrypted",
    f"op://prod/db/{CANARY}": "a 1Password reference",
    f"vault://kv/{CANARY}": "a Vault reference",
    f"{{{{resolve:secretsmanager:{CANARY}}}}}": "a reference to a secret",
    f"vault:secret/data/db#{CANARY}": "a reference to a secret",
    "version https://git-lfs.github.com/spec/v1\noid sha256:0": "a reference to a secret",
    rf"-----BEGIN PRIVATE KEY-----\n{BODY}\n": "in place of its line breaks",
    "$(db.password)": "a macro that was not replaced",
    "${{ secrets.DB_PASSWORD }}": "a macro that was not replaced",
    f"-----BEGIN PRIVATE KEY----- {BODY} -----END PRIVATE KEY-----": "lost its line breaks",
    f"{CANARY}\r": "a carriage return without a line feed",
}


@pytest.fixture(params=["env", "file", "envfile", "onepassword", "vault", "sops"])
def store(request, repo, monkeypatch):
    """Stores a text as the field A of a source, and gives the entry that reads it."""
    kind = request.param
    server = {"onepassword": "op", "vault": "vault", "sops": "sops"}.get(kind)
    server = server and request.getfixturevalue(server)

    def put(text):
        block, uri = {}, ""
        if kind == "env":
            monkeypatch.setenv("A", text)
        elif kind == "file":
            repo.write("values/A", text.encode())
            block = {"path": "values"}
        elif kind == "envfile":
            quoted = json.dumps(text)
            repo.write("secrets.env", f"A={quoted}\n".encode())
            block = {"path": "secrets.env", "dialect": "dotenv"}
        elif kind == "onepassword":
            server.item("db", {"A": text})
            uri = "op://h/prod/db"
        elif kind == "vault":
            server.secrets.kv.v2.create_or_update_secret(repo.folder.name, {"A": text})
            uri = f"vault://secret/{repo.folder.name}"
        else:
            server(repo.write("values.json", json.dumps({"A": text}).encode()))
            block = {"path": "values.json"}
        repo.provider("source", kind, **block)
        repo.manifest("app", provider="source", secrets=[{"uri": uri, "items": items("A")}])

    return put


def test_each_doubt_stops_the_run_for_every_source(repo, store):
    for text, doubt in DOUBTFUL.items():
        store(text)
        errors, data = repo.doubted()
        assert errors.startswith("app.yaml:")
        assert doubt in errors
        assert data == {"A": text.encode()}


def item(key, **settings):
    return {key: {"mapTo": key, **settings}}


@pytest.mark.parametrize(
    ("entry", "doubted"),
    [
        ({"items": item("A", verbatim=True) | item("B")}, ["B"]),
        ({"items": item("A", emit=False)}, ["A"]),
        ({"items": item("A", optional=True)}, ["A"]),
        ({"items": item("A"), "all": {"verbatim": True}}, ["A"]),
        ({"items": item("A", verbatim=True), "all": True}, ["B"]),
        ({"all": {"match": "^C$"}}, []),
        ({"all": {"verbatim": True}}, []),
        ({"all": True, "items": item("A"), "verbatim": True}, []),
        ({"whole": {"mapTo": "json", "verbatim": True}}, []),
    ],
)
def test_verbatim_covers_only_what_it_stands_on(repo, entry, doubted):
    repo.write("secrets.env", "A=op://a/b/c\nB=op://a/b/d\nC=plain\n")
    repo.manifest("app", secrets=[entry])
    result = repo.run("build")
    assert result.code == bool(doubted)
    assert [key for key in "ABC" if f'"{key}"' in result.err] == doubted
    assert result.err.count("a 1Password reference") == len(doubted)


def test_what_all_takes_is_in_doubt_only_if_it_reaches_a_secret(repo):
    repo.write("secrets.env", "A=op://a/b/c\nB=plain\n")
    repo.manifest("app", secrets=[{"all": True}], static={"A": "replaced"})
    assert repo.data() == {"A": b"replaced", "B": b"plain"}
    hidden = [{"all": {"emit": False}}]
    repo.manifest("app", secrets=hidden, templates={"T": "{{ .B }}"})
    assert repo.data() == {"T": b"plain"}
    for template in "{{ .A | b64enc }}", "{{ toJson . }}":
        repo.manifest("app", secrets=hidden, templates={"A": template})
        assert "a 1Password reference" in repo.errors("build")
    login = {"server": "registry.example", "usernameKey": "B", "passwordKey": "A"}
    repo.manifest("app", secrets=hidden, dockerRegistry=login)
    assert "a 1Password reference" in repo.errors("build")


def test_whole_does_not_hide_a_doubt_about_one_of_its_members(repo):
    repo.write("secrets.env", "A=op://a/b/c\n")
    repo.manifest("app", secrets=[{"whole": {"mapTo": "json"}}])
    errors, data = repo.doubted()
    assert "a 1Password reference" in errors
    assert data == {"json": b"A=op://a/b/c\n"}


def test_a_decoded_value_is_examined_too(repo):
    repo.write("secrets.env", f"A={base64.b64encode(b'op://a/b/c').decode()}\n")
    repo.manifest("app", secrets=[{"items": item("A", decode="base64")}])
    assert repo.doubted()[1] == {"A": b"op://a/b/c"}


def test_random_passwords_and_keys_raise_no_doubt():
    draw = random.Random(1)
    alphabets = [
        string.ascii_letters + string.digits,
        string.ascii_letters + string.digits + string.punctuation,
        string.ascii_letters + string.digits + "!@#$%^&*()-_=+[]{}:;",
    ]
    passwords = [
        "".join(draw.choices(alphabets[number % 3], k=draw.randint(12, 64))).encode()
        for number in range(100_000)
    ]
    keys = [draw.randbytes(draw.choice([32, 64, 256])) for _ in range(20_000)]
    doubted = (v for v in passwords + keys if doubt_about(v) or broken_json(v, surely=True))
    assert list(doubted) == []


def test_ordinary_files_raise_no_doubt(tmp_path):
    subprocess.run(["age-keygen", "-o", tmp_path / "age.txt"], check=True, capture_output=True)
    libraries = Path(sysconfig.get_path("purelib"))
    paths = [
        tmp_path / "age.txt",
        *libraries.glob("certifi/*.pem"),
        *libraries.glob("*.dist-info/entry_points.txt"),
        *(ROOT / name for name in ("pyproject.toml", "Makefile", "Pulumi.yaml")),
    ]
    assert len(paths) > 10
    for path in paths:
        for content in (path.read_bytes(), path.read_bytes().replace(b"\n", b"\r\n")):
            assert doubt_about(content) is None, path
