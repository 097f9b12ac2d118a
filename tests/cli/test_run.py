"""`run`, in a process of its own, as it becomes the command."""

import ast
import base64
import signal
import subprocess
import sys

import pytest

from tests.support import CANARY, assert_no_canary, items

RUN = [sys.executable, "-m", "tazuna_pulumi", "run"]
SHOW = [sys.executable, "-c", "import os, sys; print((dict(os.environb), sys.argv[1:]))"]


def run(*arguments):
    done = subprocess.run([*RUN, *arguments], capture_output=True, text=True, check=False)
    assert_no_canary(done.stderr)
    return done


def binary(repo, data):
    repo.write("secrets.env", f"A={base64.b64encode(data).decode()}\n")
    repo.manifest("app", secrets=[{"items": {"A": {"mapTo": "A", "decode": "base64"}}}])


def test_the_command_gets_exact_values_and_its_own_arguments(repo, monkeypatch):
    monkeypatch.setenv("A", "replaced")
    monkeypatch.setenv("KEPT", "yes")
    binary(repo, value := f"{CANARY} $x 'é'\n".encode() + b"\xff")
    repo.manifest("more", static={"EMPTY": "", "PATH": "/nowhere"}, outputs=[])
    variables, arguments = ast.literal_eval(run("--", *SHOW, "--", "-m", "$A").stdout)
    assert [variables[name] for name in (b"A", b"EMPTY", b"KEPT")] == [value, b"", b"yes"]
    assert arguments == ["--", "-m", "$A"]
    assert run("--", "sh", "-c", "exit 42").returncode == 42


def test_only_the_named_manifests_are_read(repo, op):
    repo.values(A="1")
    repo.manifest("db", provider="", secrets=[{"uri": "op://h/v/i", "items": items("B")}])
    assert run("--manifest", "app", "--", "sh", "-c", "echo $A").stdout == "1\n"
    assert op.calls() == []
    done = run("--manifest", "ap", "--", "echo", "ran")
    assert (done.returncode, done.stdout) == (1, "")
    assert 'did you mean "app"?' in done.stderr


def test_signals_reach_the_command(repo):
    repo.values(A="1")
    script = "trap 'exit 7' TERM; echo ready; while :; do sleep 0.05; done"
    with subprocess.Popen([*RUN, "--", "sh", "-c", script], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.terminate()
    assert process.returncode == 7
    assert run("--", "sh", "-c", "kill -PIPE $$").returncode == -signal.SIGPIPE


def test_keys_may_repeat_only_with_one_value(repo):
    repo.values(A=CANARY, B="same")
    repo.manifest("other", static={"A": "other", "B": "same"})
    done = run("--", "echo", "ran")
    assert (done.returncode, done.stdout, done.stderr.count("error")) == (1, "", 1)
    assert '"A" has different values in the manifests "app" and "other"' in done.stderr


@pytest.mark.parametrize(
    ("data", "reason"), [(b"a\0b", "a NUL byte"), (b"x" * 2**17, "128 KiB")], ids=["NUL", "long"]
)
def test_a_value_that_cannot_be_a_variable(repo, data, reason):
    binary(repo, data)
    done = run("--", "echo", "ran")
    assert (done.returncode, done.stdout) == (1, "")
    assert '"A" cannot be a variable' in done.stderr
    assert reason in done.stderr


@pytest.mark.parametrize(
    "name", ["BASH_ENV", "LD_PRELOAD", "PATH", "NODE_OPTIONS", "https_proxy", "ENV"]
)
def test_a_source_controls_the_command_only_through_a_key_that_is_named(repo, name):
    repo.write("secrets.env", f"{name}=/nowhere\nLD_SDK_KEY=1\n")
    repo.manifest("app", secrets=[{"all": True}])
    done = run("--", "echo", "ran")
    assert (done.returncode, done.stdout, done.stderr.count("error:")) == (1, "", 1)
    assert f'"all" brings "{name}", with which the source controls the command' in done.stderr
    repo.manifest("app", secrets=[{"all": True, "items": items(name)}])
    assert run("--", "printenv", name).stdout == "/nowhere\n"


def test_a_variable_called_env_may_name_an_environment(repo):
    repo.write("secrets.env", "ENV=production\n")
    repo.manifest("app", secrets=[{"all": True}])
    assert run("--", "printenv", "ENV").stdout == "production\n"


def test_odd_names(repo):
    repo.manifest("app", static={"tls.crt": "1"})
    assert '"tls.crt" is not the name of a shell variable' in run("--", "true").stderr
    repo.manifest("app", static={"a=b": "1"}, outputs=[])
    assert '"a=b" cannot be a variable' in run("--", "true").stderr


def test_a_command_that_cannot_run_has_a_shells_exit_code(repo):
    repo.values(A="1")
    assert [run("--", name).returncode for name in ("no-such-command", "./app.yaml")] == [127, 126]


@pytest.mark.parametrize("arguments", [[], ["true"], ["--"], ["sh", "--", "true"]])
def test_the_command_stands_after_two_dashes(repo, arguments):
    assert 'then "--", then the command' in run(*arguments).stderr
