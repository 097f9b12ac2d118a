"""`all`: which of an item's fields an entry takes, and under which names."""

from ...core.plan import Rename, Selection
from ...core.problems import Report, quote
from ...gocompat.patterns import compile_pattern, unknown_references
from .genesis_secret import AllFields


def read_selection(written: AllFields, *, verbatim: bool) -> Selection:
    """`verbatim` is the entry's. Raises ProblemError with the problems of all of the patterns."""
    compiling, match, renames = Report(), None, []
    with compiling.collecting():
        match = compile_pattern(written.match) if written.match else None
    for rule in written.rename:
        with compiling.collecting():
            pattern = compile_pattern(rule.from_)
            renames.append(Rename(pattern, rule.to, rule.from_))
            for reference in unknown_references(pattern, rule.to):
                message = f'{quote(reference)} is no group of "from"'
                hint = "write ${1}_x where a letter, a digit or _ follows the group"
                compiling.error(rule.to.at, message, hint)
    compiling.raise_errors()
    return Selection(
        match,
        tuple(renames),
        written.sanitize,
        bool(written.decode),
        written.keep_empty,
        written.emit,
        written.hide,
        verbatim or written.verbatim,
        written.at,
    )
