"""Located problems, the report that collects them, and the exception that carries them."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Literal, NamedTuple

Severity = Literal["error", "warning", "notice"]

_MAX_LISTED = 20
_MAX_QUOTED = 260
# Looking for near names costs a pass over all candidates, so it stops once a run is hopeless.
_MAX_SUGGESTIONS = 100


class Location(NamedTuple):
    """A place in a file. Lines and columns count from 1; 0 means the whole file or line."""

    file: str
    line: int = 0
    column: int = 0
    from_state: bool = False
    """The text here was written by a tfstate function, so it may be secret."""

    def __str__(self) -> str:
        return ":".join(str(part) for part in self[:3] if part)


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


class Report:
    """Collects every problem of one run, each once.

    An `offline` run reads no Terraform state. Text from a tfstate function is then only a
    placeholder, and a problem with it becomes a notice that it was not checked.
    """

    def __init__(self, *, offline: bool = False) -> None:
        self.offline = offline
        self.errors = 0
        self.unchecked = 0
        self._problems: dict[Problem, None] = {}
        self._suggestions = 0

    def add(self, problem: Problem) -> None:
        if self.offline and problem.at.from_state and problem.severity != "notice":
            self.leave_unchecked(problem.at)
        else:
            self.errors += problem.severity == "error"
            self._problems[problem] = None

    def error(self, at: Location, message: str, hint: str = "") -> None:
        self.add(Problem(at, message, hint))

    def warning(self, at: Location, message: str, hint: str = "") -> None:
        self.add(Problem(at, message, hint, "warning"))

    def notice(self, at: Location, message: str) -> None:
        self.add(Problem(at, message, "", "notice"))

    def not_checked(self, at: Location) -> None:
        self.notice(at, "not checked: this depends on Terraform state, which is not read here")

    def leave_unchecked(self, at: Location) -> None:
        """Note that something was left out of the run for lack of Terraform state."""
        self.unchecked += 1
        self.not_checked(at)

    @contextmanager
    def collecting(self) -> Iterator[None]:
        """Record a ProblemError raised in the block, and carry on after the block."""
        try:
            yield
        except ProblemError as raised:
            for problem in raised.problems:
                self.add(problem)

    def suggest(self, word: str, candidates: Iterable[str]) -> str:
        """A "did you mean" hint with the nearest candidates, or nothing."""
        self._suggestions += 1
        if self._suggestions > _MAX_SUGGESTIONS or len(word) > _MAX_QUOTED:
            return ""
        from difflib import get_close_matches

        by_folded = {candidate.lower(): candidate for candidate in candidates}
        near = get_close_matches(word.lower(), by_folded, n=3, cutoff=0.65)
        return f"did you mean {' or '.join(quote(by_folded[n]) for n in near)}?" if near else ""

    def choices(self, word: str, candidates: Iterable[str], noun: str) -> str:
        """A hint that suggests the nearest candidates and lists them all."""
        candidates = list(candidates)
        return f"{self.suggest(word, candidates)}\n{noun}: {listing(candidates)}".strip()

    def problems(self, *severities: Severity) -> list[Problem]:
        """The problems of these severities (default: all), file by file and in line order."""
        found = [p for p in self._problems if not severities or p.severity in severities]
        files = {file: rank for rank, file in enumerate(dict.fromkeys(p.at.file for p in found))}
        return sorted(found, key=lambda p: (files[p.at.file], p.at.line, p.at.column))

    def raise_errors(self) -> None:
        if self.errors:
            raise ProblemError(*self.problems("error"))


def quote(name: str) -> str:
    """A name as messages show it: quoted, on one line, and hidden if it may be secret."""
    if getattr(name, "at", NOWHERE).from_state:
        return "(text from tfstate)"
    shown = name if len(name) <= _MAX_QUOTED else name[:_MAX_QUOTED] + "..."
    return json.dumps(shown, ensure_ascii=not shown.isprintable())


def unquoted(name: str) -> str:
    """Like `quote`, for places where a name stands out without quotes."""
    return quote(name).removeprefix('"').removesuffix('"')


def listing(names: Iterable[str]) -> str:
    names = list(names)
    more = f" and {len(names) - _MAX_LISTED} more" if len(names) > _MAX_LISTED else ""
    return (", ".join(map(quote, names[:_MAX_LISTED])) or "none") + more


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
