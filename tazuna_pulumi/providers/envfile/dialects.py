"""The two readings of a dotenv file, and the cautious one for when no dialect is set.

A line may be part of a value, so no message quotes a line or a key taken from a doubtful one.
"""

import io
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from dotenv.parser import parse_stream

from ...contract.answers import Cause, Failure, Field, Fields
from ...problems import Location, Problem, ProblemError, error
from ...values import Value

_MAX_BAD_LINES = 20
_MAX_BLANKS = 256
# What Go's strings.TrimSpace removes; str.strip also removes \x1c to \x1f.
_GO_SPACE = " \t\n\v\f\r\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(
    map(chr, range(0x2000, 0x200B))
)
_BASE64_LINE = re.compile(r"[A-Za-z0-9+/]{64,}")
_BASE64_END = re.compile(r"[A-Za-z0-9+/]+==|(?=.*[a-z])(?=.*[A-Z])[A-Za-z0-9+/]{19,}=")
# Matches a quoted value that has an escape, in python-dotenv's sense, before its closing quote.
_ESCAPE = {
    "'": re.compile(r"""'(?:[^'\\]|\\[^'\\])*+\\"""),
    '"': re.compile(r""""(?:[^"\\]|\\[^'"\\abfnrtv])*+\\"""),
}
_SET_DIALECT = 'or set "dialect: dotenv" or "dialect: tazuna" on the provider'


class _Line(NamedTuple):
    number: int
    text: str
    key: str | None = None
    """None when the line cannot be parsed."""
    value: str = ""


def parse_envfile(text: str, name: str, dialect: str) -> Fields:
    values: dict[str, Field] = {}
    first_lines: dict[str, int] = {}
    warnings = {}
    previous = _Line(0, "")
    lines = _tazuna_lines(text) if dialect == "tazuna" else _dotenv_lines(text, name)
    for line in lines:
        if line.key is None:
            later = islice((other for other in lines if other.key is None), _MAX_BAD_LINES - 1)
            raise _unparsable([line, *later], previous, name, dialect)
        at = Location(name, line.number)
        if not dialect and previous.key and _continues_base64(previous, line):
            what = f"seems to go on in line {line.number}, but has no quotes"
            hint = f"put the whole value in single quotes,\n{_SET_DIALECT}"
            values[previous.key] = Failure(
                Cause.AMBIGUOUS, what, hint, at._replace(line=previous.number)
            )
            continue
        values[line.key] = (None if dialect else _doubt(line, at)) or Value(line.value.encode())
        if (first := first_lines.setdefault(line.key, line.number)) != line.number:
            warnings[line.key] = (
                f"is set twice in {name} (lines {first} and {line.number}); the last wins"
            )
        previous = line
    return Fields(name, values, warnings=warnings)


def _tazuna_lines(text: str) -> Iterator[_Line]:
    for number, raw in enumerate(io.StringIO(text, newline="\n"), 1):
        line = raw.strip(_GO_SPACE)
        if line and not line.startswith("#"):
            key, equals, value = (part.strip(_GO_SPACE) for part in line.partition("="))
            quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "'\""
            yield _Line(
                number, line, key if key and equals else None, value[1:-1] if quoted else value
            )


def _dotenv_lines(text: str, name: str) -> Iterator[_Line]:
    _refuse_long_blanks(text, name)
    for key, value, (source, number), failed in parse_stream(io.StringIO(text, newline="")):
        if failed or key is not None:
            # python-dotenv counts from the blank lines before a binding.
            line = source.lstrip()
            number += source.count("\n", 0, len(source) - len(line))
            yield _Line(number, line.rstrip("\r\n"), None if value is None else key, value or "")


def _refuse_long_blanks(text: str, name: str) -> None:
    # python-dotenv needs quadratic time for a run of blanks inside an unquoted value.
    blanks = re.compile(rf"(?<!\s)[^\S\r\n]{{{_MAX_BLANKS + 1}}}")
    position = 0
    while found := blanks.search(text, position):
        start = text.rfind("\n", 0, found.start()) + 1
        if re.compile(r"[^=#\n]*+=[^\S\r\n]*+[^'\"\s]").match(text, start, found.end()):
            at = Location(name, text.count("\n", 0, start) + 1)
            message = f"an unquoted value has more than {_MAX_BLANKS} blanks in a row"
            raise error(at, message, "put the value in single quotes")
        position = text.find("\n", found.end()) % (len(text) + 1)


def _doubt(line: _Line, at: Location) -> Failure | None:
    """The failure for a value that Tazuna and python-dotenv would both accept, but differently."""
    first, *more = line.text.partition("=")[2].split("\n", 1)
    typed = first.strip(_GO_SPACE)
    if not typed.startswith(("'", '"')):
        if typed == line.value:
            return None
        what = 'is ambiguous: Tazuna keeps " #" and what follows, and dotenv takes it as a comment'
        hint = "put the value in single quotes or move the comment to its own line,"
        return Failure(Cause.AMBIGUOUS, what, f"{hint}\n{_SET_DIALECT}", at)
    if more:
        if len(typed) == 1 or typed[-1] != typed[0]:
            return None
    elif not _ESCAPE[typed[0]].match(typed):
        return None
    what = "is ambiguous: Tazuna keeps its backslashes, and dotenv takes them as escapes"
    hint = "rewrite it without quotes to keep the backslashes, or with real line breaks in quotes,"
    return Failure(Cause.AMBIGUOUS, what, f"{hint}\n{_SET_DIALECT}", at)


def _continues_base64(previous: _Line, line: _Line) -> bool:
    """Whether the padded last line of wrapped base64 was taken for a key."""
    return bool(
        line.number == previous.number + 1
        and _BASE64_END.fullmatch(line.text)
        and _BASE64_LINE.fullmatch(previous.text.partition("=")[2])
    )


def _unparsable(lines: list[_Line], before: _Line, name: str, dialect: str) -> ProblemError:
    first = lines[0]
    pem = next((each for each in (before, first) if "-----BEGIN " in each.text), None)
    if pem and "-----END " not in pem.text:
        at = Location(name, pem.number)
        if dialect == "tazuna":
            message = 'this PEM block has several lines, which "dialect: tazuna" cannot read'
            return error(at, message, "remove the dialect, and put the whole block in quotes")
        message = "an unquoted PEM block starts here, or its quotes are not closed"
        return error(
            at, message, "put the whole block in quotes, from -----BEGIN to the last -----"
        )
    return ProblemError(*(_bad_line(line, Location(name, line.number), dialect) for line in lines))


def _bad_line(line: _Line, at: Location, dialect: str) -> Problem:
    key, equals, value = line.text.partition("=")
    if not (key and equals):
        hint = 'start a comment with "#", and put a value of several lines in quotes'
        return Problem(at, "this line is not KEY=VALUE", hint)
    cause = "quotes do not pair up" if value.lstrip()[:1] in tuple("'\"") else "key is not valid"
    tazuna = (
        "" if dialect else ', or set "dialect: tazuna" on the provider to read it as Tazuna does'
    )
    return Problem(at, f"this line cannot be parsed: its {cause}", f"rewrite it{tazuna}")
