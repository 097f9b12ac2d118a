"""Finds a value in text as the operator's parser, gjson, does: it never checks that it is JSON.

That parser goes from one quoted name to the next, and takes what first looks like a value after
it. So it passes over a last or a missing comma, a comment, and whatever follows the value.
"""

import json
import re
from collections.abc import Sequence
from typing import NamedTuple

_TEXT = rb'"(?:[^"\\]++|\\.)*+"'
_VALUE = rb'(?P<text>%s)|(?P<open>[{\[])|(?P<word>(?:[tf]|n(?=u|\Z))[a-z]*+)|(?P<cut>")' % _TEXT
_VALUE += rb"|(?P<number>[-+0-9iINn][^\0- ,\]}]*+)"
_START = re.compile(rb"[{\[]")
_NAME = re.compile(rb'(?P<text>%s)|["}]' % _TEXT, re.DOTALL)
_MEMBER = re.compile(_VALUE, re.DOTALL)
_ELEMENT = re.compile(_VALUE + rb"|\]", re.DOTALL)
_BRACKET = re.compile(rb'%s|(?P<open>[{\[(])|(?P<close>[}\])])|(?P<cut>")' % _TEXT, re.DOTALL)
_ESCAPED = re.compile(rb'(?:[^\0-\x1f\\]++|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+')
_ESCAPE = re.compile(rb"\\u[dD][89a-fA-F]..(?:\\u....)?|\\u....|\\.")
_REPLACEMENT = "\ufffd".encode()

_SCALAR = re.compile(rb"true|false|null|-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?")
_BEFORE_MEMBER = re.compile(rb"\s*:\s*")
_BEFORE_ELEMENT = re.compile(rb"\s*,?\s*")
_AFTER_VALUE = re.compile(rb"\s*+(?:[,}\]]|%s\s*+:)|\s++(?://|/\*|#|\Z)" % _TEXT, re.DOTALL)
_COMMENT = re.compile(rb"\s*(?://|/\*|#)")


class Found(NamedTuple):
    json: bytes
    """The value as it is written. It is valid JSON unless it is a container or is in doubt."""
    in_doubt: bool
    """Whether the text is so broken there that this may be a part of the value, or another one."""


def find(text: bytes, path: Sequence[str]) -> Found | None:
    """Look up the names and positions of `path` in the first object or list of the text."""
    start = _START.search(text)
    return _search(text, start.start(), path)[0] if start else None


def unquoted(written: bytes) -> bytes:
    """Return what the parser makes of a string. One with an escape ends where it is not valid."""
    inside = written[1:-1]
    if b"\\" not in inside:
        return inside
    valid = (_ESCAPED.match(inside) or [b""])[0]
    return _ESCAPE.sub(_unescaped, valid)


def _unescaped(escape: re.Match[bytes]) -> bytes:
    text: str = json.loads(b'"%s"' % escape[0])
    return _REPLACEMENT if re.search("[\ud800-\udfff]", text) else text.encode()


def _search(text: bytes, start: int, path: Sequence[str]) -> tuple[Found | None, int]:
    """Search the container that opens at `start`. Also return where the search has ended."""
    is_object, step = text[start : start + 1] == b"{", path[0].encode(errors="replace")
    position, index, miscounted = start + 1, 0, False
    while True:
        if is_object:
            name = _NAME.search(text, position)
            if not name or not name["text"]:
                return None, name.end() if name and name[0] == b"}" else len(text)
            is_wanted, position = unquoted(name[0]) == step, name.end()
        else:
            is_wanted, index = step.isdigit() and step.lstrip(b"0") == _digits(index), index + 1
        value = (_MEMBER if is_object else _ELEMENT).search(text, position)
        if not value or value.lastgroup in (None, "cut"):
            return None, value.end() if value and value[0] == b"]" else len(text)
        gap = _BEFORE_MEMBER if is_object else _BEFORE_ELEMENT
        strays = not gap.fullmatch(text, position, value.start())
        miscounted |= strays and not is_object
        found = None
        if is_wanted and value["open"] and path[1:]:
            found, position = _search(text, value.start(), path[1:])
        else:
            position = _end_of_container(text, value.start()) if value["open"] else value.end()
            if is_wanted and not path[1:]:
                found = Found(text[value.start() : position], _is_damaged(text, value, position))
        if found:
            line = text.rfind(b"\n", 0, value.start()) + 1
            in_doubt = found.in_doubt or strays or miscounted or _COMMENT.match(text, line)
            return found._replace(in_doubt=bool(in_doubt)), position


def _digits(index: int) -> bytes:
    return str(index).encode().lstrip(b"0")


def _end_of_container(text: bytes, start: int) -> int:
    depth = 0
    for found in _BRACKET.finditer(text, start):
        if found["cut"]:
            break
        depth += bool(found["open"]) - bool(found["close"])
        if not depth:
            return found.end()
    return len(text)


def _is_damaged(text: bytes, value: re.Match[bytes], end: int) -> bool:
    if value["text"]:
        inside = value[0][1:-1]
        is_cut = b"\\" in inside and not _ESCAPED.fullmatch(inside)
        halves = (each for each in _ESCAPE.finditer(inside) if each[0].lower() != rb"\ufffd")
        is_cut = is_cut or _REPLACEMENT in map(_unescaped, halves)
        return is_cut or not (end == len(text) or _AFTER_VALUE.match(text, end))
    is_whole = value["open"] or _SCALAR.fullmatch(value[0])
    return not (is_whole and _AFTER_VALUE.match(text, end))
