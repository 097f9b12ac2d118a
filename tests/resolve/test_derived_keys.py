"""Picking and deriving keys: all, decode, optional, emit, templates, dockerRegistry."""

import json

import pytest

from tests.support import CANARY, decoded, items, output


def hidden(*keys):
    return [{"items": {key: {"mapTo": key, "emit": False} for key in keys}}]


def test_an_entry_can_have_its_own_provider(repo, op):
    op.item("db", {"password": "from op"})
    repo.write("secrets.env", "A=from env\n")
    own = {"provider": "default-op", "uri": "op://h/prod/db", "items": items("password")}
    repo.manifest("app", secrets=[{"items": items("A")}, own])
    assert repo.data() == {"A": b"from env", "password": b"from op"}


def test_all_takes_every_non_empty_field_and_items_may_rename(repo):
    repo.write("secrets.env", "A=1\nB=2\nC=3\nEMPTY=\nHIDDEN=4\nCODED=aGk=\n")
    named = {"B": {"mapTo": "C"}, "HIDDEN": {"emit": False}, "CODED": {"decode": "base64"}}
    repo.manifest("app", secrets=[{"all": True, "items": named}])
    assert repo.data() == {"A": b"1", "C": b"2", "CODED": b"hi"}


def test_decode_gives_binary_values(repo):
    entry = {"items": {"A": {"mapTo": "A", "decode": "base64"}}}
    repo.manifest("app", secrets=[entry])
    repo.write("secrets.env", "A='AP/+\nAA=='\n")
    assert repo.data() == {"A": b"\x00\xff\xfe\x00"}
    repo.write("secrets.env", f"A={CANARY}!\n")
    assert '"A" in secrets.env is not valid base64' in repo.errors("build")


def test_optional_forgives_only_an_absent_key(repo):
    optional = {key: {"mapTo": key, "optional": True} for key in "AB"}
    repo.manifest("app", secrets=[{"items": optional}])
    assert "cannot read secrets.env" in repo.errors("build")
    repo.write("secrets.env", "A=1\n")
    assert repo.data() == {"A": b"1"}
    repo.write("secrets.env", "A=1\nB=doubtful #1\n")
    assert "is ambiguous" in repo.errors("build")


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("db://u:{{ .PASSWORD | urlencode }}@h", b"db://u:p%40%2F%3A%2B%25%20%22%C3%A9@h"),
        ("{{ json .PASSWORD }}", '"p@/:+% \\"é"'.encode()),
        ('{{ index . "tls.crt" | b64enc }}', b"Y2VydA=="),
        ("{{ .TRICK }}", b"{{ .PASSWORD }}"),
        ("{{ .BINARY }}|{{ .BINARY | b64enc | urlencode }}", b"\xff\x00|%2FwA%3D"),
        ("{{ .STATIC }}\n", b"fixed\n"),
        ("{{ if .ABSENT }}{{ .ABSENT }}{{ else }}none{{ end }}", b"none"),
    ],
)
def test_templates(repo, template, expected):
    repo.write(
        "secrets.env", "PASSWORD='p@/:+% \"é'\ntls.crt=cert\nTRICK={{ .PASSWORD }}\nBINARY=/wA="
    )
    (entry,) = hidden("PASSWORD", "tls.crt", "TRICK", "BINARY", "ABSENT")
    entry["items"]["BINARY"]["decode"] = "base64"
    entry["items"]["ABSENT"]["optional"] = True
    repo.manifest("app", secrets=[entry], static={"STATIC": "fixed"}, templates={"OUT": template})
    assert repo.warnings() == ""
    assert repo.data() == {"OUT": expected, "STATIC": b"fixed"}


@pytest.mark.parametrize(
    ("templates", "message"),
    [
        (
            {"OUT": f"{CANARY}{{{{ .TOKN }}}}"},
            '"TOKN" is not a key of this GenesisSecret\n  did you',
        ),
        ({"OUT": "{{ .TOKEN | title }}"}, 'the template function "title" is not supported'),
        ({"OUT": "{{ .tls.crt }}"}, 'write {{ index . "a.b" }}'),
        ({"OUT": "{{ . }}"}, "cannot print the bare dot"),
        ({"TOKEN": "x"}, '"TOKEN" is already set at app.yaml'),
    ],
)
def test_check_finds_template_mistakes(repo, templates, message):
    repo.manifest("app", secrets=[{"items": items("TOKEN")}], templates=templates)
    assert message in repo.errors()


def test_a_template_cannot_print_an_absent_optional_key(repo):
    repo.write("secrets.env", "")
    entry = {"items": {"A": {"mapTo": "A", "optional": True}}}
    repo.manifest("app", secrets=[entry], templates={"OUT": "x{{ .A }}"})
    assert "cannot print an optional key that the source lacks" in repo.errors("build")


def test_a_pull_secret_in_several_namespaces(repo):
    repo.write("secrets.env", "USER=bot\nPASSWORD='a:\"b'\n")
    repo.manifest(
        "pull",
        secrets=hidden("USER", "PASSWORD"),
        dockerRegistry={"server": "ghcr.io", "usernameKey": "USER", "passwordKey": "PASSWORD"},
        outputs=[output("pull", None, namespaces=["a", "b"])],
    )
    secrets = repo.secrets()
    assert list(secrets) == ["a/pull", "b/pull"]
    assert secrets["b/pull"]["type"] == "kubernetes.io/dockerconfigjson"
    ((key, config),) = decoded(secrets["b/pull"]).items()
    assert key == ".dockerconfigjson"
    assert json.loads(config) == {
        "auths": {"ghcr.io": {"username": "bot", "password": 'a:"b', "auth": "Ym90OmE6ImI="}}
    }


def test_docker_registry_names_its_missing_key(repo):
    registry = {"server": "ghcr.io", "usernameKey": "USER", "passwordKey": "PASWORD"}
    repo.manifest("pull", secrets=hidden("USER", "PASSWORD"), dockerRegistry=registry)
    assert 'did you mean "PASSWORD"?' in repo.errors()


def test_docker_registry_has_the_limit_of_a_template(repo):
    registry = {"server": "ghcr.io", "usernameKey": "BIG", "passwordKey": "BIG"}
    templates = {"BIG": '{{ indent 4000000 "" }}'}
    repo.manifest("pull", templates=templates, dockerRegistry=registry, outputs=[])
    assert "passes the limit of 16 MiB" in repo.errors()
