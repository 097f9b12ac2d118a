"""Environments, the context guard and the template subset of tazuna.yaml."""

import pytest

from tazuna_pulumi.contract import Run
from tazuna_pulumi.core.problems import ProblemError, Report
from tazuna_pulumi.files.tazuna.plan import read_plan
from tazuna_pulumi.safety.context import check_context


@pytest.fixture
def app(repo):
    repo.manifest("app", static={"A": "1"})
    return repo


def allowed(repo, environment=None, **spec):
    repo.spec |= spec
    repo.save()
    guard = read_plan(Run("tazuna.yaml"), environment, None, Report()).guard
    passed = []
    for context in ("prod", "prod-1", "dev-1", None):
        with Report().collecting():
            check_context(guard, context)
            passed.append(context)
    return passed


@pytest.mark.parametrize(
    ("patterns", "mode", "expected"),
    [
        ([], None, ["prod", "prod-1", "dev-1", None]),
        (["prod"], None, ["prod"]),
        (["prod|dev"], None, ["prod"]),
        (["^prod.*$", ".*-1"], None, ["prod", "prod-1", "dev-1"]),
        (["prod.*", ".*-1"], "or", ["prod", "prod-1", "dev-1"]),
        (["prod.*", ".*-1"], "and", ["prod-1"]),
        ([r"(?<env>[[:alpha:]]+)-[[:digit:]]\z"], None, ["prod-1", "dev-1"]),
        ([r"\pL+[[:punct:]][[:^alpha:]]"], None, ["prod-1", "dev-1"]),
        (["(?!prod).*"], None, ["dev-1"]),
        ([r"\p{L}{3}-\d{1,}"], None, ["dev-1"]),
        (["prod{e}"], None, []),
        (["prod|{dev"], None, ["prod"]),
    ],
)
def test_patterns_match_the_whole_context_name(app, patterns, mode, expected):
    assert allowed(app, context_matches=patterns, context_match_mode=mode) == expected


@pytest.mark.parametrize(
    ("environment", "expected"),
    [
        ("", ["prod"]),
        ("open", ["prod", "prod-1", "dev-1", None]),
        ("inherits-and", ["dev-1"]),
        ("own-or", ["prod-1", "dev-1"]),
    ],
)
def test_an_environment_replaces_the_patterns_and_may_inherit_the_mode(app, environment, expected):
    environments = {
        "open": None,
        "inherits-and": {"context_matches": ["dev.*", ".*-1"]},
        "own-or": {"context_matches": ["dev.*", ".*-1"], "context_match_mode": "or"},
    }
    root = {"context_matches": ["prod"], "context_match_mode": "and"}
    assert allowed(app, environment, environments=environments, **root) == expected


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"context_matches": ["("]}, 'error: "(" is not a supported regular expression'),
        ({"context_matches": ["(?V1)a"]}, "is not a supported regular expression"),
        ({"context_match_mode": "xor"}, '"context_match_mode" must be "or" or "and"'),
    ],
)
def test_bad_guard_settings(app, spec, message):
    app.spec |= spec
    app.save()
    assert message in app.errors()


def test_selecting_an_environment(app):
    assert 'the environment "prod" is not declared' in app.errors("check", "-e", "prod")
    app.spec["environments"] = {"prod": {}, "staging": {}}
    app.save()
    assert 'did you mean "staging"?' in app.errors("build", "-e", "stagin")
    assert 'no environment is selected, and the file declares "prod", "staging"' in app.errors(
        "build"
    )
    assert app.data("-e", "") == app.data("-e", "prod") == {"A": b"1"}


def test_check_covers_every_environment_unless_one_is_given(app):
    app.write("prod.yaml", (app.folder / "app.yaml").read_text())
    app.write(
        "tazuna.yaml",
        """
        spec:
          environments: {prod: {}, staging: {}}
          providers: [{name: env, type: pulumi}]
          manifests:
            - {name: app, type: genesissecret, path: "{{ .Environment }}.yaml"}
        """,
    )
    assert "tazuna.yaml:5:46: error: cannot read staging.yaml" in app.errors()
    assert "1 Secret in the environment prod" in app.run("check", "-e", "prod").out


