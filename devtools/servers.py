"""Starting and stopping servers on loopback."""

import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

_START_SECONDS = 120


def free_port() -> int:
    """Give a port that for a minute only a server that asks for it by number can get."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = listener.getsockname()
        # The side that closes first stays in TIME_WAIT, and the kernel hands out no such port.
        with socket.create_connection(address):
            listener.accept()[0].close()
    return int(address[1])


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def server(
    command: Sequence[str], env: Mapping[str, str], log: Path, ready: Callable[[], bool]
) -> Iterator[None]:
    """Run `command` for the length of the block, which starts once `ready` holds."""
    with log.open("ab") as output:
        process = subprocess.Popen(
            command, env=env, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
    try:
        deadline = time.monotonic() + _START_SECONDS
        while not ready():
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{command[0]} did not start:\n{log.read_text()[-2000:]}")
            time.sleep(0.1)
        yield
    finally:
        # Nothing that these servers hold is worth a graceful stop.
        process.kill()
        process.wait()


@contextmanager
def vault_server(env: Mapping[str, str], folder: Path, *flags: str) -> Iterator[dict[str, str]]:
    """A real `vault server -dev`. Gives the variables that reach it."""
    port, log = free_port(), folder / "vault.log"
    command = ["vault", "server", "-dev", "-dev-no-store-token", "-dev-root-token-id=root"]
    command += [f"-dev-listen-address=127.0.0.1:{port}", *flags]
    with server(command, env, log, lambda: "Development mode should NOT" in log.read_text()):
        yield {"VAULT_ADDR": f"http://127.0.0.1:{port}", "VAULT_TOKEN": "root"}


@contextmanager
def moto_server(env: Mapping[str, str], folder: Path) -> Iterator[str]:
    """moto, a stand-in for AWS. Gives its address."""
    port = free_port()
    command = [sys.executable, "-m", "moto.server", "--host=127.0.0.1", f"--port={port}"]
    with server(command, env, folder / "moto.log", lambda: listens(port)):
        yield f"http://127.0.0.1:{port}"
