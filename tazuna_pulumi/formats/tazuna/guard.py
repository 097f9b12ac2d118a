"""The context guard: which kubeconfig contexts a tazuna.yaml may be deployed to."""

import re
import warnings

from ...model import ContextGuard
from ...problems import Report, error, not_checked, quote
from ...text.tree import Text
from .tazuna_file import Environment

# What Go's regular expressions spell differently from Python's.
_GO_SYNTAX = {
    "[:alnum:]": "a-zA-Z0-9",
    "[:alpha:]": "a-zA-Z",
    "[:digit:]": "0-9",
    "[:lower:]": "a-z",
    "[:upper:]": "A-Z",
    "[:word:]": r"\w",
    "[:xdigit:]": "0-9a-fA-F",
    "(?<": "(?P<",
    r"\z": r"\Z",
}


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


def _compile(text: Text) -> re.Pattern[str]:
    pattern = re.sub(
        r"\\.|\[:\w+:\]|\(\?<(?=\w)", lambda m: _GO_SYNTAX.get(m[0], m[0]), text.reveal()
    )
    try:
        with warnings.catch_warnings():
            # Python only warns about a character class that it reads differently from Go.
            warnings.simplefilter("error")
            return re.compile(pattern, re.ASCII)
    except (re.error, Warning, ValueError, OverflowError, RecursionError):
        raise error(text.at, f"{quote(text)} is not a supported regular expression") from None
