"""The functions of templates, and template files.

The results in AS_IN_GO are those of Go 1.26's text/template with Sprig 3.3, External
Secrets' `toYaml` and `fromYaml`, and Helm's `required`.
"""

import base64
import tracemalloc

import pytest

from tests.support import CANARY, items, output

VALUES = {
    "TEXT": ' \u3000a"b\\c\n\t<é&>\x1c\x85'.encode(),
    "LETTERS": "aßǆİΣᾳ".encode(),
    "BINARY": b"\xff\x00\x7f" + "\u200b🔑".encode() + CANARY.encode(),
    "JSON": b'{"db": {"port": 5432, "hosts": ["a", "b"], "tls": false}, "none": null, "zero": 0}',
    "CODED": b"aGVs\r\nbG8=\n",
    "YAML": b"base: &b {tls: on, port: 0x50}\ndb: {<<: *b, pin: 0123, day: 2020-01-02, 7: ~}",
    "EMPTY": b"",
    "SECRET": f"{CANARY}: %d".encode(),
}
AS_IN_GO = {
    "{{ .TEXT | toString | trim }}": 'a"b\\c\n\t<é&>\x1c',
    "{{ .CODED | b64dec }}": "hello",
    '{{ "v1.2.v" | trimPrefix "v" | trimSuffix ".v" | trimSuffix "1" }}': "1.2",
    '{{ "a-b-c" | replace "-" "_" }} {{ replace "" "." "aé" }}': "a_b_c .a.é.",
    "{{ upper .LETTERS }} {{ lower .LETTERS }}": "AßǄİΣᾼ aßǆi\u03c3ᾳ",
    "{{ .TEXT | quote }}": r'" \u3000a\"b\\c\n\t<é&>\x1c\u0085"',
    "{{ quote .BINARY .EMPTY }}": rf'"\xff\x00\x7f\u200b🔑{CANARY}" ""',
    '{{ "a\\n\\nb" | indent 2 }}{{ "c" | nindent 1 }}': "  a\n  \n  b\n c",
    '{{ .EMPTY | default "d" }} {{ default "d" "0" }} {{ default "d" false }}': "d 0 d",
    '{{ index . "absent" | default .EMPTY | default "d" }}': "d",
    '{{ if index . "absent" }}yes{{ else }}no{{ end }}': "no",
    '{{ printf "%s=%q 100%%" "a" "b\\n" }}': 'a="b\\n" 100%',
    '{{ dict "z" 1 "a" (dict "b" true) "t" .TEXT | toJson }}': (
        '{"a":{"b":true},"t":" \u3000a\\"b\\\\c\\n\\t\\u003cé\\u0026\\u003e\\u001c\x85","z":1}'
    ),
    "{{ (fromJson .JSON).db.port }} {{ (.JSON | fromJson).db.tls }}": "5432 false",
    '{{ index (fromJson .JSON) "db" "hosts" 1 }}': "b",
    "{{ (fromJson .JSON).db | toJson }}": '{"hosts":["a","b"],"port":5432,"tls":false}',
    "{{ (fromJson .JSON).db.port | toString | toJson }}": '"5432"',
    '{{ (fromJson .JSON).none | default "d" }} {{ (fromJson .JSON).zero | default 7 }}': "d 7",
    '{{ sha256sum "abc" }}': "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad",
    """{{ squote "it's" 1 true }}""": "'it's' '1' 'true'",
    '{{ print "a" 1 2.50 "b" true false -3 }}': "a1 2.5btrue false -3",
    '{{ printf "%v %v %d %d" "a" true 12 (len "é") }}': "a true 12 2",
    '{{ trimAll "é-" "-éa-bé" }}|{{ trimAll "ab" "abba" }}': "a-b|",
    '{{ urlquery "a b+~/é" 1 }}': "a+b%2B~%2F%C3%A91",
    "{{ untilStep 3 0 -1 | toJson }}{{ untilStep 0 3 0 | len }}": "[3,2,1]0",
    '{{ untilStep 0 5 2 | join "," }}': "0,2,4",
    '{{ splitList "," "a,,b" | toJson }} {{ splitList "" "aé" | join "-" }}': '["a","","b"] a-é',
    '{{ list 1 "a" true (fromJson "null") | join ", " }} {{ join "," "one" }}': "1, a, true one",
    '{{ (fromJson .JSON).db | keys | sortAlpha | join "," }}': "hosts,port,tls",
    '{{ hasKey (fromJson .JSON) "none" }} {{ hasKey (dict) "a" }}': "true false",
    '{{ contains "b" "abc" }} {{ contains "abc" "b" }}': "true false",
    '{{ lt "10" "9" }} {{ lt 10 9 }} {{ ge (fromJson "1.5") 1.5 }}': "true false true",
    '{{ regexReplaceAll `(\\w+)@|x*` "a@b" "${1}_$1_" }}': "a_b_",
    '{{ required "m" 0 }} {{ required "m" false }}': "0 false",
    "{{ fromYaml .YAML | toJson }}": (
        '{"base":{"port":80,"tls":true},'
        '"db":{"7":null,"day":"2020-01-02","pin":83,"port":80,"tls":true}}'
    ),
    '{{ dict "a10" (list 1.5 (dict)) "a9" "x\\ny\\n" "_" "no" "B" "a: b" | toYaml }}': (
        "_: \"no\"\nB: 'a: b'\na9: |\n  x\n  y\na10:\n- 1.5\n- {}"
    ),
    '{{ list "1e3" "2020-1-2" "1:20" "" "🔑" (fromJson "1234567.5") | toYaml }}': (
        '- "1e3"\n- "2020-1-2"\n- "1:20"\n- ""\n- "\\U0001F511"\n- 1.2345675e+06'
    ),
    '{{ print (indent 81 "" | replace " " "a") " b" | toYaml }}': "a" * 81 + "\n  b",
}
REFUSED = {
    "{{ .SECRET | b64dec }}": "something other than standard base64",
    '{{ "aGk" | b64dec }}': "something other than standard base64",
    "{{ untilStep 0 .SECRET 1 }}": "takes whole numbers",
    "{{ .BINARY | upper }}": "not UTF-8",
    "{{ .BINARY | lower }}": "not UTF-8",
    "{{ .BINARY | toJson }}": "not UTF-8",
    '{{ dict .BINARY "" | toJson }}': "not UTF-8",
    "{{ .SECRET | fromJson }}": "something that is not JSON",
    '{{ fromJson "NaN" }}': "something that is not JSON",
    '{{ printf `"%s\\udc80"` .SECRET | fromJson }}': "not UTF-8",
    f'{{{{ fromJson "{"[" * 99}{"]" * 99}" }}}}': "nested deeper than the limit",
    '{{ printf .SECRET "a" }}': '%d in "printf" takes a whole number',
    '{{ printf (print .SECRET "%x") 1 2 }}': "knows only %s, %q, %v, %d and %%",
    '{{ printf "%s %s" .SECRET }}': "one argument for each",
    "{{ indent .SECRET .SECRET }}": "take a whole number first",
    "{{ nindent .SECRET .SECRET }}": "take a whole number first",
    "{{ dict .SECRET }}": "in pairs",
    '{{ dict "a" .SECRET }}': "cannot print a mapping or a list",
    "{{ (fromJson .JSON).none }}": "cannot print a JSON null",
    "{{ (fromJson .JSON).db.prot }}": '"prot" is not in the mapping or list',
    "{{ (.SECRET).a }}": "a mapping or a list has members",
    "{{ index . .SECRET }}": "the key that the template computes",
    "{{ index .Vars .SECRET }}": "the key that the template computes",
    '{{ index (dict .SECRET "") .TEXT }}': "the key that the template computes",
    f'{{{{ index (dict .SECRET "") "{CANARY[:-1]}: %d" }}}}': "is not in the mapping",
    '{{ index . "absent" }}': '"absent" is not a key of this GenesisSecret',
    '{{ index . "absent" | default (index . "other") }}': '"other" is not a key',
    '{{ .absent | default "d" }}': '"absent" is not a key',
    '{{ eq (fromJson .JSON).zero "0" }}': "cannot compare text with a number",
    '{{ htpasswd .SECRET "a" }}': 'no user name with ":"',
    '{{ bcrypt (printf "%s%s%s%s" .SECRET .SECRET .SECRET .SECRET) }}': "bcrypt's 72 bytes",
    '{{ .SECRET | replace "a" }}': '"replace" takes 3 argument(s), not 2',
    '{{ required "set EMPTY" .EMPTY }}': 'a required value is absent or empty: "set EMPTY"',
    '{{ required "set it" (index . "absent") }}': 'absent or empty: "set it"',
    "{{ required .SECRET .EMPTY }}": "the template computes its message",
    '{{ required (default "m" .SECRET) .EMPTY }}': "the template computes its message",
    "{{ range $key, $_ := dict .SECRET 1 }}{{ index $ $key }}{{ end }}": "the template computes",
    '{{ regexReplaceAll (print "(" .SECRET) "" "" }}': "regular expression that is not supported",
    '{{ regexReplaceAll "a" .BINARY "" }}': "not UTF-8",
    '{{ trimAll "é" .BINARY }}': "not UTF-8",
    "{{ keys .SECRET }}": "take a mapping",
    "{{ len 1 }}": "takes text, a list or a mapping",
    "{{ lt .SECRET 1 }}": "cannot compare text with a number",
    "{{ lt true false }}": "compare only text or numbers",
    '{{ list (list .SECRET) | join "," }}': "cannot print a mapping or a list",
    "{{ .BINARY | toYaml }}": "not UTF-8",
    "{{ .TEXT | toYaml }}": "a control character",
    '{{ fromJson "9007199254740993" | toYaml }}': "cannot hold one of these numbers",
    "{{ dict (indent 1100 .SECRET) 1 | toYaml }}": "no key of more than",
    "{{ .SECRET | fromYaml }}": "something that is not YAML",
    "{{ list .SECRET | toYaml | fromYaml }}": "YAML that is not a mapping",
    "{{ (fromYaml .YAML).db.pin }}": "would not print this number",
    '{{ fromYaml "a: 1\\n---\\nb: 2" }}': "a second document",
    '{{ fromYaml "a: !!binary aGk=" }}': "a tag other than !!str",
    '{{ fromYaml "a: !%ed%a0%80 b" }}': "something that is not YAML",
    '{{ fromYaml "a: &a [*a]" }}': "an alias to no anchor, or to one around it",
    """{{ fromYaml "{1: a, '1': b}" }}""": "two keys that are the same",
    '{{ filterPEM "CERTIFICATE" .SECRET }}': "has no PEM block of that type",
    **{
        f'{{{{ dict "a" .SECRET | {call} }}}}': "cannot print a mapping"
        for call in ("toString", "trim", 'trimPrefix "a"', 'trimSuffix "a"', "quote", "bcrypt")
    },
}


