"""Adds entries to a list in YAML that a person wrote, only by inserting text.

The text may be a template, so it is not parsed here. The caller reads each proposal back.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...core.problems import Location
from .yaml_writer import dump_yaml

_KEY = re.compile(r"""["']?\w+["']?[ \t]*:[ \t]*(?:&\S+[ \t]*)?""")
_FLOW_START = re.compile(r"\s*\[")
_LINE = re.compile(r"( *)([^\r\n]*)(?:\r?\n|\Z)")


class Entries(NamedTuple):
    """What to add, with the template actions that are to stand around it."""

    nodes: Sequence[object]
    before: str = ""
    after: str = ""

    def block(self, indent: int, newline: str) -> str:
        lines = [self.before, *as_template(dump_yaml(self.nodes)).splitlines(), self.after]
        return "".join(f"{' ' * indent}{line}{newline}" for line in lines if line)

    def flow(self) -> str:
        lines = (dump_yaml(node, flow=True).strip() for node in self.nodes)
        listed = "".join(f"{as_template(line)}, " for line in lines)
        return f"{self.before}{listed}{self.after}"


def as_template(text: str) -> str:
    """Return the template that gives the text."""
    return text.replace("{{", '{{ "{{" }}')


def with_entries(text: str, key: Location, entries: Entries) -> Iterator[str]:
    """Propose texts in which the list under the key at `key` has the entries, the best first."""
    if not (found := _KEY.match(text, _offset(text, key))):
        return
    if flow := _FLOW_START.match(text, found.end()):
        yield _inserted(text, flow.end(), entries.flow())
        return
    newline, indent = _newline(text), key.column - 1
    lines = _LINE.finditer(text, found.end())
    start = end = next(lines).end()
    dashes = []
    for line in lines:
        depth, content = len(line[1]), line[2].strip()
        if content.startswith("-") and not content.startswith("---") and depth >= indent:
            dashes.append(depth)
        elif not content or (content.startswith("#") and depth <= indent):
            continue
        elif depth <= indent and not re.match(r"\{\{-?\s*end\b", content):
            break
        end = line.end()
    block = entries.block(dashes[0] if dashes else indent, newline)
    for place in (end, start):
        yield _inserted(text, place, block if text[place - 1] == "\n" else newline + block)


def with_list(text: str, sibling: Location, name: str, entries: Entries) -> Iterator[str]:
    """Propose texts that have a new list called `name` before the key at `sibling`."""
    place, newline, indent = _offset(text, sibling), _newline(text), sibling.column - 1
    if not text[place - indent : place].strip():
        # The comments above the sibling stay with it.
        above = text[: place - indent].splitlines(keepends=True)
        while above and above[-1].lstrip().startswith("#"):
            above.pop()
        block = f"{' ' * indent}{name}:{newline}{entries.block(indent, newline)}"
        yield _inserted(text, sum(map(len, above)), block)
    yield _inserted(text, place, f"{name}: [{entries.flow()}], ")


def _offset(text: str, at: Location) -> int:
    return sum(len(line) + 1 for line in text.split("\n")[: at.line - 1]) + at.column - 1


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def _inserted(text: str, place: int, addition: str) -> str:
    return text[:place] + addition + text[place:]
