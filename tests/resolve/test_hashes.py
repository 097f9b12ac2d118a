"""`bcrypt` and `htpasswd`: the same text on every run, from a salt that tells nothing."""

import base64

import bcrypt

from tazuna_pulumi import TazunaSecrets
from tests.mocks import run
from tests.support import CANARY, decoded, output

SALT = slice(29)


def declare(repo, password=CANARY, name="app", namespaces=("default",), **templates):
    outputs = [output("login", None, namespaces=list(namespaces))]
    templates = templates or {"hash": "{{ bcrypt .P }}"}
    repo.manifest(name, static={"P": password}, templates=templates, outputs=outputs)


def hashes(repo):
    return {name: decoded(secret)["hash"] for name, secret in repo.secrets().items()}


def test_the_text_never_changes(repo):
    declare(repo, "made-up", auth='{{ htpasswd "admin" .P }}')
    # Stacks hold such hashes. Go's bcrypt accepts this one.
    assert (
        repo.data()["auth"] == b"admin:$2a$10$9.GO1lQuqLe91VItBR7LBeXuA9JHjf/V9qCQxXyaLGoXsTaM7frfe"
    )


def test_the_salt_comes_from_the_secret_and_the_key_and_not_from_the_password(repo):
    declare(repo, hash="{{ bcrypt .P }}", other="{{ bcrypt .P }} {{ bcrypt .P }}")
    first, (second, third) = repo.data()["hash"], repo.data()["other"].split()
    assert all(bcrypt.checkpw(CANARY.encode(), each) for each in (first, second, third))
    assert len({each[SALT] for each in (first, second, third)}) == 3

    repo.remove("app")
    declare(repo, "another", name="renamed")
    assert repo.data()["hash"][SALT] == first[SALT]
    assert repo.data()["hash"] != first


def test_another_namespace_gets_its_own_salt_and_changes_no_other(repo):
    declare(repo)
    before = hashes(repo)
    declare(repo, namespaces=["a", "default"])
    after = hashes(repo)
    assert after["default/login"] == before["default/login"] != after["a/login"]

    def program():
        app = TazunaSecrets("app")
        return {"value": app.values["app"]["hash"]}

    found, inputs = run(program)
    assert found["value"] == (after["a/login"].decode(), "secret")
    for secret, text in after.items():
        data = inputs["kubernetes:core/v1:Secret", f"app/{secret}"]["data"]["value"]
        assert base64.b64decode(data["hash"]) == text


def test_hashes_in_a_loop_have_the_salts_of_hashes_in_a_row(repo):
    declare(repo, hash='{{ htpasswd "a" .P }}{{ htpasswd "b" .P }}')
    in_a_row = hashes(repo)
    loop = '{{ range $user, $_ := dict "b" 1 "a" 2 }}{{ htpasswd $user $.P }}{{ end }}'
    declare(repo, hash=loop)
    assert hashes(repo) == in_a_row


def test_the_limit_counts_bytes(repo):
    declare(repo, "é" * 36)
    assert bcrypt.checkpw(("é" * 36).encode(), repo.data()["hash"])
    declare(repo, "é" * 36 + "x")
    assert "the password is longer than bcrypt's 72 bytes" in repo.errors()