@pytest.fixture
def render(repo):
    lines = (f"{key}={base64.b64encode(value).decode()}\n" for key, value in VALUES.items())
    repo.write("secrets.env", "".join(lines))
    hidden = {key: {"mapTo": key, "decode": "base64", "emit": False} for key in VALUES}
    return lambda text: repo.manifest("app", secrets=[{"items": hidden}], templates={"OUT": text})


@pytest.mark.parametrize("template", AS_IN_GO)
def test_a_result_is_gos(repo, render, template):
    render(template)
    assert repo.warnings() == ""
    assert repo.data() == {"OUT": AS_IN_GO[template].encode()}


@pytest.mark.parametrize("template", REFUSED)
def test_an_error_is_located_and_holds_no_value(repo, render, template):
    render(template)
    errors = repo.errors("build")
    assert REFUSED[template] in errors
    assert errors.startswith("app.yaml:")


def test_a_number_keeps_its_digits_where_go_would_round_it(repo, render):
    numbers = "[12345678901234567890,1.10,1000000]"
    render(f'{{{{ fromJson "{numbers}" | toJson }}}} {{{{ index (fromJson "{numbers}") 2 }}}}')
    assert repo.data() == {"OUT": f"{numbers} 1000000".encode()}


def test_the_dot_as_json_has_the_keys_and_no_variable(repo):
    repo.manifest("app", static={"B": "2", "A": "1"}, templates={"OUT": "{{ toJson . }}"})
    assert repo.data()["OUT"] == b'{"A":"1","B":"2"}'


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ('regexReplaceAll "(" ""', "is not supported"),
        ('printf "%x"', "knows only %s"),
        ('indent "2"', "a whole number"),
        ("dict", "in pairs"),
    ],
)
def test_check_finds_a_wrong_call_without_the_values(repo, render, call, message):
    render(f"{{{{ {call} .SECRET }}}}")
    assert message in repo.errors()


