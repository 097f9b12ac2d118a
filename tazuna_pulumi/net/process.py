"""Running a source's command line tool so that it can never outlive this process."""

import os
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import IO, Any

from .failure import Cause, Failure
from .limits import TIMEOUT_HINT, read_within
from .threads import Parallel

# A prompt from a background group gets all of it stopped for good, by TTIN or TTOU. Handing over
# the terminal is no way out: Pulumi draws on it, and tools run side by side.
_LEADER = "trap 'echo prompt; kill -s KILL 0' TTIN TTOU; echo ready; read line; kill -s KILL 0"
_MAX_OUTPUT_BYTES = 64 * 1024 * 1024
_ONE_TOOL_AT_A_TIME = threading.Lock()


def run_tool(
    command: Sequence[str],
    *,
    timeout: float,
    install_hint: str,
    stdin: bytes | None = None,
    variables: Mapping[str, str] | None = None,
) -> "subprocess.CompletedProcess[bytes]":
    """The tool's result. Its output can hold values, so it must not be shown."""
    # A tool that inherits an open pipe may wait on it for good.
    options = {
        "stdin": subprocess.DEVNULL if stdin is None else subprocess.PIPE,
        "stderr": subprocess.PIPE,
    }
    grouping = _process_group(command[0])
    return _run(command, timeout, install_hint, variables, grouping, options, stdin or b"")


def run_on_terminal(
    command: Sequence[str],
    *,
    timeout: float,
    install_hint: str,
    share_stdin: bool,
    variables: Mapping[str, str],
) -> "subprocess.CompletedProcess[bytes]":
    """Run a tool that may talk to the user. Its stderr goes to the terminal, or else nowhere.

    It can read the terminal only if this process can. It then stays in this process's group, so
    the time limit stops the tool but not its children.
    """
    with _borrow_terminal() as terminal:
        options = {
            # Go looks on this process's PATH, and not on one among `variables`.
            "executable": shutil.which(command[0]),
            "stdin": None if share_stdin else subprocess.DEVNULL,
            "stderr": subprocess.DEVNULL if terminal is None else terminal,
        }
        grouping = nullcontext() if _is_in_foreground(terminal) else _process_group(command[0])
        return _run(command, timeout, install_hint, variables, grouping, options, b"")


def _run(
    command: Sequence[str],
    timeout: float,
    install_hint: str,
    variables: Mapping[str, str] | None,
    grouping: AbstractContextManager[int | None],
    options: Mapping[str, Any],
    given: bytes,
) -> "subprocess.CompletedProcess[bytes]":
    tool = command[0]
    try:
        with (
            grouping as group,
            subprocess.Popen(
                command,
                bufsize=0,
                stdout=subprocess.PIPE,
                env={**os.environ, **variables} if variables else None,
                process_group=group,
                **options,
            ) as process,
        ):
            try:
                out, err = _communicate(process, tool, given, timeout)
            finally:
                process.kill()
        return subprocess.CompletedProcess(command, process.returncode, out, err)
    except FileNotFoundError:
        message = f'the command "{tool}" is not on PATH'
        raise Failure(Cause.UNAVAILABLE, message, install_hint) from None
    except OSError as failure:
        raise Failure(Cause.UNAVAILABLE, f'cannot run "{tool}": {failure.strerror}') from None
    except subprocess.TimeoutExpired:
        message = f'"{tool}" timed out after {timeout:g} s and was stopped'
        hint = f"answer its prompt or check the network; {TIMEOUT_HINT}"
        raise Failure(Cause.UNAVAILABLE, message, hint) from None


def _communicate(
    process: "subprocess.Popen[bytes]", tool: str, given: bytes, timeout: float
) -> list[bytes]:
    """Return its stdout and stderr. Unlike `Popen.communicate`, this limits their size."""

    def serve(pipe: IO[bytes] | None) -> bytes:
        if pipe is None:
            return b""
        with pipe:
            if pipe is not process.stdin:
                return read_within(pipe.read, _MAX_OUTPUT_BYTES, f'the output of "{tool}"')
            with suppress(BrokenPipeError):
                rest = memoryview(given)
                while rest:
                    rest = rest[pipe.write(rest) :]
        return b""

    deadline = time.monotonic() + timeout
    pipes = Parallel(serve, [process.stdout, process.stderr, process.stdin], 3)
    while not pipes.wait(0.05):
        pipes.raise_failure()
        if time.monotonic() > deadline:
            raise subprocess.TimeoutExpired(tool, timeout)
    outputs = pipes.results()[:2]
    process.wait(max(deadline - time.monotonic(), 0))
    return outputs


@contextmanager
def _process_group(tool: str) -> Iterator[int | None]:
    """A process group that is killed if the block raises, or if this process dies in any way.

    Its leader waits on a pipe from this process. It is a group and not a session, because
    1Password ties a sign-in to the terminal's session.
    """
    if os.name != "posix":
        yield None
        return
    with subprocess.Popen(
        ["/bin/sh", "-c", _LEADER],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        process_group=0,
    ) as leader:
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
    with open(terminal, "rb", buffering=0), _ONE_TOOL_AT_A_TIME:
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
