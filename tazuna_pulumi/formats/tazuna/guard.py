"""The context guard: which kubeconfig contexts a tazuna.yaml may be deployed to."""

from typing import TYPE_CHECKING

from ...model import ContextGuard
from ...problems import Report, error, not_checked, quote
from ...text.tree import Text
from .tazuna_file import Environment

if TYPE_CHECKING:
    from regex import Pattern

# A "{" outside an escape or a count is text in Go. `regex` would read "{e}" as fuzzy matching.
_BRACE = r"(\\[pPN]\{|\\.|\{[0-9]*,?[0-9]*\})|\{"


def read_guard(root: Environment, selected: Environment | None, report: Report) -> ContextGuard:
    settings = selected or root
    patterns = {}
    for text in settings.context_matches:
        if text.at.unread:
            report.add(not_checked(text.at))
            return ContextGuard()
        with report.collecting():
            patterns[text] = _compile(text)
    match_all = (settings.context_match_mode or root.context_match_mode) == "and"
    return ContextGuard(tuple(patterns.items()), match_all)


def _compile(text: Text) -> "Pattern[str]":
    # `re` lacks Go's spellings, and RE2 would refuse look-arounds, which users' files may hold.
    import regex

    pattern = regex.sub(_BRACE, lambda found: found[1] or r"\{", text.reveal())
    try:
        return regex.compile(pattern, regex.ASCII | regex.VERSION0)
    except (regex.error, KeyError, ValueError, OverflowError, RecursionError):
        raise error(text.at, f"{quote(text)} is not a supported regular expression") from None
