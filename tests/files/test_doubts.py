"""What leaves the meaning of the files in doubt stops the run, before any source is read."""

import pytest

from tests.support import CANARY, output

CHILD = {"name": "child", "type": "genesissecret", "path": "app.yaml"}


@pytest.mark.parametrize(
    ("entry", "field", "nearest"),
    [
        ({"items": {"A": {"emmit": False}}}, "emmit", "emit"),
        ({"all": {"matches": "^APP_"}}, "matches", "match"),
        ({"all": True, "verbatum": True}, "verbatum", "verbatim"),
    ],
)
def test_a_misspelt_field_ships_nothing(repo, entry, field, nearest):
    repo.write("secrets.env", f"A={CANARY}\n")
    repo.manifest("app", secrets=[entry])
    errors = repo.errors("build", "--show-secrets")
    assert f'error: unknown field "{field}"\n  did you mean "{nearest}"?' in errors


def test_a_misspelt_guard_is_not_turned_off(repo):
    repo.spec["contextMatches"] = ["^prod$"]
    repo.manifest("app", static={"A": "1"})
    assert 'unknown field "contextMatches"\n  did you mean "context_matches"' in repo.errors()


def test_fields_that_start_with_x_are_free_at_every_level(repo):
    repo.write("secrets.env", "A=1\n")
    repo.spec["x-shared"] = {"anything": [None]}
    repo.providers[0] |= {"x-owner": "platform", "envfile": {"path": "secrets.env", "x-a": 1}}
    text = """
        x-item: &item {mapTo: B, x-note: renamed}
        spec:
          provider: env
          X-Note: free
          secrets: [{items: {A: *item}}]
          static: {x-key: stays}
          outputs: [{kubernetesSecret: {namespace: a, name: a, x-note: free}}]
        """
    repo.manifest("app", text, entry={"x-note": "free"})
    assert repo.warnings("check", "--strict") == ""
    assert repo.data() == {"B": b"1", "x-key": b"stays"}


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({}, "this GenesisSecret has no keys"),
        ({"secrets": [{"uri": ""}]}, "this entry takes no field"),
        ({"static": {"A": "{{ .Vars.a }}"}}, 'move the key to "templates"'),
        ({"secrets": [{"all": {"rename": [{"from": "(.)", "to": "$1_x"}]}}]}, "$1_x"),
        (
            {"static": {}, "outputs": [output("a", annotations={"a": "{{ .Environment }}"})]},
            "write the text out",
        ),
    ],
)
def test_in_a_genesis_secret(repo, spec, message):
    repo.write("secrets.env", "A=1\n")
    repo.manifest("app", **spec)
    assert message in repo.errors()


def test_a_secret_that_is_said_to_be_empty_is_no_doubt(repo):
    repo.manifest("app", static={})
    assert (repo.warnings("check", "--strict"), repo.data()) == ("", {})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("spec:\n  manifests:\n", 'this included file has no "manifests"'),
        ("spec: {}\n", 'this included file has no "manifests"'),
        ("spec: {manifests: [], context_matches: [prod]}", '"context_matches" has no effect in'),
        ("spec: {manifests: [], vars: {tier: prod}}", '"vars" has no effect in an included'),
        ("spec: {manifests: [], vars: {tier: dev}}", None),
        ("spec:\n  manifests: []\n", None),
    ],
)
def test_in_an_included_file(repo, text, message):
    repo.spec["vars"] = {"tier": "dev"}
    repo.manifests["more"] = {"name": "more", "includes": [{"path": "more.yaml"}]}
    repo.manifest("app", static={"A": "1"})
    repo.write("more.yaml", text)
    assert message in repo.errors() if message else repo.warnings("check", "--strict") == ""


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"type": "parallel", "children": [CHILD]}, 'unknown field "children"'),
        ({"type": "parallel"}, "this parallel block has no children"),
        (
            {"type": "kustomize", "path": "x", "parallel": {"children": [CHILD]}},
            "these children have no effect here",
        ),
        (
            {"type": "kustomize", "path": "x", "genesisSecret": {"spec": {"static": {}}}},
            'this "genesisSecret" has no effect here',
        ),
        ({"path": "app.yaml", "includes": [{"path": "more.yaml"}]}, '"path" has no effect beside'),
        ({"type": "parallel", "parallel": {"children": []}}, None),
    ],
)
def test_a_block_that_nothing_would_read(repo, entry, message):
    repo.write("more.yaml", "spec: {manifests: []}")
    repo.manifests["group"] = {"name": "group", **entry}
    repo.manifest("app", static={"A": "1"})
    assert message in repo.errors() if message else repo.warnings("check", "--strict") == ""


def test_a_tag_that_selects_nothing(repo):
    repo.manifests["more"] = {"name": "more", "tags": ["db"], "includes": [{"path": "more.yaml"}]}
    repo.write("more.yaml", {"spec": {"manifests": [CHILD | {"path": "db.yaml"}]}})
    repo.write("db.yaml", {"spec": {"static": {"A": "1"}, "outputs": [output("db")]}})
    repo.manifest("app", static={"A": "1"}, entry={"tags": ["core"]})
    assert 'has the tag "cor"\n  did you mean "core"?' in repo.errors("build", "--tags=core,cor")
    assert "does not select the manifests that this includes" in repo.errors("build", "--tags=db")
    assert list(repo.secrets("--tags=core")) == ["default/app"]


@pytest.mark.parametrize("value", ["!Ref {a: b}", "!secret [a]", "!vault text"])
def test_a_yaml_tag_that_nothing_reads(repo, value):
    repo.manifest("app", f"spec:\n  static: {value}\n  outputs: []\n")
    assert "app.yaml:2:11: error: " in (errors := repo.errors())
    assert "tag" in errors


def test_secrets_that_name_different_contexts(repo):
    repo.manifest("a", static={}, outputs=[output("a", context="prod")])
    assert repo.warnings("check", "--strict") == ""
    repo.manifest("b", static={}, outputs=[output("b", context="staging")])
    assert (errors := repo.errors()).startswith("b.yaml:")
    assert '"staging"' in errors


def test_a_misspelt_variable_of_the_files_leaves_no_other_in_force(repo):
    repo.spec = {"vars": {"host": "staging"}, "environments": {"prod": {"vars": {"hots": "prod"}}}}
    repo.manifest("app", templates={"A": "{{ .Vars.host }}"})
    message = 'overrides no other, and nothing uses it\n  did you mean "host"?'
    assert f'"hots" {message}' in repo.errors("build", "-e", "prod")
    repo.spec["environments"]["prod"]["vars"] = {"hosts": "used", "spare": "unlike any other"}
    repo.manifest("app", templates={"A": "{{ .Vars.host }} {{ .Vars.hosts }}"})
    assert repo.data("-e", "prod") == {"A": b"staging used"}
    repo.manifests["app"]["genesisSecret"] = {"vars": {"hst": "own"}}
    repo.save()
    assert '"hst" overrides no other' in repo.errors()
