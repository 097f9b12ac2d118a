r"""Translates a regular expression from Go's syntax into that of the `regex` package.

The two read many forms differently: `\w`, `$`, `a{,2}`, flags in the middle, letter case. So
nothing is passed through. Each character becomes an explicit set, and the result needs no flag.
Go's syntax is extended by look-arounds alone, which are the only way to say "all but this".
"""

import re
from collections import defaultdict
from functools import cache
from typing import NamedTuple

import regex

MAX_REPEAT = 1000
MAX_SIZE = 10_000
MAX_DEPTH = 64

_WORD = "0-9A-Z_a-z"
_PERL_CLASSES = {"d": "0-9", "s": r"\t\n\f\r\x20", "w": _WORD}
_POSIX_CLASSES = {
    "alnum": "0-9A-Za-z",
    "alpha": "A-Za-z",
    "ascii": r"\x00-\x7f",
    "blank": r"\t\x20",
    "cntrl": r"\x00-\x1f\x7f",
    "digit": "0-9",
    "graph": r"\x21-\x7e",
    "lower": "a-z",
    "print": r"\x20-\x7e",
    "punct": r"\x21-\x2f\x3a-\x40\x5b-\x60\x7b-\x7e",
    "space": r"\t-\r\x20",
    "upper": "A-Z",
    "word": _WORD,
    "xdigit": "0-9A-Fa-f",
}
_ASSERTIONS = {
    r"\A": r"\A",
    r"\z": r"\Z",
    r"\b": f"(?:(?<=[{_WORD}])(?![{_WORD}])|(?<![{_WORD}])(?=[{_WORD}]))",
    r"\B": f"(?:(?<=[{_WORD}])(?=[{_WORD}])|(?<![{_WORD}])(?![{_WORD}]))",
}
_CONTROLS = dict(zip("afnrtv", "\a\f\n\r\t\v", strict=True))
_NUMBER = "(?:0|[1-9][0-9]*)"
_REPEAT = rf"([*+?]|\{{({_NUMBER})(?:,({_NUMBER})?)?\}})(\?)?"


class Unsupported(Exception):
    """Says what is wrong with a pattern, and quotes nothing of it."""


class _Piece(NamedTuple):
    text: str
    size: int = 1
    """How many sets it has once its counted repeats are written out, as the engine does."""
    repeats: int = 1
    """The largest product of counts that it nests."""
    optional: bool = False
    """Whether it can match no character at all."""


def translate(pattern: str) -> str:
    """Return the pattern for `regex.VERSION1`. Raises Unsupported."""
    parser = _Parser(pattern)
    whole = parser.alternatives(frozenset(), 0)
    if parser.position < len(pattern):
        raise Unsupported('a ")" closes no group')
    return whole.text


