"""Parses YAML into a tree whose nodes have locations.

The tree is built from parser events, because a YAML loader would give scalars types, accept
duplicate keys, recurse without a bound and quote source lines in its errors.
"""

import base64
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import yaml

from ...core.problems import Location, Problem, ProblemError, Report, error, quote
from ...core.tree import Map, Node, Null, Seq, Text, plain

MAX_DEPTH = 64
MAX_NODES = 1_000_000
MAX_ALIAS_BYTES = 16 * 1024 * 1024
_NODE_BYTES = 32

Position = tuple[int, int]
Locate = Callable[[Position, Position], Location]
"""Gives the place on disk of the text between two (line, column) positions, counted from 0."""

LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_NULLS = frozenset(("", "~", "null", "Null", "NULL"))
_TAG = "tag:yaml.org,2002:"
_HARMLESS_TAGS = frozenset(_TAG + name for name in ("str", "int", "float", "bool", "map", "seq"))
_QUOTE_IT = "if this is a value, put it in single quotes"
_NO_TAGS = '"!" starts a YAML tag, and tags are not supported'
_TOO_DEEP = f"the YAML is nested deeper than the limit of {MAX_DEPTH} levels"
_PEM_HINT = 'write "|" after the key, and indent every line of the PEM block below it'
_ODD_SPACE = re.compile(r"[ -]*+(?:[\w.-]++:)?[\xa0\u3000]")
_FOLDED_PEM = re.compile(r"-----BEGIN [A-Z0-9 ]{1,60}----- ")


def parse_yaml(text: str, name: str, report: Report, locate: Locate | None = None) -> Node:
    """Parse the one document in `text`. Raises if it has no tree, and reports lesser problems."""
    first: Node | None = None
    for document, _ in parse_documents(text, name, locate, report):
        if first is not None and not isinstance(document, Null):
            message = "a second YAML document starts here, and Tazuna reads only the first"
            raise error(document.at, message, "move it to a file of its own")
        first = document if first is None else first
    return Null(Location(name, 1, 1)) if first is None else first


def parse_documents(
    text: str, name: str, locate: Locate | None = None, parent: Report | None = None
) -> Iterator[tuple[Node, Report]]:
    """Yield each document in `text` with its lesser problems. Raises at one that has no tree."""
    locate = locate or (lambda start, _: Location(name, start[0] + 1, start[1] + 1))
    events = parse_events(text, locate)
    try:
        for event in events:
            if isinstance(event, yaml.DocumentStartEvent):
                yield _Builder(events, locate, report := Report(parent)).root(), report
    except yaml.YAMLError as failure:
        raise ProblemError(_explain(failure, text, locate)) from None


def parse_events(text: str, locate: Locate) -> Iterator[Any]:
    """Return the parser's events. Raises ProblemError if the text has too many nodes."""
    # Counting is far cheaper than building the tree, and a short text cannot pass the limit.
    if len(text) > MAX_NODES // 2 and (position := _first_node_past_the_limit(text)):
        message = f"the YAML has more than the limit of {MAX_NODES:,} keys and values"
        raise error(locate(position, position), message, "split it into several files")
    return iter(yaml.parse(text, LOADER))


def _first_node_past_the_limit(text: str) -> Position | None:
    """Count the nodes. A syntax error or too deep a nesting ends that, as it ends the reading."""
    nodes = depth = 0
    with suppress(yaml.YAMLError):
        for event in yaml.parse(text, LOADER):
            if isinstance(event, yaml.CollectionEndEvent):
                depth -= 1
            elif isinstance(event, yaml.NodeEvent):
                nodes += 1
                if isinstance(event, yaml.CollectionStartEvent):
                    depth += 1
                if nodes > MAX_NODES and event.start_mark:
                    return event.start_mark.line, event.start_mark.column
                if depth > MAX_DEPTH + 1:
                    break
    return None


def line_starts(text: str) -> list[int]:
    """Return the offset of each line, as the parser counts lines."""
    return [0, *(found.end() for found in re.finditer("\r\n|[\n\r\x85\u2028\u2029]", text))]


def offset_at(starts: list[int], position: Position) -> int:
    """Convert a position in a text whose lines have these `starts`."""
    line, column = position
    return starts[min(line, len(starts) - 1)] + column


class _Anchored(NamedTuple):
    node: Node
    size: int
    height: int