def rendered(repo, template, environment="prod"):
    """The name that `template` gives a manifest of an included file."""
    repo.spec |= {"environments": {"prod": {}}, "manifests": [{"includes": [{"path": "in.yaml"}]}]}
    repo.save()
    head = "spec:\n  manifests:\n    - type: genesissecret\n      path: app.yaml\n"
    repo.write("in.yaml", f"{head}      name: '<{template}>'\n".encode())
    report = Report()
    manifests = read_plan(Run("tazuna.yaml"), environment, None, report).definitions
    report.raise_errors()
    return manifests[0].name[1:-1]


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("{{.Environment}}", "prod"),
        ('{{ "{{" }} x {{ `}}` }}', "{{ x }}"),
        (r'{{ "a\"b\u00e9" }}', 'a"bé'),
        ("a{{/* a }} comment\n */}}b", "ab"),
        ("a \n {{- /* comment */ -}} \n b", "ab"),
        ("a  {{- .Environment -}}  b {{ .Environment }} c", "aprodb prod c"),
        ("{{ if .Environment }}set{{ end }}", "set"),
        (
            '{{ if eq .Environment "dev" }}1{{ else if eq .Environment "x" "prod" }}2'
            "{{ else }}3{{ end }}",
            "2",
        ),
        ('{{ if ne .Environment "prod" }}1{{ else }}2{{ end }}', "2"),
        ('{{ if and (not false) (or "" (eq "a" "a")) }}1{{ if "" }}2{{ end }}{{ end }}', "1"),
        ('{{ or "" "fallback" }} {{ and "a" "b" }} {{ not "" }}', "fallback b true"),
        ('{{ .Environment | eq "prod" }}', "true"),
    ],
)
def test_the_template_subset(app, template, expected):
    assert rendered(app, template) == expected


def test_the_environment_is_empty_when_none_is_selected(app):
    assert rendered(app, "{{ .Environment }}{{ if not .Environment }}none{{ end }}", "") == "none"


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("{{ .Env }}", 'unknown template variable ".Env"'),
        ("{{ range .Environment }}{{ end }}", '"range" is not supported'),
        ('{{ if false }}{{ printf "x" }}{{ end }}', 'function "printf" is not supported'),
        ("{{ .Environment | upper }}", 'function "upper" is not supported'),
        ("{{ $x := .Environment }}", "variables are not supported"),
        ("{{ 1 }}", "numbers are not supported"),
        ("{{ .Values.x }}", 'a field with "." or "-" in its name is not supported'),
        ("{{ .Environment", "not closed"),
        ("{{ if true }}", 'this "if" has no {{ end }}'),
        ("{{ end }}", 'this "end" has no "if"'),
        ("{{ if true }}{{ else }}{{ else }}{{ end }}", 'this "else" has no "if"'),
        ("{{ eq .Environment }}", '"eq" takes at least 2'),
        ("{{/* open", "comment does not end"),
        ("{{ " + "(" * 100 + "true" + ")" * 100 + " }}", "deeper than the limit of 64"),
        ("{{ true" + " | not" * 100 + " }}", "deeper than the limit of 64"),
        ("{{ if true }}" * 100, "deeper than the limit of 64"),
    ],
)
def test_anything_else_is_named_and_located(app, template, message):
    with pytest.raises(ProblemError, match=r"^in\.yaml:5:\d+: error: ") as raised:
        rendered(app, template)
    assert message in str(raised.value)


def test_problems_have_the_lines_of_the_file_on_disk(app):
    app.write(
        "tazuna.yaml",
        """
        spec:
          {{- /* a comment
          of two lines */}}
          {{- if .Environment }}
          tests: []
          {{- end }}
          manifests:
            - {name: {{ "a-name-of-another-length" }}, type: nope}
        """,
    )
    assert 'tazuna.yaml:8:54: error: unknown manifest type "nope"' in app.errors()
