"""Where the lexer finds actions, and what those who ask it make of strings and comments."""

import pytest

from tazuna_pulumi.core.tree import Text
from tazuna_pulumi.files.text.variables import has_variable
from tazuna_pulumi.gocompat.template_lexer import closed_actions
from tazuna_pulumi.onboarding.external_secrets.templates import convert


def words(text, **options):
    return [[token.text for token in action.tokens] for action in closed_actions(text, **options)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a{{ .A | upper }}b{{- end -}}", [[".A", "|", "upper"], ["end"]]),
        ('{{ printf "}} {{" `}}` }}', [["printf", '"}} {{"', "`}}`"]]),
        (r'{{ "\"}}" "\q}}" }}', [[r'"\"}}"', r'"\q}}"']]),
        ('{{/* {{ .A }} " */}}{{ "b" }}', [['/* {{ .A }} " */'], ['"b"']]),
        ("{{/* a }} {{/* b */ c }}", [["/*", "a"], ["/*", "b", "*", "/", "c"]]),
        ("{{ $x.a := .B.c }}", [["$x.a", ":=", ".B.c"]]),
        ("{{ .A {{ .B }} {{", [[".B"]]),
        ("{{{{raw}}}}", [["{", "raw"]]),
        ('{{ "{{ .A }}"', [[".A"]]),
    ],
)
def test_an_action_ends_at_braces_outside_its_strings_and_comments(text, expected):
    assert words(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (r'"{{ printf \"}}\" }}"', [["printf", r"\"}}\""]]),
        ("'{{ \"a\n  }}\" }}'", [['"a\n  }}"']]),
        ('"{{-\\\n  \\ /* }} */\\\n  \\ -}}"', [["/* }} */"]]),
    ],
)
def test_yaml_may_escape_and_fold_an_action(text, expected):
    assert words(text, in_yaml=True) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('{{ .Vars.a | replace "{{" "" }}', True),
        ('{{ printf "}}%s" .Environment }}', True),
        ("{{ .Vars.a-b }}", True),
        ('{{ ".Vars.a" }}', False),
        ("{{/* not {{ .Environment }} */}}", False),
        ("{{ config.Environment }} {{ (index . 0).Vars }}", False),
    ],
)
def test_a_variable_counts_only_outside_strings_and_comments(text, expected):
    assert has_variable(text) is expected


@pytest.mark.parametrize(
    "comment", ["{{/* no bcrypt here */}}", '{{/* {{ index . "a" | urlquery }} .Vars */}}']
)
def test_the_converter_leaves_a_comment_alone(comment):
    converted = convert(Text.of(comment + '{{ index . "b" }}'), ())
    assert converted.text == comment + '{{ index . "b" | default "" }}'
