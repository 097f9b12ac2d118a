"""Turns the lines of a dotenv file into fields, with a caution for each likely accident.

No message quotes a line, or a key that may be a piece of a value.
"""

import base64
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise

from ...contract import Cause, Caution, Failure, Field, Fields, Request, Value, quote
from ...contract.problems import Location
from .dialects import BOM, SET_DIALECT, Line, ambiguity, read_lines

_MIN_WRAP_WIDTH = 60
"""The shortest lines that tools wrap base64 into."""
_BASE64 = re.compile(r"[\w+/-]{16,}", re.ASCII)
_PADDED = re.compile(r"[\w+/-]+==?", re.ASCII)
_SURELY_BASE64 = re.compile(
    r"[A-Za-z0-9+/]{64,}\n(?:[A-Za-z0-9+/]+==|(?=.*[a-z])(?=.*[A-Z])[A-Za-z0-9+/]{19,}=)"
)
_USUAL_NAME = re.compile(r"(?:[A-Z0-9_-]+|[a-z0-9_-]+)==?")
_ASSIGNMENT = re.compile(rf"[ \t{BOM}]*(?:export +)?([A-Za-z_][\w.]*) *=", re.ASCII)
_UNCLOSED = "is its closing quote missing?"
_QUOTE_IT = "put the whole value in single quotes"


class Reading:
    """The values of one dotenv file. Making it raises ProblemError for a bad line."""

    def __init__(self, text: str, name: str, dialect: str) -> None:
        self.values: dict[str, Field] = {}
        self._name = name
        self._warnings: dict[str, list[Caution]] = {}
        self._pieces: dict[str, Field] = {}
        """Keys that may be the end of a value. Only a request that names one gets it."""
        self._swallowed: dict[str, str] = {}
        """For each key that seems to be set inside quotes, the key whose value those are."""
        first_lines: dict[str, int] = {}
        previous = Line(0, "")
        for line in read_lines(text, name, dialect):
            key, at = line.key or "", Location(name, line.number)
            value = (None if dialect else ambiguity(line, at)) or Value(line.value.encode())
            if key not in self.values and self._continues_previous(previous, line, dialect):
                self._pieces[key] = value
                continue
            first, earlier = first_lines.setdefault(key, line.number), self.values.get(key)
            self.values[key] = value
            same = isinstance(earlier, Value) and earlier.reveal() == line.value.encode()
            if first != line.number and not same:
                twice = f"is set twice in {name} (lines {first} and {line.number})"
                self._warnings[key] = [Caution(twice, "remove one; otherwise the last counts")]
            for about, caution in _accidents(line, at):
                if about != key:
                    self._swallowed[about] = key
                self._warnings.setdefault(about, []).append(caution)
            previous = line

    def _continues_previous(self, previous: Line, line: Line, dialect: str) -> bool:
        """Tell whether the line is the padded end of wrapped base64, and if so note the doubt."""
        start, end = previous.text.partition("=")[2].strip(), line.text.strip()
        if not (previous.key and line.number == previous.number + 1 and end.endswith("=")):
            return False
        surely = _SURELY_BASE64.fullmatch(f"{start}\n{end}")
        if not (surely or _is_wrapped(start, end)):
            return False
        what = f"seems to go on in line {line.number}"
        if surely and not dialect:
            at, hint = Location(self._name, previous.number), f"{_QUOTE_IT},\n{SET_DIALECT}"
            failure = Failure(Cause.AMBIGUOUS, f"{what}, but has no quotes", hint, at)
            self.values[previous.key] = failure
        else:
            caution = Caution(f"{what} of {self._name}, but has no quotes", "join the two lines")
            self._warnings.setdefault(previous.key, []).append(caution)
        return True

    def answer(self, request: Request) -> Fields:
        named = {key: self._pieces[key] for key in request.keys if key in self._pieces}
        values = named | self.values if named else self.values
        item_warnings = []
        # `all` has an error of its own when it finds nothing.
        if not (values or request.all):
            item_warnings.append(Caution("has no keys"))
        for inner, holder in self._swallowed.items() if request.all else ():
            if request.wants(inner) and not request.wants(holder):
                message = f"seems to set a key inside the quotes of {quote(holder)}"
                item_warnings.append(Caution(message, _UNCLOSED))
        return Fields(self._name, values, warnings=self._warnings, item_warnings=item_warnings)


def _is_wrapped(start: str, end: str) -> bool:
    """Tell whether two lines are more likely base64 than a value and a key that has none."""
    if not (end.endswith("=") and _PADDED.fullmatch(end) and _BASE64.fullmatch(start)):
        return False
    if not _USUAL_NAME.fullmatch(end):
        return True
    if start in (start.lower(), start.upper()) or not (
        len(start) >= _MIN_WRAP_WIDTH or end.endswith("==")
    ):
        return False
    whole = (start.replace("-", "+").replace("_", "/") + end).encode()
    with suppress(ValueError):
        return base64.b64encode(base64.b64decode(whole)) == whole
    return False


def _assigned_in(value: str) -> Iterator[str]:
    """Yield the keys of the value's lines that look like assignments. A PEM block's end is none."""
    for above, text in pairwise(value.split("\n")):
        start, end = above.strip(), text.strip()
        padded = _PADDED.fullmatch(end) and (len(start) >= _MIN_WRAP_WIDTH or end.endswith("=="))
        ends_block = padded or _is_wrapped(start, end)
        if not ends_block and (found := _ASSIGNMENT.match(text)):
            yield found[1]


def _accidents(line: Line, at: Location) -> Iterator[tuple[str, Caution]]:
    """Yield a caution for each likely accident in the line, with the key that it is about."""
    key, value = line.key or "", line.value
    if BOM in value and not line.quoted:
        yield key, Caution(f"holds a byte order mark ({at})", "remove it, or quote the value")
    if "\r" in value and "\r" in line.text:
        hint = "if it is a line end, save the file with LF or CRLF"
        yield key, Caution(f"holds a carriage return without a line feed ({at})", hint)
    if _may_lack_a_quote(value) and (inner := dict.fromkeys(_assigned_in(value))):
        yield key, Caution(f"holds what looks like other assignments ({at})", _UNCLOSED)
        for name in inner:
            yield (
                name,
                Caution(f"seems to be set inside the quotes of the value at {at}", _UNCLOSED),
            )


def _may_lack_a_quote(value: str) -> bool:
    """Tell a value that may have swallowed later lines from a config file in quotes.

    An accident is closed by a quote at the end of another line, not by one on a line of its own.
    """
    first, _, rest = value.partition("\n")
    return bool(rest) and not rest.endswith("\n") and not re.fullmatch(r"\[[\w .-]+\]", first)
