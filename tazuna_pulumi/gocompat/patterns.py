"""Regular expressions and replacements in Go's spelling."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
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
    """Replace every match. Raises ProblemError."""
    with _compiled(pattern) as compiled:
        return "".join(replaced(partial(compiled.search, timeout=SECONDS), replacement, text))


def replaced(
    search: Callable[[str, int], "Match[str] | None"], replacement: str, text: str
) -> Iterator[str]:
    """Yield the pieces of the new text. As in Go, an empty match right after another is none."""
    end = start = 0
    while start <= len(text) and (match := search(text, start)):
        yield text[end : match.start()]
        if match.end() > end or match.start() == 0:
            yield from _expand(replacement, match)
        end, start = match.end(), max(match.end(), start + 1)
    yield text[end:]


def sanitized(name: str) -> str:
    """Write "_" for what a key cannot hold. As in External Secrets, letters of any script stay."""
    return "".join(each if each in "-." or category(each)[0] in "LN" else "_" for each in name)


def unknown_references(pattern: "Pattern[str]", replacement: str) -> Iterator[str]:
    """Yield the references in `replacement` that name no group."""
    for found in _REFERENCE.finditer(replacement):
        if found[0] != "$$" and _group(pattern, found) is None:
            yield found[0]


def _group(pattern: "Pattern[str]", reference: re.Match[str]) -> int | None:
    name = reference[1] or reference[2]
    if re.fullmatch("0|[1-9][0-9]{0,8}", name) and int(name) <= pattern.groups:
        return pattern.groupindex.get(name, int(name))
    return pattern.groupindex.get(name)


def _expand(replacement: str, match: "Match[str]") -> Iterator[str]:
    done = 0
    for reference in _REFERENCE.finditer(replacement):
        yield replacement[done : reference.start()]
        done = reference.end()
        if reference[0] == "$$":
            yield "$"
        elif (group := _group(match.re, reference)) is not None:
            yield match[group] or ""
    yield replacement[done:]
