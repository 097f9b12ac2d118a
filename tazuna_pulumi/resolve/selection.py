"""Picks the fields that `all` takes, and gives them their keys."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ..contract import Field
from ..contract.json_values import NullField
from ..core.plan import Selection
from ..core.problems import error
from ..core.values import Value
from ..gocompat.patterns import SIMPLIFY, replace_all, sanitized, search

_MAX_NAME = 4096


class SelectedField(NamedTuple):
    name: str
    key: str
    field: Field


def select(selection: Selection, fields: Mapping[str, Field]) -> Iterator[SelectedField]:
    """Yield the fields that match. Raises ProblemError."""
    for name, field in fields.items():
        field = Value(b"") if isinstance(field, NullField) else field
        try:
            if selection.match is None or search(selection.match, name):
                yield SelectedField(name, _renamed(selection, name), field)
        except TimeoutError:
            message = 'a regular expression of "all" takes too long'
            raise error(selection.at, message, SIMPLIFY) from None


def _renamed(selection: Selection, name: str) -> str:
    for pattern, replacement, _ in selection.renames:
        if len(name) > _MAX_NAME:
            raise error(replacement.at, f"a name to rename has over {_MAX_NAME} characters")
        name = replace_all(pattern, replacement, name)
    return sanitized(name) if selection.sanitize else name
