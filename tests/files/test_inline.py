"""A GenesisSecret inside tazuna.yaml, and tazuna.yaml's spec as a Python mapping."""

import enum
import textwrap
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from tazuna_pulumi import TazunaSecrets
from tazuna_pulumi.infra.sdk import unknown
from tests.mocks import refusal, run
from tests.support import CANARY, decoded, output

HEAD = """\
spec:
  vars: {app: shop}
  environments: {prod: {}}
  providers: [{name: env, type: envfile, envfile: {path: secrets.env}}]
  manifests:
    - name: app
      type: genesissecret
      genesisSecret:
        spec:
"""
GENESIS = r"""
provider: env
secrets: [{all: true}]
static:
  alert: "{{ range .Alerts }}{{ $labels.name }} {{ .Status.Text }}{{ end }}"
templates:
  quoted: "{{ index . \"TOKEN\" | replace \"C\" \"}}\" }}"
  braces: '{{ printf "{{" }} .TOKEN }}'
  single: '{{ printf "it''s %s" .Vars.app }}'
  block: |
    {{- if eq .Environment "dev" }}
    never
    {{- else if .TOKEN -}}
      # token {{ .TOKEN }} in {{ .Environment }}
    {{ if .Environment }}nested{{ end }}
    {{- end }}
    end
# - {{ .Vars.commented }}
outputs:
  - kubernetesSecret: {namespace: "{{ .Environment }}", name: "{{ .Vars.app }}"}
"""


def inline(repo, genesis, tail=""):
    repo.write("secrets.env", f"TOKEN={CANARY}\n")
    repo.write("tazuna.yaml", (HEAD + textwrap.indent(genesis.strip(), " " * 10) + tail).encode())


def test_a_genesis_secret_means_inline_what_it_means_in_a_file(repo):
    inline(repo, GENESIS)
    assert repo.warnings("check", "--strict") == ""
    inside = repo.secrets("-e", "prod")
    assert (
        decoded(inside["prod/shop"])["block"] == f"# token {CANARY} in prod\nnested\nend\n".encode()
    )

    repo.write("app.yaml", ("spec:" + textwrap.indent(GENESIS, "  ")).encode())
    repo.write("tazuna.yaml", HEAD.partition("genesisSecret")[0] + "path: app.yaml\n")
    assert repo.secrets("-e", "prod") == inside


def test_the_files_own_templates_still_work_inline(repo):
    genesis = """
provider: env
secrets: [{all: {emit: false}}]
{{ if eq .Environment "prod" }}
templates: {copy: '{{ .TOKEN }}'}
{{ end }}
static:
  tier: "{{ if eq .Environment "prod" }}high{{ else }}low{{ end }} in {{ .Environment }}"
  braces: '{{ "{{" }} .Values.a }}'
outputs: [{kubernetesSecret: {namespace: {{ .Environment }}, name: {{ .Vars.app }}}}]
"""
    inline(repo, genesis)
    assert decoded(repo.secrets("-e", "prod")["prod/shop"]) == {
        "copy": CANARY.encode(),
        "tier": b"high in prod",
        "braces": b"{{ .Values.a }}",
    }


ACTIONS = [
    *("{{ .TOKEN }}", r'{{ "\n" }}', r'{{ "\t\\ # \"" }}', "{{ `it's` }}", '{{- "" -}}'),
    *('{{ "{{" }}', '{{ "}}" }}', "{{/* a: b */}}", "{{- /* c */ -}}", "{{- .Environment -}}"),
    *('{{ if eq .Environment "prod" -}}\n in\n{{- end -}}', "{{ if false }}\nno\n{{ end }}"),
    *("{{- /* tfstate */ -}}", '{{/* {{ .A }} " */}}', '{{- "tfstate" -}}'),
    *(
        '{{ $a := "x" }}{{ $a }}',
        "{{- $b := .Environment -}}",
        "{{ with $.TOKEN }}{{ . }}{{ end }}",
    ),
    "{{- range $i, $v := list 1 2 }}\n- {{ if $i }}{{ break }}{{ end }}{{ $v }}\n{{- end }}",
    '{{ with "" }}\nno\n{{ else with .Environment }}\n{{ . }}\n{{ end }}',
    *("{{ true }}", "\n", " ", "text", "  indented\n", "#", "'", '"'),
]