BIG = '(indent 15000000 "")'


@pytest.mark.parametrize(
    "template",
    [
        '{{ indent 999999999999999 "a" }}',
        '{{ "\\n" | nindent 9000000 }}',
        f'{{{{ replace " " {BIG} "{" " * 1000}" }}}}',
        f'{{{{ replace "" {BIG} "{" " * 1000}" }}}}',
        f'{{{{ printf "{"%s" * 100}" {BIG * 100} }}}}',
        f'{{{{ dict {f"""  "a" {BIG}""" * 100} | toJson }}}}',
        "{{ " + f'printf "%s%s" {BIG} (' * 60 + '""' + ")" * 60 + " }}",
        f"{{{{ {BIG} }}}}" * 100,
        f'{{{{ {BIG} | replace " " "\\a" | quote }}}}',
    ],
    ids=range(9),
)
def test_the_limit_holds_while_the_output_is_built(repo, render, template):
    render(template)
    tracemalloc.start()
    try:
        assert "passes the limit of 16 MiB" in repo.errors()
        assert tracemalloc.get_traced_memory()[1] < 200_000_000
    finally:
        tracemalloc.stop()


OUT = [output("app")]


@pytest.fixture
def with_file(repo):
    repo.write("secrets.env", f"TOKEN={CANARY}\n")
    files = {"app.conf": "config/{{ .Vars.app }}.conf"}
    repo.spec["vars"] = {"app": "shop"}
    repo.manifest("in/app", secrets=[{"items": items("TOKEN")}], templateFiles=files, outputs=OUT)
    return repo


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode(),
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
    ],
)
def test_a_template_file(with_file, saved):
    with_file.write("config/shop.conf", saved("[{{ .Vars.app }}]\ntoken = {{ .TOKEN }}\n"))
    assert with_file.data()["app.conf"] == f"[shop]\ntoken = {CANARY}\n".encode()


