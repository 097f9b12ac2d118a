"""Regular expressions and replacements in Go's spelling."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING
from unicodedata import category

from ..core.problems import error, quote
from ..core.tree import Text

if TYPE_CHECKING:
    from regex import Match, Pattern

_REFERENCE = re.compile(r"\$(?:\$|(\w+)|\{(\w+)\})")
# Unlike Go's, these patterns can backtrack for hours.
SECONDS = 2.0


@cache
def compile_pattern(text: Text) -> "Pattern[str]":
    """Compile a regular expression in Go's syntax. Raises ProblemError."""
    import regex

    from .pattern_syntax import Unsupported, translate

    try:
        return regex.compile(translate(text.reveal()), regex.VERSION1)
    except (Unsupported, regex.error) as failure:
        reason = str(failure) if isinstance(failure, Unsupported) else "it names an unknown class"
        message = f"{quote(text)} is not a supported regular expression: {reason}"
        raise error(text.at, message) from None


@contextmanager
def _compiled(pattern: Text) -> Iterator["Pattern[str]"]:
    """Give the compiled pattern, and turn a search that takes too long into a ProblemError."""
    try:
        yield compile_pattern(pattern)
    except TimeoutError:
        hint = "remove repeats that hold repeats"
        raise error(pattern.at, "this regular expression takes too long", hint) from None


def matches(pattern: Text, text: str, *, whole: bool = False) -> bool:
    """Search `text`, or match the `whole` of it. Raises ProblemError."""
    with _compiled(pattern) as compiled:
        return bool((compiled.fullmatch if whole else compiled.search)(text, timeout=SECONDS))


def replace_all(pattern: Text, replacement: str, text: str) -> str:
    """Replace every match. As in Go, an empty match right after another does not count."""
    pieces, end, start = [], 0, 0
    with _compiled(pattern) as compiled:
        while start <= len(text) and (match := compiled.search(text, start, timeout=SECONDS)):
            pieces.append(text[end : match.start()])
            if match.end() > end or match.start() == 0:
                pieces.append(_expand(replacement, match))
            end, start = match.end(), max(match.end(), start + 1)
    return "".join(pieces) + text[end:]


def sanitized(name: str) -> str:
    """Write "_" for what a key cannot hold. As in External Secrets, letters of any script stay."""
    return "".join(each if each in "-." or category(each)[0] in "LN" else "_" for each in name)


def unknown_references(pattern: "Pattern[str]", replacement: str) -> Iterator[str]:
    """Yield the references in `replacement` that name no group."""
    for found in _REFERENCE.finditer(replacement):
        if found[0] != "$$" and _group(pattern, found) is None:
            yield found[0]


def _group(pattern: "Pattern[str]", reference: re.Match[str]) -> int | None:
    numbered = {str(number): number for number in range(pattern.groups + 1)}
    return {**numbered, **pattern.groupindex}.get(reference[1] or reference[2])


def _expand(replacement: str, match: "Match[str]") -> str:
    def fill(reference: re.Match[str]) -> str:
        if reference[0] == "$$":
            return "$"
        group = _group(match.re, reference)
        return "" if group is None else match[group] or ""

    return _REFERENCE.sub(fill, replacement)
