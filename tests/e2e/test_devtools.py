"""The demo, and running a command in the sandbox."""

import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support import ROOT, assert_no_warning

pytestmark = pytest.mark.usefixtures("servers")

DEVTOOLS = [sys.executable, "-m", "devtools"]


def processes_in(folder):
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            found += [path] * (bytes(folder) in path.read_bytes())
    return found


def test_the_demo_deploys_the_quickstart_and_shows_no_value():
    done = subprocess.run(
        [*DEVTOOLS, "demo"], cwd=ROOT, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "API_TOKEN:     15 bytes" in done.stdout
    assert "1 to update" in done.stdout
    assert (done.stdout + done.stderr).count("deployment/web   env  will be restarted") == 2
    assert '{"tazuna-pulumi/restarted-for":"app-config@' in done.stdout
    assert 'secretName : "app-config"' in done.stdout
    assert "made-up" not in done.stdout + done.stderr
    assert_no_warning(done.stdout + done.stderr)


def test_ctrl_c_stops_everything_that_the_demo_started(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with subprocess.Popen(
        [*DEVTOOLS, "demo"],
        cwd=ROOT,
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as demo:
        next(line for line in demo.stdout if b"Deploy the example" in line)
        assert processes_in(tmp_path)
        demo.send_signal(signal.SIGINT)
        demo.communicate()
    assert demo.returncode == 130
    assert processes_in(tmp_path) == []
    assert list(tmp_path.glob("tazuna-pulumi-*")) == []


def test_run_gives_a_command_a_cluster_and_returns_its_exit_code():
    command = [*DEVTOOLS, "run", "--", "sh", "-c", "kubectl get namespace default && exit 7"]
    assert subprocess.run(command, cwd=ROOT, check=False).returncode == 7
