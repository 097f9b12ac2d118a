"""Splits a dotenv file into lines, as python-dotenv or as Tazuna does.

A line may be part of a value, so no message quotes one.
"""

import io
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from dotenv.parser import parse_stream

from ...contract import Cause, Failure
from ...contract.problems import Location, Problem, ProblemError, error

BOM = "\ufeff"
"""A byte order mark, which `cat` leaves where the second of two files starts."""
SET_DIALECT = 'or set "dialect: dotenv" or "dialect: tazuna" on the provider'

_MAX_BAD_LINES = 20
_MAX_BLANKS = 256
# What Go's strings.TrimSpace removes; str.strip also removes \x1c to \x1f.
_GO_SPACE = " \t\n\v\f\r\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(
    map(chr, range(0x2000, 0x200B))
)
# Matches a quoted value that has an escape, in python-dotenv's sense, before its closing quote.
_ESCAPE = {
    "'": re.compile(r"""'(?:[^'\\]|\\[^'\\])*+\\"""),
    '"': re.compile(r""""(?:[^"\\]|\\[^'"\\abfnrtv])*+\\"""),
}
_MARKED_ASSIGNMENT = re.compile(rf"{BOM}(?:export +)?[\w.-]+ *=")


class Line(NamedTuple):
    number: int
    text: str
    key: str | None = None
    """None when the line cannot be parsed, and empty for a comment."""
    value: str = ""

    @property
    def quoted(self) -> bool:
        return self.text.partition("=")[2].lstrip().startswith(("'", '"'))


def read_lines(text: str, name: str, dialect: str) -> Iterator[Line]:
    """Yield the assignments. Raises ProblemError at a line that cannot be parsed."""
    previous = Line(0, "")
    lines = _tazuna_lines(text) if dialect == "tazuna" else _dotenv_lines(text, name)
    for line in lines:
        if BOM in line.text and _joins_two_files(line):
            message = "this line has a byte order mark, so two files seem to be joined here"
            hint = "remove the mark, and start the second file on a line of its own"
            raise error(Location(name, line.number), message, hint)
        if line.key is None:
            later = islice((other for other in lines if other.key is None), _MAX_BAD_LINES - 1)
            raise _unparsable([line, *later], previous, name, dialect)
        if line.key:
            yield line
            previous = line


def _joins_two_files(line: Line) -> bool:
    if line.key is None or BOM in line.key:
        return True
    in_quotes = len(_MARKED_ASSIGNMENT.findall(line.value)) if line.quoted else 0
    return len(_MARKED_ASSIGNMENT.findall(line.text)) > in_quotes


def _tazuna_lines(text: str) -> Iterator[Line]:
    for number, raw in enumerate(io.StringIO(text, newline="\n"), 1):
        line = raw.removeprefix(BOM).strip(_GO_SPACE)
        if line.startswith("#"):
            yield Line(number, line, "")
        elif line:
            key, equals, value = (part.strip(_GO_SPACE) for part in line.partition("="))
            quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "'\""
            yield Line(
                number, line, key if key and equals else None, value[1:-1] if quoted else value
            )


def _dotenv_lines(text: str, name: str) -> Iterator[Line]:
    _refuse_long_blanks(text, name)
    for key, value, (source, number), failed in parse_stream(io.StringIO(text, newline="")):
        # python-dotenv counts from the blank lines before a binding.
        line = source.lstrip()
        number += source.count("\n", 0, len(source) - len(line))
        if line.startswith(BOM):
            # It is read again without the mark. If that fails too, the error names the mark.
            for alone in _dotenv_lines(re.sub(rf"\A[\s{BOM}]+", "", line), name):
                yield alone._replace(number=number, text=line if alone.key is None else alone.text)
        elif failed or key is not None:
            yield Line(number, line.rstrip("\r\n"), None if value is None else key, value or "")
        else:
            yield Line(number, line, "")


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
        if (position := text.find("\n", found.end())) < 0:
            return


def ambiguity(line: Line, at: Location) -> Failure | None:
    """Return a failure for a value that Tazuna and python-dotenv both accept, but differently."""
    first, *more = line.text.partition("=")[2].split("\n", 1)
    typed = first.strip(_GO_SPACE)
    if not typed.startswith(("'", '"')):
        if typed == line.value:
            return None
        what = 'is ambiguous: Tazuna keeps " #" and what follows, and dotenv takes it as a comment'
        hint = "move the comment to its own line or, if it is none, put the value in single quotes,"
        return Failure(Cause.AMBIGUOUS, what, f"{hint}\n{SET_DIALECT}", at)
    if more:
        if len(typed) == 1 or typed[-1] != typed[0]:
            return None
    elif not _ESCAPE[typed[0]].match(typed):
        return None
    what = "is ambiguous: Tazuna keeps its backslashes, and dotenv takes them as escapes"
    hint = "rewrite it without quotes to keep the backslashes, or with real line breaks in quotes,"
    return Failure(Cause.AMBIGUOUS, what, f"{hint}\n{SET_DIALECT}", at)


def _unparsable(lines: list[Line], before: Line, name: str, dialect: str) -> ProblemError:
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


def _bad_line(line: Line, at: Location, dialect: str) -> Problem:
    key, equals, value = line.text.partition("=")
    if not (key and equals):
        hint = 'start a comment with "#", and put a value of several lines in quotes'
        return Problem(at, "this line is not KEY=VALUE", hint)
    cause = "quotes do not pair up" if value.lstrip()[:1] in tuple("'\"") else "key is not valid"
    tazuna = (
        "" if dialect else ', or set "dialect: tazuna" on the provider to read it as Tazuna does'
    )
    return Problem(at, f"this line cannot be parsed: its {cause}", f"rewrite it{tazuna}")
