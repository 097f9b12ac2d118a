"""Finds the scalars of inline GenesisSecrets in tazuna.yaml before that is rendered.

The file is not YAML until then, so this parses a copy in which every action is blanked out.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, TypeAlias

import yaml

from ...core.problems import Location
from ...gocompat.template_lexer import RawAction
from ..text.yaml_reader import MAX_DEPTH, line_starts, offset_at, parse_events


class Scalar(NamedTuple):
    start: int
    end: int
    style: str
    """Its quote, "|" or ">", or nothing if it is plain."""
    is_template: bool = False
    """Whether it stands under `templates`."""


class Scalars(NamedTuple):
    found: list[Scalar]
    """The scalars, in the order of the file."""
    read_to: int
    """Where the copy stops being YAML, as it can when a condition shares its line."""


_Outline: TypeAlias = "Scalar | list[tuple[str, _Outline]]"
"""A scalar, or the members of a mapping or list. Both branches of a condition may give a key."""

_PRINT_NOTHING = ("if", "else", "end", "range", "with")


def inline_scalars(text: str, actions: Sequence[RawAction], name: str) -> Scalars:
    """Find the scalars below each `genesisSecret.spec`. Raises ProblemError for too many nodes."""
    reader = _Reader(_blanked(text, actions), Location(name))
    root: list[tuple[str, _Outline]] = []
    with suppress(yaml.YAMLError, StopIteration):
        reader.read_members(root, 0, keyed=False)
    found = {}
    for scalar in _below_spec(root, (), set()):
        if scalar.is_template or scalar.start not in found:
            found[scalar.start] = scalar
    return Scalars(sorted(found.values()), reader.read_to)


def _blanked(text: str, actions: Sequence[RawAction]) -> str:
    """Replace each action with letters. Lines that print nothing become comments.

    Inside a scalar of several lines, such a line stays a part of it.
    """
    pieces, done = [], 0
    for action in actions:
        filler = "\0" if action.is_comment or action.keyword in _PRINT_NOTHING else "x"
        pieces += [text[done : action.start], re.sub(r"[^\s]", filler, action.text)]
        done = action.end
    blanked = "".join(pieces) + text[done:]
    return re.sub(r"(?m)^( *)\0(?=[\0 ]*$)", r"\1#", blanked).replace("\0", "x")


class _Reader:
    def __init__(self, text: str, at: Location) -> None:
        self._events = parse_events(text, lambda *_: at)
        self._lines = line_starts(text)
        self._anchors: dict[str, _Outline] = {}
        self.read_to = 0

    def read_members(self, members: list[tuple[str, _Outline]], depth: int, *, keyed: bool) -> None:
        """Add to `members` in place, so that what precedes a syntax error is kept."""
        key: str | None = None
        for event in self._events:
            self.read_to = max(self.read_to, self._offset(event.end_mark))
            if isinstance(event, yaml.CollectionEndEvent):
                return
            if not isinstance(event, yaml.NodeEvent):
                continue
            node = self._node(event)
            members.append((key or "", node))
            key = getattr(event, "value", "").lower() if keyed and key is None else None
            if isinstance(event, yaml.CollectionStartEvent) and isinstance(node, list):
                if depth > MAX_DEPTH:
                    raise StopIteration
                self.read_members(node, depth + 1, keyed=isinstance(event, yaml.MappingStartEvent))

    def _node(self, event: Any) -> _Outline:
        if isinstance(event, yaml.AliasEvent):
            return self._anchors.get(event.anchor or "", [])
        node: _Outline = []
        if isinstance(event, yaml.ScalarEvent):
            node = Scalar(self._offset(event.start_mark), self.read_to, event.style or "")
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _offset(self, mark: Any) -> int:
        return offset_at(self._lines, (mark.line, mark.column))


def _below_spec(
    node: _Outline, path: tuple[str, ...], seen: set[tuple[int, tuple[str, ...]]]
) -> Iterator[Scalar]:
    """Yield the scalars of GenesisSecrets.

    `path` is as much of genesisSecret.spec.<field> as leads to `node`.
    """
    if isinstance(node, Scalar):
        if len(path) == 3:
            yield node._replace(is_template=path[2] == "templates")
    elif (id(node), path) not in seen:
        seen.add((id(node), path))
        for key, member in node:
            yield from _below_spec(member, _step(path, key), seen)


def _step(path: tuple[str, ...], key: str) -> tuple[str, ...]:
    if len(path) == 3 or key in ("", "<<"):
        return path
    if len(path) == 2:
        return (*path, "templates" if key == "templates" else "other")
    if path and key == "spec":
        return (*path, key)
    return (key,) if key == "genesissecret" else ()
