"""Converted entries, rewrites and templates give the keys that the operator's give."""

import json

import pytest

from tests.onboarding.external_secrets import (
    config_map,
    datum,
    extract,
    writer,
    written,
)

SECRETS = {
    "a": json.dumps({"user": "app", "pass word": "p w&", "größe": "L", "kept": ""}),
    "b": json.dumps({"user": "other", "x-y": "1"}),
    "encoded": json.dumps({"one": "/wA=", "two": "dHdv\n"}),
}
USER, OTHER = datum("user", "a", "user"), datum("other", "b", "user")
SHAPES = {
    "data wins, wherever it stands": (
        [USER, extract("b"), datum("twice", "a", "user"), datum("twice", "b", "x-y")],
        None,
        {"user": "app", "x-y": "1", "twice": "1"},
    ),
    "the later extract wins": (
        [extract("a", (" |größe", "_")), extract("b")],
        None,
        {"user": "other", "pass_word": "p w&", "_": "L", "kept": "", "x-y": "1"},
    ),
    "rewrites": (
        [extract("b", ("(.*)", "db_$1"), (r"-(\w)", "_${1}_"))],
        None,
        {"db_user": "other", "db_x_y_": "1"},
    ),
    "decoding": (
        [
            extract("encoded", decodingStrategy="Base64"),
            datum("three", "encoded", "two", decodingStrategy="Base64"),
        ],
        None,
        {"one": "\\xff\0", "two": "two", "three": "two"},
    ),
    "a template without data keeps the keys": ([USER], {"type": "x.example/y"}, {"user": "app"}),
    "a template replaces the keys": (
        [extract("a")],
        {"data": {"url": "{{ .user }}:{{ .pass_word | urlquery }}@{{ .größe }}", "port": "5432"}},
        {"url": "app:p+w%26@L", "port": "5432"},
    ),
    "a merging template wins": (
        [extract("b"), datum("mine", "a", "user")],
        {
            "mergePolicy": "Merge",
            "data": {"user": "{{ .user | upper }}", "mine": "<{{ .mine }}>", "x-y": "text"},
        },
        {"user": "OTHER", "mine": "<app>", "x-y": "text"},
    ),
    "templates see what was fetched, not each other": (
        [USER],
        {"data": {"user": "text", "was": "{{ .user }}"}},
        {"user": "text", "was": "app"},
    ),
    "two keys change places": (
        [USER, OTHER],
        {"data": {"user": "{{ .other }}", "other": "{{ .user }}"}},
        {"user": "other", "other": "app"},
    ),
    "the dot has only fetched keys": (
        [USER, OTHER],
        {"data": {"all": "{{ toJson . }}", "text": "t", "name": "{{ .user }}"}},
        {"all": '{"other":"other","user":"app"}', "text": "t", "name": "app"},
    ),
    "index gives nothing for an absent key": (
        [extract("b")],
        {"data": {"k": '{{ index . "x-y" }}|{{ index . "no" -}} |{{ (index . `no`) | b64enc }}|'}},
        {"k": "1|||"},
    ),
    "text that only looks like a call stays": (
        [USER],
        {"data": {"k": 'index . "x" | urlquery {{ "bcrypt | urlquery }}" }} {{ "{{" }}\r\n\t\n'}},
        {"k": 'index . "x" | urlquery bcrypt | urlquery }} {{\r\n\t\n'},
    ),
    "blocks and variables": (
        [extract("b")],
        {
            "data": {
                "all": "{{ range $k, $v := . }}{{ $k }}={{ $v }};{{ end }}",
                "scope": '{{ with .user }}{{ . }}{{ index $ "no" }}{{ else }}x{{ end }}'
                '{{ with index . "no" }}x{{ else }}|{{ index . "no" }}|{{ end }}',
            }
        },
        {"all": "user=other;x-y=1;", "scope": "other||"},
    ),
    "numbered keys": (
        [datum("RULE2", "a", "user")],
        {
            "data": {
                "k": '{{ range $i := untilStep 3 0 -1 }}{{ with index $ (printf "RULE%d" $i) }}'
                "{{ . }}{{ else }}{{ $i }}{{ end }}{{ end }}"
            }
        },
        {"k": "3app1"},
    ),
    "a pull secret": (
        [USER],
        {
            "type": "kubernetes.io/dockerconfigjson",
            "data": {
                ".dockerconfigjson": '{{ dict "auths" (dict "r" (dict "auth" '
                '(printf "%s:x" .user | b64enc))) | toJson }}'
            },
        },
        {".dockerconfigjson": '{"auths":{"r":{"auth":"YXBwOng="}}}'},
    ),
    "data beats a ConfigMap": (
        [USER],
        {
            "templateFrom": [{"configMap": {"name": "t", "items": [{"key": "a"}, {"key": "b"}]}}],
            "data": {"b": "own"},
        },
        {"a": "user = app\n  more\n", "b": "own"},
    ),
}


@pytest.mark.parametrize(("entries", "template", "expected"), SHAPES.values(), ids=SHAPES)
def test_the_shape_of_the_secret(converted, in_vault, entries, template, expected):
    others = [config_map("t", a="user = {{ .user }}\n  more\n", b="{{ .user }}", c="unused")]
    provider = {"vault": in_vault(**SECRETS)}
    assert converted(provider, *entries, template=template, others=others) == expected


def test_writers_of_one_secret_keep_their_templates_apart(converted, in_vault, repo):
    others = [
        writer("b", extract("b"), template={"data": {"B": '{{ .user }}{{ index $ "x-y" }}'}}),
        writer(
            "c", datum("user", "a", "kept"), template={"data": {"C": "<{{ .user }}>", "D": "d"}}
        ),
    ]
    template = {
        "mergePolicy": "Merge",
        "data": {"A": "{{ with .user }}{{ . }}{{ $.user }}{{ end }}"},
    }
    first = {"target": {"creationPolicy": "Orphan"}, "template": template, "others": others}
    data = converted({"vault": in_vault(**SECRETS)}, extract("a", (" |größe", "_")), **first)
    fetched = {"user": "app", "pass_word": "p w&", "_": "L", "kept": ""}
    assert data == fetched | {"A": "appapp", "B": "other1", "C": "<>", "D": "d"}
    assert "merge" not in written(repo)["outputs"][0]["kubernetesSecret"]
