"""The context guard: which kubeconfig contexts a tazuna.yaml may be deployed to."""

from typing import TYPE_CHECKING

from ...model import ContextGuard
from ...problems import Report, error, not_checked, quote
from ...text.tree import Text
from .tazuna_file import Environment

if TYPE_CHECKING:
    from regex import Pattern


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

    try:
        return regex.compile(text.reveal(), regex.ASCII | regex.VERSION0)
    except (regex.error, KeyError, ValueError, OverflowError, RecursionError):
        raise error(text.at, f"{quote(text)} is not a supported regular expression") from None
