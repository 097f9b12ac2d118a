"""Finds the actions (`{{ ... }}`) of a Go template, and splits each into tokens.

The lexer raises nothing, because it also reads other tools' templates. What the parser will refuse
becomes a token of the kind "invalid", or an action that is not closed.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

MAX_TOKENS = 500_000
SPACE = " \t\r\n"


class Token(NamedTuple):
    kind: str
    """The name of a group in `_TOKENS`, or "comment", or "unfinished_comment"."""
    text: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def is_string(self) -> bool:
        return self.kind in ("string", "invalid_string")


class RawAction(NamedTuple):
    """An action as it is written, with its braces."""

    start: int
    text: str
    tokens: list[Token]
    closed: bool
    trims_before: bool
    trims_after: bool

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def keyword(self) -> str:
        """The text of the first token, such as `if` or `end`."""
        return self.tokens[0].text if self.tokens else ""

    @property
    def is_comment(self) -> bool:
        return self.keyword.startswith("/*")

    def fields_of_dot(self) -> Iterator[Token]:
        """Yield tokens such as `.a` and `.a.b`, but not the `.a` of `x.a` or `(x).a`."""
        for token in self.tokens:
            before = self.text[token.start - self.start - 1]
            if token.text.startswith(".") and not (before.isalnum() or before in "_)"):
                yield token


class _Syntax(NamedTuple):
    opening: re.Pattern[str]
    comment_end: re.Pattern[str]
    token: re.Pattern[str]


_TOKENS = r"""
    (?P<close>(?<=[ \t\r\n])-\}\}|\}\})
  | (?P<unclosed>\{\{|\Z)
  | (?P<string>`[^`]*+`|"(?:
        [^"\\\n]++|\\[abfnrtv\\"]|\\x[0-7][0-9a-fA-F]|\\u(?![dD][89a-fA-F])[0-9a-fA-F]{4}
    )*+")
  | (?P<invalid_string>OTHER_STRING)
  | (?P<member>(?<=\))(?:\.\w++)++(?![.\-]))
  | (?P<field>(?:(?:\.\w++)++|\.)(?![\w.\-]))
  | (?P<variable>\$\w*+(?:\.\w++)*+(?![.\-$]))
  | (?P<number>(?:-(?=[0.]*+[1-9]))?
        (?:(?:0|[1-9][0-9]{0,5})\.[0-9]{1,4}|0|[1-9][0-9]{0,17})(?![\w.\-]))
  | (?P<word>[^\W\d]\w*+)
  | (?P<mark>[()|,]|:?=)
  | (?P<invalid>[$.\w]++|\\[\\"]|.)
"""


@cache
def _syntax(in_yaml: bool) -> _Syntax:
    """Compile the patterns on first use: most runs read no template."""
    space, beside_comment = f"[{SPACE}]", ""
    other_string = r'"(?:[^"\\\n]|\\[^\n])*+"'
    if in_yaml:
        # YAML may fold a line at any space. In double quotes, it also escapes spaces and quotes.
        space = r"(?:\s|\\[\snt])"
        beside_comment = f"{space}*+"
        other_string = r'\\"(?:\\\\\\?[^\n]|\\[^"\\]|[^"\\])*+\\"|"(?:\\[^\n]|[^"\\])*+"'
    tokens = _TOKENS.replace("OTHER_STRING", other_string)
    return _Syntax(
        opening=re.compile(rf"\{{\{{(-{space})?{beside_comment}"),
        comment_end=re.compile(rf"\*/(?=(?:{space}{beside_comment}-|{beside_comment})\}}\}})"),
        token=re.compile(f"{space}*+(?:{tokens})", re.VERBOSE | re.DOTALL),
    )


def lex(text: str, *, in_yaml: bool = False) -> Iterator[RawAction]:
    """Yield the actions of `text`. Use `in_yaml` for a YAML file that is not parsed yet."""
    syntax = _syntax(in_yaml)
    position = comment_end = 0
    while opening := syntax.opening.search(text, position):
        start, position = opening.span()
        tokens, closed, trims_after = [], False, False
        if text.startswith("/*", position):
            # Unfinished comments share one search, or many of them would take quadratic time.
            if 0 <= comment_end < position + 2:
                comment_end = text.find("*/", position + 2)
            if comment_end >= 0 and syntax.comment_end.match(text, comment_end):
                tokens.append(Token("comment", text[position : comment_end + 2], position))
            else:
                tokens.append(Token("unfinished_comment", "/*", position))
            position = tokens[0].end
        for found in syntax.token.finditer(text, position):
            kind = found.lastgroup or ""
            if kind == "unclosed" or len(tokens) > MAX_TOKENS:
                break
            position = found.end()
            if kind == "close":
                closed, trims_after = True, found[kind] == "-}}"
                break
            tokens.append(Token(kind, found[kind], found.start(kind)))
        yield RawAction(start, text[start:position], tokens, closed, bool(opening[1]), trims_after)
        if not closed:
            # What seemed a string in an action that is not closed may hold the next action.
            position = start + 1


def closed_actions(text: str, *, in_yaml: bool = False) -> list[RawAction]:
    return [action for action in lex(text, in_yaml=in_yaml) if action.closed]
