"""Seeded property tests: values survive, and no input crashes a parser or leaks into an error."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tazuna_pulumi.cli.dotenv import dotenv_value
from tazuna_pulumi.contract import Failure
from tazuna_pulumi.core.problems import Report
from tazuna_pulumi.core.values import Value
from tazuna_pulumi.files.tazuna.genesis_secret import GenesisSecret
from tazuna_pulumi.files.tazuna.rendering import render_yaml
from tazuna_pulumi.files.tazuna.tazuna_file import TazunaFile
from tazuna_pulumi.files.text.models import Model, validate
from tazuna_pulumi.files.text.reading import decode_text
from tazuna_pulumi.files.text.yaml_reader import parse_yaml
from tazuna_pulumi.files.text.yaml_writer import OneLine, dump_yaml
from tazuna_pulumi.providers.envfile.reading import Reading
from tazuna_pulumi.providers.tfstate.address import parse_address, spell
from tests.documents import ADDRESSES, GENESIS_SECRETS, TAZUNA_FILES, TEMPLATES, damaged, soup
from tests.support import CANARY, assert_no_canary

VALUES = soup(*"'\"\\#$= \t\r\n", "\\n", " #", "export ", "\u3000", "\x1c", "\x85", "\ufeff")
YAML_PIECES = [*"[]{}:,-?|>'\"#%@!\t\n \\", ": ", "- ", "&a ", "*a", "<<: ", "---\n", "!!binary "]
TEMPLATE_PIECES = [
    *'()|."`$\\ \n',
    "{{ ",
    " }}",
    "{{/*",
    "{{ else }}",
    "{{ end }}",
    "not ",
    "true ",
]
ADDRESS_PIECES = [*'.[]"\\0-', "output", "module.", "data.", ".c", "[0]", '["k"]']


def assert_located(report):
    for problem in report.problems():
        assert problem.at.file == "file"
        assert problem.at.line >= 1
        assert_no_canary(str(problem))


def assert_a_fair_share_is_accepted(inputs, accepts):
    """Both outcomes must be common, or the assertions in `accepts` prove little."""
    outcomes = []

    @given(inputs)
    def attempt(drawn):
        outcomes.append(accepts(*drawn))

    attempt()
    assert 0.1 < sum(outcomes) / len(outcomes) < 0.85


def validated(model, parse):
    """The model if there was no error. Every problem must be located."""
    report, document = Report(), None
    with report.collecting():
        document = validate(model, parse(report), report)
    assert document or report.failed
    assert_located(report)
    return None if report.failed else document


def from_yaml(model, text):
    return validated(model, lambda report: parse_yaml(text, "file", report))


def from_template(text, state):
    return validated(TazunaFile, lambda r: render_yaml(text, "file", "prod", lambda *_: state, r))


def holds(found, written):
    """Whether a model has all that was written, unchanged."""
    if isinstance(found, Model):
        fields = type(found).model_fields
        found = {field.alias or name: getattr(found, name) for name, field in fields.items()}
    if isinstance(written, dict):
        return all(holds(found[key], item) for key, item in written.items())
    if isinstance(written, list):
        return all(holds(*pair) for pair in zip(found, written, strict=True))
    return found == written


@given(st.lists(VALUES, min_size=1, max_size=3))
def test_a_value_without_a_warning_survives_dotenv_writing_and_reading(values):
    values = [value for value in values if not dotenv_value(value)[1]]
    text = "".join(f"K{number}={dotenv_value(value)[0]}\n" for number, value in enumerate(values))
    exact, cautious = (Reading(text, "file", dialect).values for dialect in ("dotenv", ""))
    assert [value.text() for value in exact.values()] == values
    for value, read in zip(values, cautious.values(), strict=True):
        assert isinstance(read, Failure) or read.text() == value


@given(VALUES)
def test_without_a_dialect_a_line_is_read_as_tazuna_does_or_refused(typed):
    typed = typed.replace("\n", "").replace("\r", "")
    with Report().collecting():
        read = Reading(f"A={typed}", "file", "").values["A"]
        tazuna = Reading(f"A={typed}", "file", "tazuna").values["A"]
        has_comment_after_quote = typed.strip()[:1] in ("'", '"') and "#" in typed
        assert isinstance(read, Failure) or has_comment_after_quote or read.text() == tazuna.text()


@given(VALUES, VALUES, st.sampled_from(["", "dotenv", "tazuna"]))
def test_any_dotenv_text_gives_values_or_located_errors(before, after, dialect):
    report = Report()
    with report.collecting():
        for field in Reading(f"A={before}{CANARY}{after}", "file", dialect).values.values():
            if isinstance(field, Failure):
                report.error(field.at, field.message, field.hint)
    assert_located(report)


@pytest.mark.parametrize(
    ("model", "files"), [(GenesisSecret, GENESIS_SECRETS), (TazunaFile, TAZUNA_FILES)]
)
def test_valid_yaml_is_read_as_written_and_damage_gives_a_model_or_located_errors(model, files):
    def accepts(text, written, broken):
        assert holds(from_yaml(model, text), written)
        return from_yaml(model, broken) is not None

    assert_a_fair_share_is_accepted(damaged(files, YAML_PIECES), accepts)


@given(soup(*"[]{}*&!|>'\"#%@`\\\t,", ": "), soup(*"[]{}'\"#\\\t,\n", ": ", "\n  "))
def test_no_yaml_error_holds_a_value(before, after):
    text = f"spec:\n  outputs: []\n  static:\n    KEY: {before}{CANARY}{after}\n"
    assert_no_canary(repr(from_yaml(GenesisSecret, text)))


def test_a_valid_template_renders_and_damage_gives_a_model_or_located_errors():
    def accepts(text, written, broken):
        assert holds(from_template(text, CANARY), written)
        for state in (None, f"\n{CANARY}: 1\n{CANARY}: [", f"{{{CANARY}: 1}}"):
            from_template(broken, state)
        return from_template(broken, CANARY) is not None

    assert_a_fair_share_is_accepted(damaged(TEMPLATES, TEMPLATE_PIECES), accepts)


def test_a_valid_address_is_read_and_damage_is_refused_or_survives_being_spelt_again():
    def accepts(text, written, broken):
        assert parse_address(text) == (text, *written)
        try:
            address = parse_address(broken)
        except Failure:
            return False
        again = parse_address(address.owner + spell([0, *address.path])[3:])
        assert (again.owner, again.path) == (address.owner, address.path)
        return True

    assert_a_fair_share_is_accepted(damaged(ADDRESSES, ADDRESS_PIECES), accepts)


@given(st.binary())
def test_a_value_never_prints_itself(data):
    value = Value(data)
    assert f"{value} {value!r} {[value]}" == "Value(<hidden>) Value(<hidden>) [Value(<hidden>)]"


WRITTEN = soup(*YAML_PIECES, *"\r\x85\u2028\ufeff\0", "null", "-----BEGIN A----- ")


@given(st.dictionaries(WRITTEN, WRITTEN))
def test_written_yaml_is_read_back_exactly(texts):
    document, report = {"block": texts, "flow": OneLine(texts)}, Report()
    assert parse_yaml(decode_text(dump_yaml(document).encode(), "file"), "file", report) == document
    assert report.problems() == []
