"""Regular expressions and replacements in Go's spelling."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..problems import error, quote
from .tree import Text

if TYPE_CHECKING:
    from regex import Match, Pattern

# A "{" outside an escape or a count is text in Go. `regex` would read "{e}" as fuzzy matching.
_BRACE = r"(\\[pPN]\{|\\.|\{[0-9]*,?[0-9]*\})|\{"
_REFERENCE = re.compile(r"\$(?:\$|(\w+)|\{(\w+)\})")
# Unlike Go's, these patterns can backtrack for hours.
_SECONDS = 2.0


def compile_pattern(text: Text) -> "Pattern[str]":
    # `re` lacks Go's spellings, and RE2 would refuse look-arounds, which users' files may hold.
    import regex

    pattern = regex.sub(_BRACE, lambda found: found[1] or r"\{", text.reveal())
    try:
        return regex.compile(pattern, regex.ASCII | regex.VERSION0)
    except (regex.error, KeyError, ValueError, OverflowError, RecursionError):
        raise error(text.at, f"{quote(text)} is not a supported regular expression") from None


def search(pattern: "Pattern[str]", text: str, start: int = 0) -> "Match[str] | None":
    """Raises TimeoutError."""
    return pattern.search(text, start, timeout=_SECONDS)


def replace_all(pattern: "Pattern[str]", replacement: str, text: str) -> str:
    """As in Go, an empty match right after another is none, so `(.*)` matches once."""
    pieces, end, start = [], 0, 0
    while start <= len(text) and (match := search(pattern, text, start)):
        pieces.append(text[end : match.start()])
        if match.end() > end or match.start() == 0:
            pieces.append(_expand(replacement, match))
        end, start = match.end(), max(match.end(), start + 1)
    return "".join(pieces) + text[end:]


def unknown_references(pattern: "Pattern[str]", replacement: str) -> Iterator[str]:
    """The parts of `replacement` that name no group, and so give nothing."""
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
