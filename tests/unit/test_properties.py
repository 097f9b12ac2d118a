"""Seeded property tests: values survive, and no input crashes a parser or leaks into an error."""

from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st

from tazuna_pulumi.cli.build import dotenv_value
from tazuna_pulumi.contract.answers import Failure
from tazuna_pulumi.formats.tazuna.genesis_secret import GenesisSecret
from tazuna_pulumi.formats.tazuna.rendering import render_yaml
from tazuna_pulumi.formats.tazuna.tazuna_file import TazunaFile
from tazuna_pulumi.problems import Report
from tazuna_pulumi.providers.envfile.dialects import parse_envfile
from tazuna_pulumi.providers.tfstate.address import parse_address, spell
from tazuna_pulumi.text.models import validate
from tazuna_pulumi.text.yaml_reader import parse_yaml
from tazuna_pulumi.values import Value
from tests.support import CANARY, assert_no_canary

CHARACTERS = st.characters(codec="utf-8", exclude_characters="\0")


def soup(*pieces):
    """Text made mostly of a format's own pieces, which finds more than random characters do."""
    piece = st.sampled_from(pieces) | st.sampled_from(pieces) | CHARACTERS
    return st.lists(piece, max_size=25).map("".join)


VALUES = soup(*"'\"\\#$= \t\r\n", "\\n", " #", "export ", "\u3000", "\x1c", "\x85", "\ufeff")
YAML = soup(
    *"[]{}:,-?|>'\"#%@!\t\n ",
    *(": ", "- ", "\n  ", "&a ", "*a", "<<: ", "---\n", "!!binary ", "null", "\\"),
    *("spec: ", "static: ", "outputs: ", "secrets: ", "items: ", "manifests: ", "providers: "),
)
TEMPLATES = soup(
    *'()|."`$\\ \n',
    *("{{ ", " }}", "{{- ", " -}}", "{{/*", "*/}}", "{{ if ", "{{ else }}", "{{ end }}", "a: "),
    *(".Environment ", "eq ", "not ", "and ", "true ", '"x" ', "tfstate ", 'tfstateJSON "s" "a"'),
)


def assert_located(report):
    for problem in report.problems():
        assert problem.at.file == "file"
        assert problem.at.line >= 1
        assert_no_canary(str(problem))


@given(st.lists(VALUES, min_size=1, max_size=3))
def test_any_value_survives_dotenv_writing_and_reading(values):
    text = "".join(f"K{number}={dotenv_value(value)}\n" for number, value in enumerate(values))
    exact, cautious = (parse_envfile(text, "file", dialect).values for dialect in ("dotenv", ""))
    assert [value.text() for value in exact.values()] == values
    for value, read in zip(values, cautious.values(), strict=True):
        assert isinstance(read, Failure) or read.text() == value


@given(VALUES)
def test_without_a_dialect_a_line_is_read_as_tazuna_does_or_refused(typed):
    typed = typed.replace("\n", "").replace("\r", "")
    with Report().collecting():
        read = parse_envfile(f"A={typed}", "file", "").values["A"]
        tazuna = parse_envfile(f"A={typed}", "file", "tazuna").values["A"]
        has_comment_after_quote = typed.strip()[:1] in ("'", '"') and "#" in typed
        assert isinstance(read, Failure) or has_comment_after_quote or read.text() == tazuna.text()


@given(VALUES, VALUES, st.sampled_from(["", "dotenv", "tazuna"]))
def test_any_dotenv_text_gives_values_or_located_errors(before, after, dialect):
    report = Report()
    with report.collecting():
        for field in parse_envfile(f"A={before}{CANARY}{after}", "file", dialect).values.values():
            if isinstance(field, Failure):
                report.error(field.at, field.message, field.hint)
    assert_located(report)


@given(YAML, st.sampled_from([GenesisSecret, TazunaFile]))
def test_any_yaml_text_gives_a_model_or_located_errors(text, model):
    report, document = Report(), None
    with report.collecting():
        document = validate(model, parse_yaml(text, "file", report), report)
    assert document or report.failed
    assert_located(report)


@given(soup(*"[]{}*&!|>'\"#%@`\\\t,", ": "), soup(*"[]{}'\"#\\\t,\n", ": ", "\n  "))
def test_no_yaml_error_holds_a_value(before, after):
    report = Report()
    text = f"spec:\n  outputs: []\n  static:\n    KEY: {before}{CANARY}{after}\n"
    with report.collecting():
        validate(GenesisSecret, parse_yaml(text, "file", report), report)
    assert_located(report)


@given(
    TEMPLATES, st.sampled_from([None, CANARY, f"\n{CANARY}: 1\n{CANARY}: [", f"{{{CANARY}: 1}}"])
)
def test_any_template_gives_a_model_or_located_errors(text, state_value):
    report, document = Report(), None
    with report.collecting():
        node = render_yaml(text, "file", "prod", lambda *_: state_value, report)
        document = validate(TazunaFile, node, report)
    assert document or report.failed
    assert_located(report)


@given(soup(*'.[]"\\0-', "output", "module.", "data.", "a.b", ".c", "[0]", '["k"]'))
def test_any_address_is_refused_or_survives_being_spelt_again(text):
    with suppress(ValueError):
        address = parse_address(text)
        assert parse_address(address.owner + spell([0, *address.path])[3:]) == address


@given(st.binary())
def test_a_value_never_prints_itself(data):
    value = Value(data)
    assert f"{value} {value!r} {[value]}" == "Value(<hidden>) Value(<hidden>) [Value(<hidden>)]"