@settings(max_examples=60)
@given(st.lists(st.sampled_from(ACTIONS), min_size=1, max_size=6), st.sampled_from("'\"|>"))
def test_any_template_gives_inline_what_it_gives_in_a_file(repo, pieces, style):
    template = yaml.dump({"T": "".join(pieces)}, default_style=style, width=40)
    genesis = "provider: env\nsecrets: [{all: true}]\ntemplates:\n" + textwrap.indent(
        template, "  "
    )
    genesis = (
        genesis.replace("\n  ...\n", "\n")
        + "outputs: [{kubernetesSecret: {namespace: a, name: a}}]"
    )
    inline(repo, genesis)
    inside = repo.data("-e", "prod")
    repo.write("app.yaml", ("spec:\n" + textwrap.indent(genesis, "  ")).encode())
    repo.write("tazuna.yaml", HEAD.partition("genesisSecret")[0] + "path: app.yaml\n")
    assert repo.data("-e", "prod") == inside


def test_a_loop_inside_a_condition_of_the_file_belongs_to_its_template(repo):
    genesis = """
static: {LIST: '[{"name": "a"}, {"name": "b"}]'}
{{ if eq .Environment "prod" }}
templates:
  receivers: |
    {{- $last := "" }}
    {{- range fromJson .LIST }}
    - {{ .name }} in {{ $.Environment }}{{ if true }}{{ $last = .name }}{{ end }}
    {{- end }}
    last: {{ $last }}
{{ end }}
outputs: [{kubernetesSecret: {namespace: a, name: a}}]
"""
    inline(repo, genesis)
    assert repo.data("-e", "prod")["receivers"] == b"\n- a in prod\n- b in prod\nlast: b\n"


@pytest.mark.parametrize(("sign", "name"), [(":=", "outer"), ("=", "inner")])
def test_a_variable_ends_with_a_block_that_the_file_could_render(repo, sign, name):
    field = (
        '{{ $a := "outer" }}{{ if .Environment }}{{ $a SIGN "inner" }}{{ end }}'
        "{{ $a }}-{{ .Vars.app }}"
    ).replace("SIGN", sign)
    genesis = f"""
provider: env
secrets: [{{all: true}}]
outputs: [{{kubernetesSecret: {{namespace: a, name: '{field}'}}}}]
"""
    inline(repo, genesis)
    repo.write(f"{name}-shop", "A=1\n")
    text = (repo.folder / "tazuna.yaml").read_text()
    repo.write("tazuna.yaml", text.replace("secrets.env", f"'{field}'"))
    assert list(repo.secrets("-e", "prod")) == [f"a/{name}-shop"]


def test_a_line_break_in_a_string_stays_one_also_through_an_anchor(repo):
    genesis = r"""
provider: env
secrets: [{all: {emit: false}}]
static: {other: '{{ "a" }}{{/* of another tool */}}'}
templates: {<<: *shared, own: '{{ .TOKEN }}{{ "\n" }}two'}
outputs: [{kubernetesSecret: {namespace: a, name: a}}]
"""
    inline(repo, genesis)
    anchor = r"""x-shared: &shared {shared: 'one{{ "\n" }}two'}"""
    repo.write("tazuna.yaml", f"{anchor}\n{(repo.folder / 'tazuna.yaml').read_text()}")
    assert repo.data("-e", "prod") == {
        "other": b'{{ "a" }}{{/* of another tool */}}',
        "own": f"{CANARY}\ntwo".encode(),
        "shared": b"one\ntwo",
    }


def test_a_string_or_comment_that_names_a_variable_or_function_does_not_use_it(repo):
    genesis = """
static: {text: '{{ ".Environment" }}{{/* .Environment, tfstate */}}'}
templates:
  lines: |
    one
    {{- /* not from tfstate */ -}}
    two
outputs: [{kubernetesSecret: {namespace: a, name: a}}]
"""
    inline(repo, genesis)
    assert repo.data("-e", "prod") == {
        "text": b'{{ ".Environment" }}{{/* .Environment, tfstate */}}',
        "lines": b"onetwo\n",
    }


