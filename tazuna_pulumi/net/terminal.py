"""Lending the user's terminal to a tool."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_ONE_TOOL_AT_A_TIME = threading.Lock()


@contextmanager
def borrow_terminal() -> Iterator[int | None]:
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
            if is_in_foreground(terminal):
                termios.tcsetattr(terminal, termios.TCSANOW, settings)


def is_in_foreground(terminal: int | None) -> bool:
    """Tell whether this process may read the terminal. A program that Pulumi starts may not."""
    if terminal is not None and sys.platform != "win32":
        with suppress(OSError):
            return os.tcgetpgrp(terminal) == os.getpgrp()
    return False
