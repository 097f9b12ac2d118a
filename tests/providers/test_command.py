"""The command provider, with the real `pass` and with small scripts."""

import json
import os
import re

import pytest
import yaml

from tests.support import CANARY, ROOT, items


@pytest.fixture
def ask(repo, monkeypatch):
    """Reads the items through a shell script, which gets the item as $1 and logs its calls."""
    monkeypatch.setenv("TAZUNA_PULUMI_COMMANDS", "other, ./tool")

    def ask(script, *names, entry=None, **settings):
        repo.write("tool", f'#!/bin/sh\necho "start $1" >>log\n{script}\n').chmod(0o755)
        repo.provider("source", "command", **{"run": ["./tool", "{item}"]} | settings)
        entries = [
            {"uri": f"command://{name}"} | (entry or {"items": items(value=f"k{number}")})
            for number, name in enumerate(names or ["a"])
        ]
        repo.manifest("app", provider="source", secrets=entries)

    return ask


def log(repo):
    return (repo.folder / "log").read_text().splitlines() if (repo.folder / "log").exists() else []


@pytest.mark.parametrize(
    ("format", "printed", "value"),
    [
        ("", r" a \n\n", b" a \n"),
        ("text", r"a\r\nb\r\n", b"a\r\nb"),
        ("text", "a", b"a"),
        ("bytes", r"\377\0\n", b"\xff\0\n"),
        ("bytes", r"\n", b"\n"),
    ],
)
def test_text_loses_one_line_end_and_bytes_none(repo, ask, format, printed, value):
    ask(f"printf '{printed}'", format=format)
    assert repo.data() == {"k0": value}


def test_json(repo, ask):
    ask(
        """echo '{"a": 1.10, "b": {"c": "d"}}'""", format="json", entry={"items": items("a", "b.c")}
    )
    assert repo.data() == {"a": b"1.10", "b.c": b"d"}


def test_dotenv_is_read_as_a_file_is(repo, ask):
    script = r"""printf '\357\273\277A="x y"\r\nB=1 #2\r\n'"""
    ask(script, format="dotenv", entry={"all": True})
    assert 'set "dialect: dotenv"' in repo.errors("build")
    ask(script, format="dotenv", dialect="tazuna", entry={"all": True})
    assert repo.data() == {"A": b"x y", "B": b"1 #2"}


@pytest.mark.parametrize(
    ("format", "script", "message"),
    [
        ("text", f"echo {CANARY}; echo {CANARY} >&2; exit 3", "ended with status 3"),
        ("text", f"echo {CANARY} >&2", "printed no value"),
        ("text", "echo", "printed no value"),
        ("bytes", "true", "printed no value"),
        ("json", "echo null", "is no JSON object"),
        ("json", "echo {}", "is no JSON object"),
        ("json", f"""echo '{{"value": "{CANARY}",}}'""", "is no JSON object"),
        ("dotenv", "echo '# nothing'", "sets no variable"),
        ("dotenv", f"echo 'Please log in: {CANARY}'", 'the output of "./tool" for "a":1'),
        ("dotenv", r"printf 'value=\377'", "is not valid UTF-8"),
    ],
)
def test_a_failure_is_an_error_even_for_an_optional_key(repo, ask, format, script, message):
    ask(script, format=format, entry={"items": {"value": {"mapTo": "k", "optional": True}}})
    assert message in repo.errors("build")


def test_after_a_time_out_no_other_call_starts(repo, ask, monkeypatch):
    monkeypatch.setenv("TAZUNA_PULUMI_TIMEOUT", "0.5")
    ask(f"echo {CANARY}; sleep 60", "a", "b", "c")
    assert repo.errors("build").count("timed out") == 1
    assert log(repo) in ([], ["start a"])


@pytest.mark.parametrize("item", ["a b", "$(id);`id`|'\"*", "%41{item}\\1", "a=-b", "op://v/i#f?x"])
def test_an_item_is_one_argument_as_it_is_written(repo, ask, item):
    ask('printf "%s|" "$#" "$@"', item, run=["./tool", "{item}", "--id={item}"])
    assert repo.data() == {"k0": f"2|{item}|--id={item}|".encode()}


@pytest.mark.parametrize(
    ("item", "settings", "message"),
    [
        ("--help", {}, 'an item cannot start with "-"'),
        (" -x", {}, 'an item cannot start with "-"'),
        ("a\nb", {}, "or hold a control character"),
        ("", {}, "this names no item"),
        ("a", {"run": ["./tool"]}, '"run" has no {item}'),
        ("a", {"run": ["./tool", "--{item}"]}, "the item would choose an option"),
        ("a", {"run": ["./{item}"]}, '"run" must start with the name of a program'),
        ("a", {"run": []}, '"run" must start with the name of a program'),
        ("a", {"run": "./tool {item}"}, '"run" must be a list'),
        ("a", {"dialect": "dotenv"}, '"dialect" needs "format: dotenv"'),
        ("a", {"parallel": 25}, '"parallel" can be at most 24'),
    ],
)
def test_check_refuses(repo, ask, item, settings, message):
    ask("echo 1", item, **settings)
    assert message in repo.errors()


