"""Runs a command line tool within limits of time and size, so that it ends with this process."""

import os
import shutil
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from subprocess import DEVNULL, PIPE, CompletedProcess, Popen, TimeoutExpired
from typing import IO, Any

from .failure import Cause, Failure
from .limits import TIMEOUT_HINT, read_within
from .threads import Parallel

# This script leads a tool's process group. It kills the group when its stdin closes, and when the
# tool prompts: the system would stop a background group for good then, by TTIN or TTOU. Handing
# over the terminal is no way out, as Pulumi draws on it and tools run in parallel.
_WATCHER = "trap 'echo prompt; kill -s KILL 0' TTIN TTOU; echo ready; read line; kill -s KILL 0"
_MAX_OUTPUT_BYTES = 64 * 1024 * 1024
_TERMINAL_LOCK = threading.Lock()


def run_tool(
    command: Sequence[str],
    *,
    timeout: float,
    install_hint: str,
    stdin: bytes | None = None,
    variables: Mapping[str, str] | None = None,
    folder: str | None = None,
) -> CompletedProcess[bytes]:
    """Run a tool that may not prompt. Its output can hold values, so it must not be shown.

    Raises Failure unless the tool ends by itself. `variables` are added to its environment, and
    `folder` is where it runs.
    """
    with _as_failures(command[0], timeout, install_hint), _process_group(command[0]) as group:
        # A tool that inherits an open pipe may wait on it for good.
        source = DEVNULL if stdin is None else PIPE
        process = _start(
            command, variables, process_group=group, stdin=source, stderr=PIPE, cwd=folder
        )
        return _communicate(process, command[0], timeout, stdin or b"")


def run_on_terminal(
    command: Sequence[str],
    *,
    timeout: float,
    install_hint: str,
    share_stdin: bool,
    variables: Mapping[str, str],
) -> CompletedProcess[bytes]:
    """Run a tool that may talk to the user. Its stderr goes to the terminal, or else nowhere.

    It can read the terminal only if this process can. It then stays in this process's group, so
    the time limit stops the tool but not its children.
    """
    tool = command[0]
    with (
        _borrow_terminal() as terminal,
        _as_failures(tool, timeout, install_hint),
        nullcontext() if _is_in_foreground(terminal) else _process_group(tool) as group,
    ):
        process = _start(
            command,
            variables,
            process_group=group,
            # Go looks on this process's PATH, and not on one among `variables`.
            executable=shutil.which(tool),
            stdin=None if share_stdin else DEVNULL,
            stderr=DEVNULL if terminal is None else terminal,
        )
        return _communicate(process, tool, timeout)


@contextmanager
def _as_failures(tool: str, timeout: float, install_hint: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        message = f'the command "{tool}" is not on PATH'
        raise Failure(Cause.UNAVAILABLE, message, install_hint) from None
    except OSError as failure:
        raise Failure(Cause.UNAVAILABLE, f'cannot run "{tool}": {failure.strerror}') from None
    except TimeoutExpired:
        message = f'"{tool}" timed out after {timeout:g} s and was stopped'
        hint = f"answer its prompt or check the network; {TIMEOUT_HINT}"
        raise Failure(Cause.UNAVAILABLE, message, hint) from None


def _start(
    command: Sequence[str], variables: Mapping[str, str] | None, **options: Any
) -> Popen[bytes]:
    environment = {**os.environ, **variables} if variables else None
    return Popen(command, bufsize=0, stdout=PIPE, env=environment, **options)


def _communicate(
    process: Popen[bytes], tool: str, timeout: float, input_bytes: bytes = b""
) -> CompletedProcess[bytes]:
    """Wait for the tool, or kill it. Unlike `Popen.communicate`, this limits its output's size."""

    def transfer(pipe: IO[bytes] | None) -> bytes:
        if pipe is None:
            return b""
        with pipe:
            if pipe is not process.stdin:
                return read_within(pipe.read, _MAX_OUTPUT_BYTES, f'the output of "{tool}"')
            with suppress(BrokenPipeError):
                rest = memoryview(input_bytes)
                while rest:
                    rest = rest[pipe.write(rest) :]
        return b""

    deadline = time.monotonic() + timeout
    with process:
        try:
            pipes = Parallel(transfer, [process.stdout, process.stderr, process.stdin], 3)
            while not pipes.wait(0.05):
                pipes.raise_failure()
                if time.monotonic() > deadline:
                    raise TimeoutExpired(tool, timeout)
            out, err, _ = pipes.results()
            status = process.wait(max(deadline - time.monotonic(), 0))
            return CompletedProcess(process.args, status, out, err)
        finally:
            process.kill()


@contextmanager
def _process_group(tool: str) -> Iterator[int | None]:
    """Make a process group that is killed if the block raises, or if this process dies.

    Its leader waits on a pipe from this process. It is a group and not a session, because
    1Password ties a sign-in to the terminal's session.
    """
    if os.name != "posix":
        yield None
        return
    watcher = ["/bin/sh", "-c", _WATCHER]
    with Popen(watcher, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, process_group=0) as leader:
        assert leader.stdout
        leader.stdout.readline()
        yield leader.pid
        # The tool ended by itself, so a cache daemon that it started may stay.
        leader.kill()
        if leader.stdout.read():
            message = f'"{tool}" prompts on the terminal, where it cannot be answered in this run'
            hint = f'sign in or unlock its key beforehand, so that "{tool}" works without asking'
            raise Failure(Cause.NOT_SIGNED_IN, message, hint)


@contextmanager
def _borrow_terminal() -> Iterator[int | None]:
    """Open this process's terminal, or give None if it has none.

    Its settings are put back afterwards, as a tool that is stopped at a prompt leaves the echo off.
    """
    if sys.platform == "win32":
        yield 2 if os.isatty(2) else None
        return
    import termios

    terminal = None
    with suppress(OSError):
        terminal = os.open("/dev/tty", os.O_RDWR)
    if terminal is None:
        yield None
        return
    with open(terminal, "rb", buffering=0), _TERMINAL_LOCK:
        settings = termios.tcgetattr(terminal)
        try:
            yield terminal
        finally:
            if _is_in_foreground(terminal):
                termios.tcsetattr(terminal, termios.TCSANOW, settings)


def _is_in_foreground(terminal: int | None) -> bool:
    """Tell whether this process may read the terminal. A program that Pulumi starts may not."""
    if terminal is not None and sys.platform != "win32":
        with suppress(OSError):
            return os.tcgetpgrp(terminal) == os.getpgrp()
    return False