@pytest.mark.parametrize(
    ("tail", "message"),
    [
        ('\n      tags: ["{{ .Vars.app }}"]', "12:14: error: this template works only in a Genes"),
        ("\n{{ if .Vars.app }}\n      tags: [a]\n{{ end }}", "the only variable is .Environment"),
        ("\n# {{ if .Vars.app }}\n      tags: [a]\n# {{ end }}", 'variable ".Vars"'),
        ('\n# {{ if eq .Vars.app "}" }}\n      tags: [a]\n# {{ end }}', 'variable ".Vars"'),
        ('\n      tags: ["{{ range 2 }}a{{ end }}"]', "this template works only in a Genes"),
        ("\n{{ range 2 }}\n      tags: [a]\n{{ end }}", "the only variable is .Environment"),
        ("\n# {{ range 2 }}\n      tags: [a]\n# {{ end }}", '"range" is not supported outside'),
        ("\n      path: app.yaml", '12:13: error: "path" and "genesisSecret.spec" are both set'),
        ("\n          templates: {A: '{{ .B }}'}", '12:26: error: "B" is not a key'),
        ("""\n          templates: {A: '{{ "{{" }} .K }}'}""", "12:27: error: these braces may be"),
        (
            """\n          {{ if true }}{{ end }}\n{{ if true }}          x-a: b{{ end }}"""
            """\n          templates: {A: '{{ "\\n" }}'}""",
            "give each condition there a line of its own",
        ),
        ("""\n\tx-a: b\n          templates: {A: '{{ "\\n" }}'}""", "YAML needs spaces"),
        ("""\n          templates: {A: '{{ "{{" }} "{{ "{{" }}" }}'}""", "these braces may be"),
        ("""\n          templates: {A: "a{{ "\\n" }}b"}""", "put it in single quotes"),
        ("\n          secrets: 1", '12:20: error: "secrets" must be a list'),
        ("\n    - {type: genesissecret, genesisSecret: {spec: {}}}", '"name" is required'),
    ],
)
def test_mistakes_are_located_in_tazuna_yaml(repo, tail, message):
    inline(repo, "static: {K: v}\noutputs: []", tail)
    errors = repo.errors()
    assert errors.startswith("tazuna.yaml:1")
    assert message in errors


def manifest(**genesis):
    spec = {"outputs": [output("app")]} | genesis
    return {"name": "app", "type": "genesissecret", "genesisSecret": {"spec": spec}}


class Kind(str, enum.Enum):  # noqa: UP042
    GENESIS = "genesissecret"


def test_a_mapping_is_no_template_and_its_paths_start_from_the_programs_folder(repo):
    repo.write("in/secrets.env", f"TOKEN={CANARY}\n")
    repo.write("in/a.conf", "{{ .TOKEN }}")
    static = {"text": "{{ tfstate }}", "port": 5432, "on": True}
    genesis = {"provider": "env", "secrets": ({"all": True},), "static": static}
    spec = {
        "providers": [
            {"name": "env", "type": "envfile", "envfile": {"path": Path("in/secrets.env")}}
        ],
        "manifests": [
            manifest(**genesis, templateFiles={"a": "in/a.conf"}) | {"type": Kind.GENESIS}
        ],
    }
    found, _ = run(lambda: TazunaSecrets("app", spec=spec).values["app"])
    assert {key: text for key, (text, _) in found.items()} == {
        "TOKEN": CANARY,
        "a": CANARY,
        "on": "true",
        "port": "5432",
        "text": "{{ tfstate }}",
    }


def endless():
    spec = {}
    spec["a"] = spec["b"] = spec
    return spec


INLINE = "spec.manifests[0].genesisSecret.spec"


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (lambda: {"manifests": [manifest() | {"name": [CANARY]}]}, "spec.manifests[0].name: error"),
        (lambda: {"manifests": []}, 'spec: error: "manifests" is required'),
        (lambda: CANARY, "spec: error: this must be a mapping"),
        (lambda: {"spec": {}}, 'spec.spec: error: unknown field "spec"'),
        (endless, "this holds itself"),
        (
            lambda: {"manifests": [manifest(static={"a.b": 1.10, "c": CANARY.encode()})]},
            f'{INLINE}.static["a.b"]: error: this must be plain text, not float',
        ),
        (
            lambda: {"manifests": [manifest(static={"A": unknown()})]},
            f'{INLINE}.static.A: error: this must be plain text, not Output\n  pass it in "inputs"',
        ),
        (
            lambda: {"manifests": [manifest(static={"A": "1"}, outputs=[output("No")])]},
            f'{INLINE}.outputs[0].kubernetesSecret.name: error: "No" is not a valid Secret name',
        ),
    ],
)
def test_an_error_in_a_mapping_names_its_field(repo, spec, message):
    assert message in refusal(lambda: TazunaSecrets("app", spec=spec()))


def test_a_path_and_a_mapping_exclude_each_other(repo):
    assert "are both given" in refusal(lambda: TazunaSecrets("app", path="a.yaml", spec={}))
