"""`.Vars` in the settings of providers."""

import pytest

from tazuna_pulumi import TazunaSecrets
from tests.mocks import run

ROOT_FILE = """
spec:
  vars: {file: staging.env}
  environments:
    staging: {}
    production: {vars: {file: production.env}}
  providers:
    - name: env
      type: envfile
      envfile:
        path: PATH
  manifests:
    - {name: app, type: genesissecret, path: app.yaml, genesisSecret: {vars: {own: staging.env}}}
"""


@pytest.fixture
def write(repo):
    repo.manifest("app", secrets=[{"all": True}])
    for name in ("staging", "production", "a: b #{{ .Vars.file }}"):
        repo.write(f"{name}.env", f"A={name[0]}\n")
    return lambda path: repo.write("tazuna.yaml", ROOT_FILE.replace("PATH", path))


@pytest.mark.parametrize(
    "path",
    [
        '"{{ .Vars.file }}"',
        "{{ .Vars.file }}",
        """'{{ index .Vars "absent" | default .Vars.file }}'""",
        "'{{ if .Vars.file }}{{ .Environment }}{{ else }}none{{ end }}.env'",
    ],
)
def test_each_environment_has_its_own_setting(repo, write, path):
    write(path)
    assert repo.warnings("check", "--strict") == ""
    assert [repo.data("-e", name) for name in ("staging", "production")] == [
        {"A": b"s"},
        {"A": b"p"},
    ]


def test_the_callers_variable_wins_and_stays_text(repo, write):
    write('"{{ .Vars.file }}"')
    assert repo.data("-e", "staging", "--var", "file=a: b #{{ .Vars.file }}.env") == {"A": b"a"}


def test_a_variable_that_only_a_provider_uses_is_not_taken_for_a_typo(repo, write):
    write('"{{ .Vars.callers }}"')
    assert repo.data("-e", "staging", "--var", "callers=production.env") == {"A": b"p"}


def test_a_manifests_variable_is_not_seen(repo, write):
    write('"{{ .Vars.own }}"')
    errors = repo.errors("check", "-e", "staging")
    assert 'tazuna.yaml:10:15: error: the variable "own" is not set for providers in the' in errors
    assert errors.count("error:") == 1


@pytest.mark.parametrize("path", ["""'{{ "a" | upper }}'""", "'{{ $.Vars.file }}'"])
def test_a_template_that_nothing_would_render_is_an_error(repo, write, path):
    write(f"{path} # {{{{ .Vars.file }}}}")
    assert "10:15: error: a template in a provider's setting must use .Vars" in repo.errors()


def test_the_name_and_the_type_take_none(repo, write):
    repo.write("tazuna.yaml", ROOT_FILE.replace("name: env", 'name: "{{ .Vars.file }}"'))
    assert "this template works only in" in repo.errors()


def test_in_a_spec_a_number_is_filled_in_and_other_braces_are_text(repo):
    recipe = {
        "length": "{{ .Vars.length }}",
        "characters": "{{}}",
        "rotation": "{{ .Vars.length }}",
    }
    inner = {"provider": "random", "secrets": [{"all": True}], "outputs": []}
    spec = {
        "providers": [
            {"name": "random", "type": "generated", "generated": {"values": {"k": recipe}}}
        ],
        "manifests": [{"name": "app", "type": "genesissecret", "genesisSecret": {"spec": inner}}],
    }
    values, _ = run(lambda: TazunaSecrets("app", spec=spec, vars={"length": "9"}).values["app"])
    assert len(values["k"][0]) == 9
    assert set(values["k"][0]) <= set("{}")
