"""`regexReplaceAll`. Its pattern may come from a value, so no message tells anything of it."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from time import thread_time
from typing import TYPE_CHECKING

from .patterns import SECONDS, replaced
from .template_limits import Steps
from .template_values import (
    Function,
    TemplateError,
    Written,
    as_text,
    check_length,
    plain_text,
    require_utf8,
)

if TYPE_CHECKING:
    from regex import Match, Pattern


@lru_cache(maxsize=64)
def _compile(pattern: str) -> "Pattern[str]":
    import regex

    from .pattern_syntax import Unsupported, translate

    try:
        return regex.compile(translate(pattern), regex.VERSION1, cache_pattern=False)
    except (Unsupported, regex.error):
        message = '"regexReplaceAll" was given a regular expression that is not supported'
        hint = "its arguments are the expression, in Go's syntax, the text and the replacement"
        raise TemplateError(message, hint) from None


@contextmanager
def _timed(steps: Steps) -> Iterator[float]:
    """Give the seconds that the template's patterns have left, and take off those that pass."""
    start = thread_time()
    try:
        if steps.search_seconds <= 0:
            raise TimeoutError
        yield steps.search_seconds
    except TimeoutError:
        message = f"the template's regular expressions pass the limit of {SECONDS:g} s"
        raise TemplateError(message, "remove repeats that hold repeats") from None
    finally:
        steps.search_seconds -= thread_time() - start


def _replace_all(steps: Steps, pattern: str, text: str, replacement: str) -> str:
    def search(text: str, start: int) -> "Match[str] | None":
        with _timed(steps) as seconds:
            return compiled.search(text, start, timeout=seconds)

    for each in (pattern, text):
        require_utf8(each, "used with a regular expression")
    with _timed(steps):
        compiled = _compile(pattern)
    pieces, length = [], 0
    for piece in replaced(search, replacement, text):
        steps.take(2)
        length += len(piece)
        check_length(length)
        pieces.append(piece)
    return "".join(pieces)


def _check(steps: Steps, pattern: object, *_: object) -> None:
    if isinstance(pattern, Written):
        with _timed(steps):
            _compile(pattern)


REGEX_REPLACE_ALL = Function(
    _replace_all, (as_text, plain_text, plain_text), check=_check, metered=True
)
