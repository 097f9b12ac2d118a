"""Signing in with an exec plugin, beside real kubectl."""

import json
import os
import pty
import signal
import subprocess
import sys
import termios
from contextlib import suppress

import pytest

from tazuna_pulumi.kube.client import SecretsApi
from tazuna_pulumi.kube.kubeconfig import find_connection
from tazuna_pulumi.net.threads import parallel_map
from tests.kube import kubectl
from tests.kube.kubectl import READ
from tests.support import CANARY

both = kubectl.both

VERSION = "client.authentication.k8s.io/v1"
ANSWER = json.dumps({"apiVersion": VERSION, "kind": "ExecCredential", "status": {"token": "%s"}})
PRINT = f"printf '{ANSWER}' \"$TOKEN\""


def plugin(both, script, **settings):
    """Sign in with a shell script, which has the admin's token in TOKEN. Count its runs."""
    runs = both.repo.write("runs", "")
    both.user.clear()
    both.user["exec"] = {
        "apiVersion": VERSION,
        "command": "sh",
        "args": ["-c", f"echo >>runs; {script}"],
        "env": [{"name": "TOKEN", "value": both.token}],
        "interactiveMode": "IfAvailable",
        **settings,
    }
    both.save()
    return lambda: len(runs.read_text())


def test_a_plugin_that_leaves_a_child_holding_stderr(both, monkeypatch):
    monkeypatch.setenv("TAZUNA_PULUMI_TIMEOUT", "10")
    plugin(both, f"sleep 60 >/dev/null & echo $! >>children; {PRINT}")
    try:
        command = ["kubectl", "-n", both.live.name, *READ]
        subprocess.run(command, stderr=subprocess.DEVNULL, stdout=subprocess.PIPE, check=True)
        both.client_reads()
        both.source_reads()
    finally:
        for child in (both.repo.folder / "children").read_text().split():
            with suppress(ProcessLookupError):
                os.kill(int(child), signal.SIGKILL)


def test_a_plugin_that_answers_in_yaml(both):
    status = "status:\n  token: $TOKEN\n  expirationTimestamp: 2999-01-01T00:00:00Z"
    plugin(both, f'echo "apiVersion: {VERSION}\nkind: ExecCredential\n{status}"')
    both.all_read()


def test_a_plugin_is_not_looked_for_on_the_path_that_it_is_given(both):
    plugin(both, PRINT)
    both.user["exec"]["env"].append({"name": "PATH", "value": "/nowhere"})
    both.save()
    both.all_read()


def test_a_plugin_runs_again_when_its_token_is_refused(both):
    runs = plugin(both, f"[ -e ran ] || TOKEN=expired; touch ran; {PRINT}")
    both.kubectl_reads()
    for reads in (both.client_reads, both.source_reads):
        os.remove("ran")
        reads()
    assert runs() == 3 * 2


def test_a_plugin_whose_tokens_are_all_refused(both):
    runs = plugin(both, f"TOKEN={CANARY}; {PRINT}")
    assert "cannot sign in to" in both.client_error()
    assert runs() == 2
    assert "logged in" in both.kubectl().stderr


def test_a_plugin_that_fails_once(both):
    plugin(both, f"[ -e ran ] || {{ touch ran; exit 1; }}; {PRINT}")
    both.kubectl_reads()
    os.remove("ran")
    both.client_reads()


def test_a_plugin_runs_once_for_a_connection(both):
    runs = plugin(both, PRINT)
    assert both.kubectl("get", "secret", "db", "db").returncode == 0
    assert runs() == 1
    connection = find_connection(None, None, None)
    parallel_map(lambda _: SecretsApi(connection).read(both.secret, data=False), range(8))
    assert runs() == 2
    both.client_reads()
    assert runs() == 3


def test_a_missing_plugin_shows_its_install_hint(both):
    plugin(both, "", command="no-such-plugin", installHint="Install it with\nbrew install it")
    assert "Install it with\nbrew install it" in both.kubectl().stderr
    assert "is not on PATH)\n  Install it with\n  brew install it" in both.client_error()
    both.declare_source()
    assert "brew install it" in both.repo.errors("build")


def test_a_plugin_that_always_needs_a_terminal_and_has_none(both):
    runs = plugin(both, PRINT, interactiveMode="Always")
    assert "standard input is not a terminal" in both.kubectl().stderr
    assert "stdin is not a terminal" in both.client_error()
    assert runs() == 0


# The first terminal that a session's leader opens becomes the session's own.
ON_TERMINAL = """
import os, signal, subprocess, sys
name, place, *command = sys.argv[1:]
terminal = os.open(name, os.O_RDWR)
for number in (signal.SIGTTIN, signal.SIGTTOU):
    signal.signal(number, signal.SIG_DFL)
stdin = terminal if place == "stdin" else subprocess.DEVNULL
group = 0 if place == "background" else None
sys.exit(subprocess.call(command, stdin=stdin, process_group=group))
"""
BUILD = [sys.executable, "-m", "tazuna_pulumi", "build"]


class Terminal:
    def __init__(self):
        self.keyboard, self.device = pty.openpty()
        os.set_blocking(self.keyboard, False)

    def run(self, place, command, typed=""):
        os.write(self.keyboard, typed.encode())
        command = [sys.executable, "-c", ON_TERMINAL, os.ttyname(self.device), place, *command]
        return subprocess.run(
            command, start_new_session=True, capture_output=True, text=True, timeout=50
        )

    def shown(self):
        return os.read(self.keyboard, 65536).decode()


@pytest.fixture
def terminal(both):
    both.declare_source()
    opened = Terminal()
    yield opened
    os.close(opened.keyboard)
    os.close(opened.device)


@pytest.mark.parametrize(
    ("mode", "place", "interactive", "read"),
    [
        ("Always", "stdin", "true", "read TOKEN"),
        ("IfAvailable", "stdin", "true", "read TOKEN"),
        ("IfAvailable", "foreground", "false", "read TOKEN </dev/tty"),
        ("Never", "stdin", "false", "[ -t 0 ] || read TOKEN </dev/tty"),
    ],
)
def test_a_plugin_that_prompts(both, terminal, mode, place, interactive, read):
    told = f"""echo "$KUBERNETES_EXEC_INFO" | grep -q '"interactive": *{interactive}' || exit 1"""
    plugin(both, f"{told}; TOKEN=; echo Token: >&2; {read}; {PRINT}", interactiveMode=mode)
    for command in (["kubectl", "-n", both.live.name, *READ], BUILD):
        done = terminal.run(place, command, f"{both.token}\n")
        assert done.returncode == 0, done.stderr
    assert "Token:" in terminal.shown()


def test_a_prompt_ends_at_the_time_limit_and_the_echo_comes_back(both, terminal, monkeypatch):
    monkeypatch.setenv("TAZUNA_PULUMI_TIMEOUT", "1")
    plugin(both, "stty -echo; read TOKEN")
    assert '"sh" timed out after 1 s' in terminal.run("stdin", BUILD).stderr
    assert termios.tcgetattr(terminal.device)[3] & termios.ECHO


def test_in_the_background_a_plugin_can_show_a_code_but_not_prompt(both, terminal):
    plugin(both, f"echo Enter the code 1234 >&2; {PRINT}")
    assert terminal.run("background", BUILD).returncode == 0
    assert "Enter the code 1234" in terminal.shown()
    plugin(both, "read TOKEN </dev/tty")
    assert "prompts on the terminal" in terminal.run("background", BUILD).stderr