class _Builder:
    def __init__(self, events: Iterator[Any], locate: Locate, report: Report) -> None:
        self._events = events
        self._locate = locate
        self._report = report
        self._anchors: dict[str, _Anchored] = {}
        self._size = 0
        self._aliased = 0
        self._deepest = 0

    def root(self) -> Node:
        """Build the document that has just started."""
        return self._node(next(self._events), 0)

    def _at(self, event: Any) -> Location:
        start, end = event.start_mark, event.end_mark
        return self._locate((start.line, start.column), (end.line, end.column))

    def _node(self, event: Any, depth: int, *, is_key: bool = False) -> Node:
        at = self._at(event)
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event.anchor or "", at, depth)
        if event.anchor is None:
            return self._content(event, at, depth, is_key)
        size, deepest, self._deepest = self._size, self._deepest, depth
        node = self._content(event, at, depth, is_key)
        self._anchors[event.anchor] = _Anchored(node, self._size - size, self._deepest - depth)
        self._deepest = max(deepest, self._deepest)
        return node

    def _content(self, event: Any, at: Location, depth: int, is_key: bool) -> Node:
        self._size += _NODE_BYTES
        if isinstance(event, yaml.ScalarEvent):
            self._size += len(event.value)
            return self._scalar(event, at, is_key)
        self._descend(depth + 1, at)
        if event.tag is not None and event.tag not in _HARMLESS_TAGS:
            self._report.error(at, _NO_TAGS, _QUOTE_IT)
        is_mapping = isinstance(event, yaml.MappingStartEvent)
        node = self._map(depth + 1) if is_mapping else self._seq(depth + 1)
        node.at = at
        return node

    def _descend(self, depth: int, at: Location) -> None:
        if depth > MAX_DEPTH:
            raise error(at, _TOO_DEEP)
        self._deepest = max(self._deepest, depth)

    def _alias(self, anchor: str, at: Location, depth: int) -> Node:
        if anchor not in self._anchors:
            raise error(at, '"*" starts a YAML alias, and no finished anchor matches', _QUOTE_IT)
        node, size, height = self._anchors[anchor]
        self._descend(depth + height, at)
        self._size += size
        self._aliased += size
        if self._aliased > MAX_ALIAS_BYTES:
            raise error(at, f"aliases expand to more than the limit of {MAX_ALIAS_BYTES >> 20} MiB")
        return node

    def _scalar(self, event: Any, at: Location, is_key: bool) -> Node:
        value: str = event.value
        if event.tag is None:
            if not event.style and not is_key and value in _NULLS:
                return Null(at)
        elif event.tag == _TAG + "null":
            return Null(at)
        elif event.tag == _TAG + "binary":
            try:
                value = base64.b64decode("".join(value.split()), validate=True).decode()
            except ValueError:
                self._report.error(at, "!!binary must hold the base64 of UTF-8 text")
        elif event.tag not in _HARMLESS_TAGS:
            self._report.error(at, _NO_TAGS, _QUOTE_IT)
        several_lines = event.start_mark.line != event.end_mark.line
        if several_lines and event.style != "|" and _FOLDED_PEM.search(value):
            self._report.error(at, "YAML joins the lines of this PEM block with spaces", _PEM_HINT)
        return Text.of(value, at)

    def _seq(self, depth: int) -> Seq:
        result = Seq()
        while not isinstance(event := next(self._events), yaml.SequenceEndEvent):
            result.append(self._node(event, depth))
        return result

    def _map(self, depth: int) -> Map:
        result, merged = Map(), Map()
        while not isinstance(event := next(self._events), yaml.MappingEndEvent):
            key = self._node(event, depth, is_key=True)
            value = self._node(next(self._events), depth)
            if not isinstance(key, Text):
                hint = 'if this is a value that starts with "{", put it in single quotes'
                self._report.error(key.at, "a key must be text", hint)
            elif key == "<<" and not getattr(event, "style", None):
                self._merge(merged, value, result, key.at)
            elif key in result:
                self._report.error(key.at, f"duplicate key {quote(key)}", "keep one of them")
            else:
                result[key] = value
        for key, value in merged.items():
            result.setdefault(key, value)
        return result

    def _merge(self, merged: Map, value: Node, own: Map, at: Location) -> None:
        added = Map()
        for source in value if isinstance(value, Seq) else [value]:
            if not isinstance(source, Map):
                self._report.error(source.at, '"<<" takes a mapping or a list of mappings')
                continue
            for key, child in source.items():
                added.setdefault(key, child)
        for key, child in added.items():
            kept = own.get(key, merged.setdefault(key, child))
            if kept is not child and plain(kept) != plain(child):
                message = f'{quote(key)} is set before this "<<" too, and YAML readers differ on '
                hint = 'put one "<<" first in the mapping, so that the keys after it win'
                self._report.error(at, f"{message}which wins", hint)


def _explain(failure: yaml.YAMLError, text: str, locate: Locate) -> Problem:
    """Name the likely cause of a syntax error without quoting any of the text."""
    if not isinstance(failure, yaml.MarkedYAMLError) or failure.problem_mark is None:
        found = yaml.reader.Reader.NON_PRINTABLE.search(text)
        position = (text.count("\n", 0, found.start() if found else 0), 0)
        return Problem(locate(position, position), "this line has a control character")

    mark = failure.problem_mark
    # These two are noticed lines after the place that needs the fix.
    if failure.context_mark and re.search("simple key|quoted scalar", failure.context or ""):
        mark = failure.context_mark
    at = locate((mark.line, mark.column), (mark.line, mark.column))
    if "nesting depth" in (failure.problem or ""):  # The parser looks ahead, and has a limit too.
        return Problem(at, _TOO_DEEP)
    *before, line = text.split("\n", mark.line + 1)[: mark.line + 1]
    if re.match(r"[ -]*\t", line):
        return Problem(at, "this line is indented with a tab", "YAML needs spaces")
    if line.startswith("```"):
        return Problem(at, "this line is a Markdown code fence", "remove it")
    # The parser takes such a line for text, and may fail only at the next one.
    for back, each in enumerate([line, *before[-1:]]):
        if odd := _ODD_SPACE.match(each):
            position = (mark.line - back, odd.end() - 1)
            message = "this is a no-break or full-width space"
            return Problem(locate(position, position), message, "YAML needs plain spaces")
    above = "\n".join(before)
    if above.rfind("-----BEGIN ") > above.rfind("-----END ") or line.startswith("-----BEGIN "):
        return Problem(at, "an unquoted PEM block breaks the YAML here", _PEM_HINT)
    # The pure-Python parser quotes the offending character; libyaml quotes only punctuation.
    what = re.sub(r"(character|found|got) ['\"].*", r"\1", failure.problem or "syntax error")
    return Problem(at, f"invalid YAML: {what}", f"check the indentation; {_QUOTE_IT}")