class _Parser:
    def __init__(self, pattern: str) -> None:
        self._pattern = pattern
        self._names: set[str] = set()
        self.position = 0

    def _take(self, form: str) -> re.Match[str] | None:
        """Move past `form`, a regular expression itself, if it comes next."""
        found = re.compile(form, re.DOTALL | re.ASCII).match(self._pattern, self.position)
        if found:
            self.position = found.end()
        return found

    def alternatives(self, flags: frozenset[str], depth: int) -> _Piece:
        """Read up to the end of the group. Flags that it sets last until then."""
        if depth > MAX_DEPTH:
            raise Unsupported(f"its groups are nested deeper than the limit of {MAX_DEPTH}")
        pieces: list[_Piece] = []
        size = 0
        while self.position < len(self._pattern) and self._pattern[self.position] != ")":
            if self._take(r"\|"):
                pieces.append(_Piece("|"))
            elif changed := self._take(r"\(\?([imsU]*)(?:-([imsU]+))?\)"):
                flags = _with_flags(flags, changed)
            elif repeat := self._take(_REPEAT):
                if not pieces or pieces[-1].text == "|" or self._take(_REPEAT):
                    raise Unsupported("a repeat has nothing before it, or follows another")
                size -= pieces[-1].size
                pieces[-1] = _repeated(pieces[-1], repeat, flags)
                size += pieces[-1].size
            elif quoted := self._take(r"\\Q(.*?)(?:\\E|\Z)"):
                pieces += (_Piece(_literal(each, flags)) for each in quoted[1][: MAX_SIZE + 1])
                size += len(quoted[1])
            else:
                pieces.append(self._atom(flags, depth))
                size += pieces[-1].size
            if max(size, len(pieces)) > MAX_SIZE:
                raise Unsupported(f"with its repeats, it passes the limit of {MAX_SIZE:,} parts")
        repeats = max((piece.repeats for piece in pieces), default=1)
        # A branch is optional if it has no part that must match.
        outline = "".join("|" if p.text == "|" else "" if p.optional else "x" for p in pieces)
        optional = "" in outline.split("|")
        return _Piece("".join(piece.text for piece in pieces), size + 1, repeats, optional)

    def _atom(self, flags: frozenset[str], depth: int) -> _Piece:
        if self._take(r"\("):
            return self._group(flags, depth)
        if self._take(r"\["):
            return _Piece(self._bracket(flags))
        if self._take(r"\."):
            return _Piece("(?s:.)" if "s" in flags else r"[^\n]")
        if self._take(r"\^"):
            return _Piece(r"(?<![^\n])" if "m" in flags else r"\A", optional=True)
        if self._take(r"\$"):
            return _Piece(r"(?![^\n])" if "m" in flags else r"\Z", optional=True)
        if assertion := self._take(r"\\[AzbB]"):
            return _Piece(_ASSERTIONS[assertion[0]], optional=True)
        return _Piece(self._named_class(flags) or _literal(self._character(), flags))

    def _group(self, flags: frozenset[str], depth: int) -> _Piece:
        opening, look_around = "(", None
        if changed := self._take(r"\?([imsU]*)(?:-([imsU]+))?:"):
            opening, flags = "(?:", _with_flags(flags, changed)
        elif look_around := self._take(r"\?<?[=!]"):
            opening += look_around[0]
        elif named := self._take(r"\?P?<([A-Za-z_]\w*)>"):
            if named[1] in self._names:
                raise Unsupported("two groups have one name")
            self._names.add(named[1])
            opening = f"(?P<{named[1]}>"
        elif self._take(r"\?"):
            raise Unsupported('Go has no such group or flag after "(?"')
        inner = self.alternatives(flags, depth + 1)
        if not self._take(r"\)"):
            raise Unsupported('a group lacks its ")"')
        return inner._replace(
            text=f"{opening}{inner.text})", optional=inner.optional or bool(look_around)
        )

    def _bracket(self, flags: frozenset[str]) -> str:
        opening = "[^" if self._take(r"\^") else "["
        members: list[str] = []
        # A "]" that comes first is a member.
        while not (members and self._take(r"\]")):
            if len(members) > MAX_SIZE:
                raise Unsupported(f"a set passes the limit of {MAX_SIZE:,} parts")
            if posix := self._take(r"\[:(\^?)(.*?):\]"):
                if posix[2] not in _POSIX_CLASSES:
                    raise Unsupported("it names a class that Go does not have")
                members.append(_set(_POSIX_CLASSES[posix[2]], flags, negated=bool(posix[1])))
            elif named := self._named_class(flags):
                members.append(named)
            else:
                first = self._character()
                last = self._character() if self._take(r"-(?!\])") else first
                if last < first:
                    raise Unsupported("a range ends before it starts")
                members.append(_set(f"{_escaped(first)}-{_escaped(last)}", flags))
        return f"{opening}{''.join(members)}]"

    def _named_class(self, flags: frozenset[str]) -> str:
        r"""Read a class such as \d or \p{Han}. The result is empty if none comes next."""
        if perl := self._take(r"\\([dswDSW])"):
            return _set(_PERL_CLASSES[perl[1].lower()], flags, negated=perl[1].isupper())
        if unicode := self._take(r"\\([pP])(?:([A-Za-z])|\{(\^?)([\w -]+)\})"):
            negated = (unicode[1] == "P") != bool(unicode[3])
            return _set(rf"\p{{{unicode[2] or unicode[4]}}}", flags, negated=negated)
        return ""

    def _character(self) -> str:
        if found := self._take(r"([^\\])|\\([\x00-/:-@\[-`{-\x7f])"):
            return found[1] or found[2]
        if found := self._take(r"\\([afnrtv])"):
            return _CONTROLS[found[1]]
        if found := self._take(r"\\(0[0-7]{0,2}|[1-7][0-7]{1,2})"):
            return chr(int(found[1], 8))
        if found := self._take(
            r"\\x(?:([0-9A-Fa-f]{2})|\{0*((?:10|[0-9A-Fa-f])?[0-9A-Fa-f]{1,4})\})"
        ):
            return chr(int(found[1] or found[2], 16))
        if self.position == len(self._pattern):
            raise Unsupported('a set lacks its "]"')
        raise Unsupported("it has an escape that Go does not have")


def _with_flags(flags: frozenset[str], changed: re.Match[str]) -> frozenset[str]:
    return flags.union(changed[1]).difference(changed[2] or "")


def _repeated(piece: _Piece, repeat: re.Match[str], flags: frozenset[str]) -> _Piece:
    sign, least, most, question_mark = repeat.groups()
    digits = most or least or "1"
    count = max(int(digits[:5]), 1)
    if count * piece.repeats > MAX_REPEAT:
        raise Unsupported(f"it repeats something more than the limit of {MAX_REPEAT:,} times")
    if most and int(least[:5]) > int(most):
        raise Unsupported("a repeat's first number is above its second")
    if piece.optional and sign.endswith(("*", "+", ",}")):
        # Go leaves such a loop at another turn than a backtracking engine, so the groups differ.
        raise Unsupported(
            "it repeats a part that can match nothing: make that part match something"
        )
    lazy = "?" if bool(question_mark) != ("U" in flags) else ""
    text, optional = f"(?:{piece.text}){sign}{lazy}", sign in ("*", "?") or least == "0"
    return _Piece(text, count * piece.size, count * piece.repeats, piece.optional or optional)


def _escaped(character: str) -> str:
    return rf"\U{ord(character):08x}"


def _literal(character: str, flags: frozenset[str]) -> str:
    cases = _letter_cases().get(character, "") if "i" in flags else ""
    return f"[{''.join(map(_escaped, cases))}]" if cases else _escaped(character)


def _set(members: str, flags: frozenset[str], *, negated: bool = False) -> str:
    """Write a character set. As in Go, the other letter cases join it before it is negated."""
    if "i" in flags:
        members += _other_cases(members)
    return f"[^{members}]" if negated else f"[{members}]"


@cache
def _other_cases(members: str) -> str:
    cases = _letter_cases()
    held = set(regex.findall(f"[{members}]", "".join(cases)))
    return "".join(map(_escaped, sorted({each for one in held for each in cases[one]} - held)))


@cache
def _letter_cases() -> dict[str, str]:
    """Map each letter to all of its cases, by Unicode's simple case folding."""
    groups = defaultdict(list)
    for letter in map(chr, range(0x20000)):
        folded = next((each for each in (letter.casefold(), letter.lower()) if len(each) == 1), "")
        if folded and folded != letter:
            groups[folded].append(letter)
    every = ("".join([folded, *others]) for folded, others in groups.items())
    return {letter: cases for cases in every for letter in cases}
