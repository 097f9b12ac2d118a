"""The `tazuna-pulumi` command. Each of its commands is the `main` of a module here.

A `main` takes the arguments and a report, and returns the exit code or raises ProblemError.
"""

import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from ..core.problems import Report
from .arguments import parse
from .terminal import show_problems


def main(argv: Sequence[str] | None = None) -> int:
    """Return 0 on success, 1 on a problem and 3 on a difference. A wrong call exits with 2."""
    arguments = parse(sys.argv[1:] if argv is None else argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Values must come out as the same bytes in every locale and on every system.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    # Imports and files make many objects and little garbage, so frequent searches only cost time.
    usual = gc.get_threshold()
    gc.set_threshold(100_000)
    # CI systems cancel a job so. Ending as after Ctrl-C lets a login's token be revoked.
    on_termination = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    report = Report()
    try:
        with report.collecting():
            # Each command imports only what it needs: `check` runs in commit hooks.
            code: int = import_module(f".{arguments.module}", __name__).main(arguments, report)
            sys.stdout.flush()
            return code
        show_problems(report)
        return 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    finally:
        gc.set_threshold(*usual)
        signal.signal(signal.SIGTERM, on_termination)
