"""Problems, progress and tables, as every command shows them."""

import sys
from collections.abc import Sequence

from ..core.problems import Report, unquoted
from ..core.versions import ItemKey


def show_problems(report: Report) -> None:
    show_progress("")
    for problem in report.problems():
        print(problem, file=sys.stderr)


def show_progress(message: str) -> None:
    """Show the message in the place of the last one, and only on a terminal."""
    if sys.stderr.isatty():
        print(f"\r\x1b[K{message}", end="", file=sys.stderr, flush=True)


def log_progress(message: str) -> None:
    """Show progress on a terminal, and elsewhere print a line, so that a log has it too."""
    if sys.stderr.isatty():
        show_progress(message)
    else:
        print(message, file=sys.stderr, flush=True)


def item_heading(key: ItemKey) -> str:
    environment = f"{unquoted(key.environment)}: " if key.environment else ""
    return f"{environment}{unquoted(key.item)} (provider {unquoted(key.provider)})"


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
