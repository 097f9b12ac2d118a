"""Finds the scalars of inline GenesisSecrets in tazuna.yaml before that is rendered.

The file is not YAML until then, so this parses a copy in which every action is blanked out.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple, TypeAlias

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


_Members: TypeAlias = list[tuple[str, "Scalar | _Members"]]
"""The nodes in a mapping or list, by their keys. Both branches of a condition may give a key."""

_PRINT_NOTHING = ("if", "else", "end", "range", "with")
_NOT_SPACE = re.compile(r"\S")


def inline_scalars(text: str, actions: Sequence[RawAction], name: str) -> tuple[list[Scalar], int]:
    """Return the scalars below each `genesisSecret.spec` in file order, and how far it was read.

    The copy can stop being YAML where a condition shares its line. Too many nodes raise an error.
    """
    root, read_to = _outline(_blanked(text, actions), Location(name))
    found = {}
    for scalar in _below_spec(root, (), set()):
        if scalar.is_template or scalar.start not in found:
            found[scalar.start] = scalar
    return sorted(found.values()), read_to


def _blanked(text: str, actions: Sequence[RawAction]) -> str:
    """Replace each action with letters. Lines that print nothing become comments.

    Inside a scalar of several lines, such a line stays a part of it.
    """
    pieces, done = [], 0
    for action in actions:
        filler = "\0" if action.is_comment or action.keyword in _PRINT_NOTHING else "x"
        pieces += [text[done : action.start], _NOT_SPACE.sub(filler, action.text)]
        done = action.end
    blanked = "".join(pieces) + text[done:]
    return re.sub(r"(?m)^( *)\0(?=[\0 ]*$)", r"\1#", blanked).replace("\0", "x")


def _outline(text: str, at: Location) -> tuple[_Members, int]:
    """Return the documents as far as they can be parsed, and the offset where that ends."""
    lines = line_starts(text)
    root: _Members = []
    anchors: dict[str, Scalar | _Members] = {}
    parents = [(root, False)]
    previous, read_to = "", 0
    with suppress(yaml.YAMLError):
        for event in parse_events(text, lambda *_: at):
            start, end = event.start_mark, event.end_mark
            read_to = max(read_to, offset_at(lines, (end.line, end.column)))
            if isinstance(event, yaml.CollectionEndEvent):
                parents.pop()
            elif isinstance(event, yaml.NodeEvent):
                siblings, in_mapping = parents[-1]
                node: Scalar | _Members
                if isinstance(event, yaml.AliasEvent):
                    node = anchors.get(event.anchor or "", [])
                elif isinstance(event, yaml.ScalarEvent):
                    node = Scalar(
                        offset_at(lines, (start.line, start.column)), read_to, event.style or ""
                    )
                elif len(parents) > MAX_DEPTH + 1:
                    break
                else:
                    node = []
                    parents.append((node, isinstance(event, yaml.MappingStartEvent)))
                if event.anchor:
                    anchors[event.anchor] = node
                is_value = in_mapping and len(siblings) % 2 == 1
                siblings.append((previous.lower() if is_value else "", node))
            previous = getattr(event, "value", "")
    return root, read_to


def _below_spec(
    node: Scalar | _Members, path: tuple[str, ...], seen: set[tuple[int, tuple[str, ...]]]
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