@pytest.mark.parametrize(
    ("action", "message"),
    [
        ("{{ .TOKN }}", '"TOKN" is not a key'),
        ("{{ .Vars.ap }}", 'the variable "ap" is not set'),
        ("{{ range .TOKEN }}", 'this "range" has no {{ end }}'),
        ("{{ .TOKEN | uper }}", 'the template function "uper" is not supported\n  did you mean'),
    ],
)
def test_an_error_is_located_in_the_template_file(with_file, action, message):
    with_file.write("config/shop.conf", f"{CANARY}\n\nkey = {action}\n")
    assert f"config/shop.conf:3:7: error: {message}" in with_file.errors()


def test_a_template_file_that_is_missing_empty_or_named_twice(with_file):
    assert "in/app.yaml:12:15: error: cannot read config/shop.conf" in with_file.errors()
    with_file.write("config/shop.conf", "")
    assert "the template config/shop.conf is empty" in with_file.errors()
    with_file.manifest("in/app", templates={"A": ""}, templateFiles={"A": "a"}, outputs=OUT)
    assert '"A" is in both "templates" and "templateFiles"' in with_file.errors()


def test_the_templates_of_a_run_share_a_limit(repo):
    templates = {f"T{number}": '{{ indent 16000000 "" }}' for number in range(300)}
    repo.manifest("app", templates=templates, outputs=[])
    tracemalloc.start()
    try:
        errors = repo.errors("build")
        assert tracemalloc.get_traced_memory()[1] < 300_000_000
    finally:
        tracemalloc.stop()
    assert errors.startswith("app.yaml:")
    assert "limit of 128 MiB" in errors
