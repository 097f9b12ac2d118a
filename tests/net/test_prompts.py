"""Tools that ask on the terminal: the real sops with a locked key, and the stand-in for `op`."""

import os
import pty
import subprocess
import sys

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.support import CANARY, assert_no_canary, items

BUILD = [sys.executable, "-m", "tazuna_pulumi", "build"]
# The first terminal that a session's leader opens becomes the session's own.
ON_TERMINAL = """
import os, signal, sys
os.open(sys.argv[1], os.O_RDWR)
for number in (signal.SIGTTIN, signal.SIGTTOU):
    signal.signal(number, signal.SIG_DFL)
os.execv(sys.argv[2], sys.argv[2:])
"""


def errors(*command):
    done = subprocess.run(
        command, start_new_session=True, capture_output=True, text=True, timeout=50, check=False
    )
    assert (done.returncode, done.stdout) == (1, "")
    assert_no_canary(done.stderr)
    return done.stderr


@pytest.fixture
def on_terminal():
    """The errors of `build` on a pseudo-terminal at which nobody types."""
    ends = pty.openpty()
    yield lambda: errors(sys.executable, "-c", ON_TERMINAL, os.ttyname(ends[1]), *BUILD)
    for end in ends:
        os.close(end)


@pytest.fixture
def locked_key(repo, monkeypatch):
    key = rsa.generate_private_key(65537, 2048)
    pem, ssh = serialization.Encoding.PEM, serialization.Encoding.OpenSSH
    lock = serialization.BestAvailableEncryption(b"passphrase")
    public = key.public_key().public_bytes(ssh, serialization.PublicFormat.OpenSSH)
    private = key.private_bytes(pem, serialization.PrivateFormat.TraditionalOpenSSL, lock)
    repo.write("id_rsa.pub", public)
    monkeypatch.setenv("SOPS_AGE_SSH_PRIVATE_KEY_FILE", str(repo.write("id_rsa", private)))
    path = repo.write("values.yaml", f"A: {CANARY}\n")
    subprocess.run(["sops", "--encrypt", "--in-place", "--age", public, path], check=True)
    repo.provider("source", "sops", path="values.yaml")
    repo.manifest("app", provider="source", secrets=[{"all": True}])


def test_sops_with_a_locked_key(locked_key, on_terminal):
    assert '"sops" prompts on the terminal, where it cannot be answered' in on_terminal()
    assert "the key for values.yaml is locked, and sops has no terminal" in errors(*BUILD)


def test_op_without_an_account(repo, op, on_terminal):
    op.fail(prompt=True)
    for name in ("one", "two"):
        entry = {"uri": f"op://h/prod/{name}", "items": items("a")}
        repo.manifest(name, provider="", secrets=[entry])
    assert '"op" prompts on the terminal, where it cannot be answered' in on_terminal()
    assert len(op.calls()) == 1
