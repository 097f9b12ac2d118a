"""`build --format dotenv`, read by real shells and by python-dotenv with its expansion on."""

import subprocess

import pytest
from dotenv import dotenv_values
from hypothesis import given
from hypothesis import strategies as st

from tazuna_pulumi.cli.dotenv import dotenv_value
from tests.unit.documents import soup

SIGNS = [*"'\"\\$`#= \t\r\n!~*?&|;:<>(){}[]%^+,./@-0é", "$HOME", "${HOME}", "$(id)", "\\n", "a"]


def sourced(shell, path, keys):
    script = '. "$0"; printf "%s\\0" ' + " ".join(f'"${key}"' for key in keys)
    done = subprocess.run([shell, "-c", script, path], capture_output=True, check=True)
    return done.stdout.decode().split("\0")[:-1]


def printed(repo, values):
    repo.manifest("app", static=values, outputs=[{"stdout": {}}])
    result = repo.run("build", "--format=dotenv", "--show-secrets")
    return repo.write("out.env", result.out.encode()), result.err


@given(st.lists(soup(*SIGNS), min_size=1, max_size=10))
def test_a_shell_gets_any_value_and_a_loader_any_without_a_warning(tmp_path, values):
    spelled = {f"K{number}": dotenv_value(value) for number, value in enumerate(values)}
    path = tmp_path / "out.env"
    path.write_bytes("".join(f"{key}={text}\n" for key, (text, _) in spelled.items()).encode())
    assert sourced("sh", path, spelled) == sourced("bash", path, spelled) == values
    loaded = dotenv_values(path)
    for value, (key, (_, trouble)) in zip(values, spelled.items(), strict=True):
        assert trouble or loaded[key] == value


@pytest.mark.parametrize(
    "value",
    ["pa$word", "$(id) `id`", "it's", "it's\ntwo lines", "it's 5$", 'a\\\\b "c"\\', "~", "${"],
)
def test_both_get_the_bytes(repo, value):
    path, warnings = printed(repo, {"A": value})
    assert (sourced("sh", path, "A"), dotenv_values(path), warnings) == ([value], {"A": value}, "")


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("${HOME}", "expand even in single quotes"),
        ("it's $HOME", "needs a backslash"),
        ("it's `touch ran`", "needs a backslash"),
        ("a\r\nb", "has a carriage return"),
    ],
)
def test_where_no_spelling_serves_both_the_shell_wins_with_a_warning(repo, value, message):
    path, warnings = printed(repo, {"A": value})
    assert sourced("sh", path, "A") == [value]
    assert dotenv_values(path) != {"A": value}
    assert 'warning: "A" ' in warnings
    assert message in warnings


def test_a_key_that_is_no_variable_gets_a_warning_and_stays_text(repo):
    values = {"$(>ran)": "1", "tls.crt": "2"}
    path, warnings = printed(repo, values)
    assert warnings.count("is not the name of a shell variable") == 2
    assert dotenv_values(path) == values
    subprocess.run(["sh", path], capture_output=True, check=False)
    assert not (repo.folder / "ran").exists()
