"""The context guard: which kubeconfig contexts a tazuna.yaml may be deployed to."""

import re
import warnings
from typing import NamedTuple

from ...problems import Report, error, listing, quote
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


class Guard(NamedTuple):
    patterns: dict[Text, re.Pattern[str]]
    match_all: bool

    @classmethod
    def of(cls, root: Environment, selected: Environment | None, report: Report) -> "Guard":
        settings = selected or root
        patterns = {}
        for text in settings.context_matches:
            if report.offline and text.at.from_state:
                report.not_checked(text.at)
                return cls({}, False)
            with report.collecting():
                patterns[text] = _compile(text)
        return cls(patterns, (settings.context_match_mode or root.context_match_mode) == "and")

    def check(self, context: str | None) -> None:
        """Raise unless `context` is allowed. None stands for a connection without a name."""
        if not self.patterns:
            return
        at = next(iter(self.patterns)).at
        if context is None:
            raise error(
                at,
                "context_matches is set, but there is no kubeconfig context name to check",
                "use a kubeconfig with a named context, or select an environment without patterns",
            )
        missed = [text for text, pattern in self.patterns.items() if not pattern.fullmatch(context)]
        if missed and (self.match_all or len(missed) == len(self.patterns)):
            raise error(
                at,
                f"the context {quote(context)} does not match {listing(missed)} (context_matches)",
                "choose the right context (kubernetes:context) or the right environment",
            )


def _compile(text: Text) -> re.Pattern[str]:
    pattern = re.sub(r"\\.|\[:\w+:\]|\(\?<(?=\w)", lambda m: _GO_SYNTAX.get(m[0], m[0]), text)
    try:
        with warnings.catch_warnings():
            # Python only warns about a character class that it reads differently from Go.
            warnings.simplefilter("error")
            return re.compile(pattern, re.ASCII)
    except (re.error, Warning, ValueError, OverflowError, RecursionError):
        raise error(text.at, f"{quote(text)} is not a supported regular expression") from None
