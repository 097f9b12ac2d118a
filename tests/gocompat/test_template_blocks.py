"""`range`, `with` and variables: their results, unknown values, the names used, and the limits.

The results in AS_IN_GO are those of Go 1.26's text/template with Sprig 3.3.
"""

import json
import tracemalloc

import pytest

from tazuna_pulumi.core.problems import NOWHERE
from tazuna_pulumi.gocompat.template_functions import FUNCTION_NAMES
from tazuna_pulumi.gocompat.template_syntax import parse_template
from tazuna_pulumi.gocompat.template_tree import used_names
from tests.support import CANARY, items

VALUES = {
    "USERS": '[{"name": "a", "mail": {"to": "x"}}, {"name": "b", "mail": {"to": "y"}}]',
    "NAME": "shop",
    "SECRET": CANARY,
}
AS_IN_GO = {
    "users:\n{{- range fromJson .USERS }}\n  - {{ .name | quote }}\n{{- end }}": (
        'users:\n  - "a"\n  - "b"'
    ),
    "{{ range $i, $u := fromJson .USERS }}{{ $i }}{{ $u.name }}{{ .mail.to }}{{ end }}": "0ax1by",
    '{{ range $k, $v := dict "b" 1 "B" 2 "a" 3 }}{{ $k }}{{ $v }}{{ end }}': "B2a3b1",
    "{{ range $k, $_ := . }}{{ $k }} {{ end }}": "NAME SECRET USERS ",
    "{{ range $n := 3 }}{{ $n }}{{ $.NAME }}{{ end }}": "0shop1shop2shop",
    '{{ range list }}a{{ else }}{{ .NAME }}{{ end }}{{ range fromJson "null" }}b{{ end }}': "shop",
    "{{ range 5 }}{{ if eq . 1 }}{{ continue }}{{ else if eq . 3 }}{{ break }}{{ end }}"
    "{{ . }}{{ end }}": "02",
    "{{ range 2 }}{{ range 9 }}{{ . }}{{ break }}{{ end }}-{{ end }}": "0-0-",
    "{{ range 2 }}{{ range 0 }}{{ else }}{{ break }}{{ end }}a{{ end }}": "aa",
    "{{ range 2 }}{{ range 0 }}{{ else }}{{ continue }}{{ end }}a{{ end }}b": "b",
    '{{ with "" }}a{{ else with $n := .NAME }}{{ . }}{{ $n }}{{ else }}c{{ end }}': "shopshop",
    "{{ with 0 }}a{{ else }}{{ .NAME }}{{ end }}": "shop",
    "{{ $a := 1 }}{{ if true }}{{ $a := 2 }}{{ $a }}{{ end }}{{ $a }}": "21",
    '{{ $all := "" }}{{ range 3 }}{{ $all = print $all . }}{{ end }}{{ $all }}': "012",
    '{{ $i := 9 }}{{ $v := 9 }}{{ range $i, $v = list "a" "b" }}{{ end }}{{ $i }}{{ $v }}': "1b",
    "{{ $top := . }}{{ with 1 }}{{ $top.NAME }}{{ end }}": "shop",
}
REFUSED = {
    "{{ range .SECRET }}{{ end }}": '"range" takes a list, a mapping or a whole number',
    "{{ range $a, $b := 2 }}{{ end }}": "takes only one variable",
    "{{ with .SECRET }}{{ .NAME }}{{ end }}": "a key is {{ $.KEY }}",
    "{{ range fromJson .USERS }}{{ .nam }}{{ end }}": '"nam" is not in the mapping',
    "{{ $user := 1 }}{{ $usr }}": '"$usr" is not declared here\n  did you mean "$user"?',
    "{{ if true }}{{ $a := 1 }}{{ else }}{{ $a }}{{ end }}": '"$a" is not declared here',
    "{{ with $a := 1 }}{{ end }}{{ $a = 2 }}": '"$a" is not declared here',
    "{{ $a, $b := 1 }}": "this assignment is not valid",
    "{{ range $a, }}{{ end }}": "this assignment is not valid",
    "{{ $a := }}": "lacks a value",
    "{{ print 1, 2 }}": "not valid",
    "{{ range 0 }}{{ else }}{{ break }}{{ end }}": 'this "break" is not inside a "range"',
    "{{ range 1 }}{{ else if true }}{{ end }}": '"else if" cannot follow "range"',
    "{{ with 1 }}": 'this "with" has no {{ end }}',
    "{{ with 1 }}{{ $.tls.crt }}{{ end }}": 'write {{ index . "a.b" }}',
    '{{ define "a" }}{{ end }}': '"define" is not supported',
}


