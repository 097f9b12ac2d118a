"""`build --format dotenv` and `env-file`, read by real shells, python-dotenv and kubectl."""

import json
import subprocess

import pytest
from dotenv import dotenv_values
from hypothesis import given
from hypothesis import strategies as st

from tazuna_pulumi.cli.dotenv import dotenv_value
from tests.documents import soup
from tests.support import CANARY, decoded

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


@pytest.mark.parametrize("key", ["$(>ran)", "db.password", "a-b", "1a", "é"])
def test_a_key_that_is_no_variable_is_an_error(repo, key):
    repo.manifest("app", static={key: CANARY}, outputs=[{"stdout": {}}])
    assert "is not the name of a shell variable" in repo.errors("build", "--format=dotenv")


@pytest.mark.parametrize("form", ["dotenv", "env-file"])
def test_a_key_of_two_manifests_must_have_one_value(repo, form):
    repo.manifest("one", static={"A": "1"})
    repo.manifest("two", static={"A": "1"})
    assert repo.run("build", f"--format={form}", "--show-secrets").out == "A=1\n"
    assert repo.run("build", f"--format={form}").out == "# A=<masked>\n"
    repo.manifest("two", static={"A": CANARY})
    errors = repo.errors("build", f"--format={form}", "--show-secrets")
    assert 'two.yaml:2:3: error: "A" has another value in the manifest "one"' in errors


def test_kubectl_reads_an_env_file_exactly(repo, servers):
    values = {f"K{n}": f"{sign}a{sign}" for n, sign in enumerate(SIGNS) if sign not in "\r\n"}
    values |= {"db.password": "'quoted' # kept", "EMPTY": "", "L": "x" * (65536 - len("L=\n"))}
    repo.manifest("app", static=values)
    text = repo.run("build", "--format=env-file", "--show-secrets").out
    path = repo.write("out.env", text.encode())
    command = f"kubectl create secret generic a --dry-run=client -o json --from-env-file={path}"
    read = decoded(json.loads(subprocess.check_output(command.split())))
    assert read == {key: value.encode() for key, value in values.items()}


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("A", f"{CANARY}\n", "has a line break"),
        ("A", f"{CANARY}\r", "has a line break"),
        ("A", "\0", "is binary"),
        ("A", "x" * 65534, "passes the 64 KiB"),
        ("1A", "1", "cannot be a key"),
        ("#A", "1", "cannot be a key"),
    ],
    ids=lambda each: each[:20],
)
def test_an_env_file_refuses_what_its_readers_would_misread(repo, key, value, message):
    repo.manifest("app", static={key: value}, outputs=[])
    assert message in repo.errors("build", "--format=env-file", "--show-secrets")
