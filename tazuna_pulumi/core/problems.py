"""Located problems, the report that collects them, and the exception that carries them."""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple

Severity = Literal["error", "warning", "notice"]

_MAX_LISTED = 20
_MAX_QUOTED = 260
# Looking for near names costs a pass over all candidates, so it stops once a run is hopeless.
_MAX_SUGGESTIONS = 100
_PICTURE = "[\\u2190-\\u2bff\\ufe0f\\U0001f000-\\U0001faff]"
# These are parts of emoji: a joiner between two pictures, and a picture that may be newer than
# Python's tables. The group has any other character beyond printable ASCII.
_BEYOND_ASCII = rf"(?<={_PICTURE})\u200d(?={_PICTURE})|[\U0001f000-\U0001faff]|([^\x00-\x7e])"


class Location(NamedTuple):
    """A place in a file. Lines and columns count from 1; 0 means the whole file or line."""

    file: str
    line: int = 0
    column: int = 0
    tainted: bool = False
    """A template function took the text here from a source, so it may be secret."""
    unread: bool = False
    """The text here only stands in for such text, because the source was not read."""

    @classmethod
    def of_offset(cls, file: str, text: str, offset: int) -> "Location":
        return cls(file, text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset))

    def __str__(self) -> str:
        return ":".join(str(part) for part in (self.file, self.line, self.column) if part)


NOWHERE = Location("")


class Problem(NamedTuple):
    """Where, what and how to fix it. No part may hold a value or a source line."""

    at: Location
    message: str
    hint: str = ""
    severity: Severity = "error"

    def __str__(self) -> str:
        place = f"{self.at}: " if self.at.file else ""
        hint = "".join(f"\n  {line}" for line in self.hint.splitlines())
        return f"{place}{self.severity}: {self.message}{hint}"


class ProblemError(Exception):
    """One or more errors that stop a run."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__("\n".join(map(str, problems)))
        self.problems = problems


def error(at: Location, message: str, hint: str = "") -> ProblemError:
    return ProblemError(Problem(at, message, hint))


def not_checked(at: Location) -> Problem:
    message = "not checked: this depends on Terraform state, which is not read here"
    return Problem(at, message, "", "notice")


class Report:
    """Collects problems, each once. Those of one step's report reach its `parent` too."""

    def __init__(self, parent: "Report | None" = None) -> None:
        self.failed = False
        """Whether any of the problems is an error."""
        self._parent = parent
        self._problems: dict[Problem, None] = {}
        self._suggestions: Iterator[int] = (
            parent._suggestions if parent else iter(range(_MAX_SUGGESTIONS))
        )

    def add(self, *problems: Problem) -> None:
        for problem in problems:
            self._problems[problem] = None
            self.failed |= problem.severity == "error"
        if self._parent:
            self._parent.add(*problems)

    def error(self, at: Location, message: str, hint: str = "") -> None:
        self.add(Problem(at, message, hint))

    def warning(self, at: Location, message: str, hint: str = "") -> None:
        """Add a warning: the result is right today, but needs attention later."""
        self.add(Problem(at, message, hint, "warning"))

    def notice(self, at: Location, message: str) -> None:
        self.add(Problem(at, message, "", "notice"))

    def add_failure(self, failure: ProblemError, at: Location) -> None:
        """Add the failure's problems as errors. One that has no place of its own is put `at`."""
        for problem in failure.problems or [Problem(at, "this failed, and gave no reason")]:
            self.error(at if problem.at == NOWHERE else problem.at, problem.message, problem.hint)

    @contextmanager
    def collecting(self, at: Location = NOWHERE) -> Iterator[None]:
        """Record a ProblemError raised in the block, `at` a place if it has none, and carry on."""
        try:
            yield
        except ProblemError as raised:
            self.add_failure(raised, at)

    def suggest(self, word: str, candidates: Iterable[str]) -> str:
        """Call `suggest`, but only so often: a problem can occur thousands of times in a run."""
        return "" if next(self._suggestions, None) is None else suggest(word, candidates)

    def choices(self, word: str, candidates: Collection[str], noun: str) -> str:
        """Suggest the nearest candidates as `Report.suggest` does, and list them all."""
        return f"{self.suggest(word, candidates)}\n{noun}: {listing(candidates)}".strip()

    def problems(self, *severities: Severity) -> list[Problem]:
        """List the problems of these severities (default: all), file by file and in line order."""
        found = [p for p in self._problems if not severities or p.severity in severities]
        files = {file: rank for rank, file in enumerate(dict.fromkeys(p.at.file for p in found))}
        return sorted(found, key=lambda p: (files[p.at.file], p.at.line, p.at.column))

    def raise_errors(self) -> None:
        if self.failed:
            raise ProblemError(*self.problems("error"))


def suggest(word: str, candidates: Iterable[str]) -> str:
    """Return a "did you mean" hint with the nearest candidates, or nothing."""
    if len(word) > _MAX_QUOTED:
        return ""
    from difflib import get_close_matches

    by_folded = {candidate.lower(): candidate for candidate in candidates if candidate != word}
    near = get_close_matches(word.lower(), by_folded, n=3, cutoff=0.65)
    return f"did you mean {' or '.join(quote(by_folded[n]) for n in near)}?" if near else ""


def choices(word: str, candidates: Collection[str], noun: str) -> str:
    """Return a hint that suggests the nearest candidates and lists them all."""
    return Report().choices(word, candidates, noun)


def quote(name: str) -> str:
    """Quote a name for a message, on one line. Tainted text stays hidden."""
    if (printed := str(name)) != name:
        return printed
    shown = name if len(name) <= _MAX_QUOTED else name[:_MAX_QUOTED] + "..."
    return readable_json(shown)


def readable_json(document: object, **options: Any) -> str:
    """Write JSON that escapes only what cannot be seen, such as controls and bidi overrides."""

    def escaped(found: re.Match[str]) -> str:
        return json.dumps(found[0])[1:-1] if found[1] and not found[1].isprintable() else found[0]

    text = json.dumps(document, ensure_ascii=False, **options)
    return text if text.isprintable() else re.sub(_BEYOND_ASCII, escaped, text)


def unquoted(name: str) -> str:
    """Escape a name as `quote` does, for a place where it stands out without quotes."""
    return quote(name).removeprefix('"').removesuffix('"')


def listing(names: Iterable[str]) -> str:
    names = list(names)
    more = f" and {len(names) - _MAX_LISTED} more" if len(names) > _MAX_LISTED else ""
    return (", ".join(map(quote, names[:_MAX_LISTED])) or "none") + more


def shortened(lines: Sequence[str], noun: str) -> list[str]:
    """Keep the first lines, and count the others."""
    more = len(lines) - _MAX_LISTED
    return [*lines[:_MAX_LISTED], f"and {count(more, f'more {noun}')}"] if more > 0 else list(lines)


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