def test_text_has_no_other_key_even_if_that_is_optional(repo, ask):
    ask("echo 1", entry={"items": {"password": {"mapTo": "k", "optional": True}}})
    assert 'has the one key "value", and no "password"' in repo.errors()


@pytest.mark.parametrize("printed", ["<nil>", "null"])
def test_a_programs_word_for_nothing_is_in_doubt(repo, ask, printed):
    ask(f"printf '{printed}'", format="bytes")
    errors, data = repo.doubted()
    assert "is what programs print for a key that is missing" in errors
    assert data == {"k0": printed.encode()}


def test_a_json_key_with_two_values_is_in_doubt(repo, ask):
    script = """echo '{"a": "1", "b": {"c": 1}, "a": "2", "b": {"c": 1}}'"""
    ask(script, format="json", entry={"items": items("b")})
    assert repo.data() == {"b": b'{"c":1}'}
    ask(script, format="json", entry={"all": True})
    errors, data = repo.doubted()
    assert '"a" is set twice in its JSON' in errors
    assert data["a"] == b"2"


def test_a_command_without_an_item(repo, ask):
    ask("echo 1", "", run=["./tool"])
    assert repo.data() == {"k0": b"1"}


@pytest.mark.parametrize("allowed", ["", "tool", "./too", "*", "./tool2,sh"])
def test_a_file_alone_runs_nothing(repo, ask, monkeypatch, allowed):
    monkeypatch.setenv("TAZUNA_PULUMI_COMMANDS", allowed)
    ask("echo 1", "a", "b")
    assert repo.errors("build").count('the command "./tool" is not allowed to run') == 1
    assert log(repo) == []


def test_check_and_list_run_nothing(repo, ask):
    ask("echo 1")
    assert [repo.warnings(command) for command in ("check", "list")] == ["", ""]
    assert log(repo) == []


def test_it_runs_in_the_folder_of_the_root_file(repo, ask, monkeypatch):
    ask("pwd")
    monkeypatch.chdir(repo.write("elsewhere/file", "").parent)
    assert repo.data("-f", "../tazuna.yaml") == {"k0": os.fsencode(repo.folder)}


def test_calls_of_one_program_never_overlap_even_from_two_providers(repo, ask):
    ask('sleep 0.05; echo "end $1" >>log; echo 1', "a", "b", "c", "a")
    repo.provider("second", "command", run=["./tool", "{item}"], format="bytes")
    repo.manifest("more", provider="second", secrets=[{"uri": "command://d", "whole": "k"}])
    repo.secrets()
    assert [line.split()[0] for line in log(repo)] == ["start", "end"] * 4


def test_parallel_lets_them_overlap(repo, ask):
    ask('until [ "$(wc -l <log)" -ge 3 ]; do sleep 0.01; done; echo 1', "a", "b", "c", parallel=3)
    assert len(repo.data()) == 3


def test_text_from_terraform_state_cannot_be_an_argument(repo, ask):
    ask("echo 1")
    repo.write("s.tfstate", json.dumps({"version": 4, "outputs": {"o": {"value": CANARY}}}))
    repo.spec["tfstates"] = [
        {"name": "s", "backend": {"type": "local", "local": {"path": "s.tfstate"}}}
    ]
    repo.provider("source", "command", run=["./tool", "{item}", '{{ tfstate "s" "output.o" }}'])
    assert "text from Terraform state may be secret" in repo.errors("build")
    assert log(repo) == []


def recipe(name):
    """The provider of that name in the manual."""
    page = (ROOT / "docs" / "sources" / "command.md").read_text()
    blocks = map(yaml.safe_load, re.findall(r"^```yaml\n(.*?)^```", page, re.M | re.S))
    providers = (each for block in blocks for each in block["spec"].get("providers", ()))
    return next(each for each in providers if each["name"] == name)


def test_the_recipe_for_pass(repo, password_store):
    password_store("shop/db", f"{CANARY}\n".encode())
    password_store("shop/api key", b"first\nuser: second\n")
    repo.providers = [recipe("pass")]

    def ask(item):
        entry = {"uri": f"command://{item}", "items": items("value")}
        repo.manifest("app", provider="pass", secrets=[entry])

    ask("shop/db")
    assert repo.data() == {"value": CANARY.encode()}
    ask("shop/api key")
    assert repo.data() == {"value": b"first\nuser: second"}
    ask("shop/gone")
    assert 'the command "pass" for "shop/gone" ended with status 1' in repo.errors("build")
    ask("shop")
    assert "looks like the listing of a folder" in repo.errors("build")