@pytest.fixture
def render(repo):
    repo.write("secrets.env", "".join(f"{key}='{value}'\n" for key, value in VALUES.items()))
    secrets = [{"items": items(*VALUES)}]
    return lambda text: repo.manifest("app", secrets=secrets, templates={"OUT": text})


@pytest.mark.parametrize("template", AS_IN_GO)
def test_a_result_is_gos(repo, render, template):
    render(template)
    assert repo.warnings() == ""
    assert repo.data()["OUT"] == AS_IN_GO[template].encode()


@pytest.mark.parametrize("template", REFUSED)
def test_an_error_is_located_and_holds_no_value(repo, render, template):
    render(template)
    errors = repo.one_error()
    assert REFUSED[template] in errors
    assert errors.startswith("app.yaml:")


def test_the_variables_are_a_mapping_that_is_false_when_empty(repo, render):
    template = "{{ with .Vars }}{{ range $k, $v := . }}{{$k}}{{$v}}{{ end }}{{ else }}-{{ end }}"
    render(template)
    assert repo.data()["OUT"] == b"-"
    repo.spec["vars"] = {"b": "2", "a": "1"}
    repo.remove("app")
    render(template)
    assert repo.data()["OUT"] == b"a1b2"


@pytest.mark.parametrize(
    "template",
    [
        "{{ if .SECRET }}{{ .NAM }}{{ end }}",
        "{{ with .SECRET }}{{ $.NAM }}{{ end }}",
        "{{ with .SECRET }}{{ else }}{{ .NAM }}{{ end }}",
        "{{ range fromJson .USERS }}{{ if .name }}{{ $.NAM }}{{ end }}{{ end }}",
        "{{ range fromJson .USERS }}{{ else }}{{ .NAM }}{{ end }}",
        "{{ $top := . }}{{ range fromJson .USERS }}{{ $top.NAM }}{{ end }}",
        "{{ $a := 0 }}{{ range len .NAME }}{{ if $a }}{{ $.NAM }}{{ end }}{{ $a = 1 }}{{ end }}",
        "{{ range 2 }}{{ if $.SECRET }}{{ continue }}{{ end }}{{ $.NAM }}{{ end }}",
        "{{ or .SECRET .NAM }}",
    ],
)
def test_in_a_branch_that_check_cannot_decide_only_a_variable_has_to_exist(repo, render, template):
    render(template)
    assert repo.warnings() == ""
    repo.remove("app")
    render(template.replace(".NAM ", ".Vars.nope "))
    assert '"nope"' in repo.errors()


@pytest.mark.parametrize(
    "template",
    [
        "{{ if .SECRET }}{{ $a = 1 }}{{ end }}",
        "{{ range fromJson .USERS }}{{ $a = 1 }}{{ end }}",
        "{{ $b := 0 }}{{ range len .NAME }}{{ if $b }}{{ $a = 1 }}{{ end }}{{ $b = 1 }}{{ end }}",
        '{{ $a = 1 }}{{ range 2 }}{{ if $.SECRET }}{{ break }}{{ end }}{{ $a = "" }}{{ end }}',
        "{{ range 2 }}{{ if . }}{{ $a = 1 }}{{ end }}{{ if $.SECRET }}{{ continue }}{{ end }}"
        "{{ break }}{{ end }}",
        "{{ range 999999999 }}{{ if $.SECRET }}{{ $a = 1 }}{{ break }}{{ end }}{{ end }}",
        '{{ if and .SECRET (hasKey . "OTHER") }}{{ .OTHER }}{{ end }}{{ $a = 1 }}',
    ],
)
def test_check_assumes_nothing_of_what_an_unknown_value_decides(repo, render, template):
    render('{{ $a := "" }}' + template + '{{ required "a is not set" $a }}')
    assert repo.warnings() == ""
    assert repo.data()["OUT"] == b"1"


@pytest.mark.parametrize(
    ("template", "keys", "variables"),
    [
        ("{{ range fromJson .A }}{{ .name }}{{ $.B }}{{ else }}{{ .C }}{{ end }}", "A B C", ""),
        ("{{ with .A }}{{ toJson . }}{{ else with .B }}{{ .Vars.x }}{{ end }}", "A B", ""),
        ('{{ with $ }}{{ .A }}{{ index . "B" }}{{ hasKey . "C" }}{{ end }}', "A B C", ""),
        ("{{ $a := . }}{{ $b := $a }}{{ range 1 }}{{ $b.A }}{{ end }}", "A", ""),
        ("{{ $a := . }}{{ with $a := .A }}{{ $a.name }}{{ end }}{{ $a.B }}", "A B", ""),
        ("{{ $v := .Vars }}{{ $v.x }}{{ with $.Vars }}{{ .y }}{{ end }}", "Vars", "x y"),
        ("{{ range $k, $v := . }}{{ $v.Vars.x }}{{ end }}", "*", ""),
        ("{{ range .Vars }}{{ end }}", "Vars", "*"),
        ("{{ range list 1 }}{{ index $ . }}{{ end }}", "*", ""),
        ('{{ with dict "top" . }}{{ .top.A }}{{ end }}', "*", ""),
        ("{{ $a := 1 }}{{ range 2 }}{{ $a.A }}{{ $a = $ }}{{ end }}", "*", "*"),
        ("{{ with or 0 . }}{{ .A }}{{ end }}", "*", "*"),
    ],
)
def test_the_names_that_a_template_uses(template, keys, variables):
    parts = parse_template(template, FUNCTION_NAMES, lambda _: NOWHERE)
    assert {name or "*" for name in used_names(parts)} == set(keys.split())
    assert {name or "*" for name in used_names(parts, below="Vars")} == set(variables.split())


def test_list_names_the_fields_that_a_loop_uses(repo, render):
    render("{{ range fromJson .USERS }}{{ .SECRET }}{{ $.NAME }}{{ end }}")
    rows = json.loads(repo.run("list", "--format=json").out)
    assert {row["field"] for row in rows if row["key"] == "OUT"} == {"USERS", "NAME"}


ALIASES = "a0: &a0 x\\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\\n" for n in range(40))
STEPS, SIZE, DEPTH = "limit of 1,000,000 steps", "limit of 16 MiB", "limit of 64 levels"


@pytest.mark.parametrize(
    ("template", "limit"),
    [
        ("{{ range 9999 }}{{ range 9999 }}{{ end }}{{ end }}", STEPS),
        ('{{ $a := "a" }}{{ range 99 }}{{ $a = print $a $a }}{{ end }}', SIZE),
        ("{{ $a := 1 }}{{ range 60 }}{{ $a = list $a $a }}{{ end }}", SIZE),
        ("{{ $a := 1 }}{{ range 20 }}{{ $a = list $a $a }}{{ end }}{{ toJson $a }}", STEPS),
        ("{{ $a := 1 }}{{ range 99 }}{{ $a = list $a }}{{ end }}", DEPTH),
        ('{{ $a := indent 9000000 "" }}' * 99, STEPS),
        ('{{ $a := indent 9000000 "" }}{{ range 99 }}{{ contains "b" $a }}{{ end }}', STEPS),
        ('{{ splitList "" (indent 9000000 "") }}', STEPS),
        ("{{ untilStep -999999999999999999 999999999999999999 1 }}", STEPS),
        ('{{ print "[" (indent 3000000 "" | replace " " "1,") "1]" | fromJson }}', STEPS),
        ('{{ splitList "" (indent 999 "") | join (indent 9000000 "") }}', SIZE),
        ('{{ regexReplaceAll " +" (indent 9000000 "") "$0$0$0$0" }}', SIZE),
        (f'{{{{ fromYaml "{ALIASES}" }}}}', SIZE),
        (f'{{{{ fromYaml "{"[" * 99}" }}}}', DEPTH),
    ],
    ids=range(14),
)
def test_the_limits_bound_the_work(repo, render, template, limit):
    render(template)
    assert limit in repo.one_error()


def test_variables_do_not_fill_the_memory(repo, render):
    render('{{ $a := indent 9000000 "🔑" }}' * 99)
    tracemalloc.start()
    try:
        assert STEPS in repo.one_error()
        assert tracemalloc.get_traced_memory()[1] < 250_000_000
    finally:
        tracemalloc.stop()


def test_the_searches_of_a_template_share_their_time(repo, render, monkeypatch):
    monkeypatch.setattr("tazuna_pulumi.gocompat.template_limits.SECONDS", 0.01)
    render('{{ range 99999 }}{{ regexReplaceAll "(a|aa)+b" "aaaaaaaaaaaaaaaaaaacb" "" }}{{ end }}')
    assert "regular expressions pass the limit" in repo.one_error()
