"""Renders tazuna.yaml or an included file, and parses the result with its locations on disk."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from functools import partial

from ...core.problems import Location, ProblemError, Report, error, quote
from ...core.tree import Node
from ...core.values import UNKNOWN
from ...gocompat.template import Evaluator
from ...gocompat.template_syntax import parse_template
from ...gocompat.template_tree import Action, If
from ...gocompat.template_values import Function, Operand, Scope, UndefinedVariable, as_text
from ..text.reading import MAX_BYTES
from ..text.yaml_reader import Position, line_starts, offset_at, parse_yaml
from . import inline

StateLookup = Callable[[Location, str, str, bool], str | None]
"""Takes a place, a state's name, an address and whether to give JSON. None means not read."""

_PLACEHOLDER = "unread-tfstate-value"


class _StateText(str):
    """Text that a tfstate function returned."""


class _Dot(Scope):
    def __init__(self, environment: str) -> None:
        self._environment = environment

    def get(self, name: str) -> Operand:
        if name != "Environment":
            hint = (
                'the only variable is ".Environment"; '
                ".Vars works in GenesisSecrets and in providers' settings"
            )
            raise UndefinedVariable(f"unknown template variable {quote('.' + name)}", hint)
        return self._environment


def render_yaml(
    text: str, name: str, environment: str, lookup: StateLookup | None, report: Report
) -> Node:
    """Render and parse the file `name`. Without `lookup`, no Terraform state is read."""
    if "{{" not in text:
        return parse_yaml(text, name, report)
    doubts = Report()
    hidden = inline.hide_templates(text, name, doubts)
    if hidden == text:
        return _render(text, name, environment, lookup, report)
    try:
        root = _render(hidden, name, environment, lookup, report)
    except ProblemError as failure:
        raise inline.with_quoting_hint(failure, hidden) from None
    doubts.raise_errors()
    return inline.restore_templates(root, report)


def _render(
    text: str, name: str, environment: str, lookup: StateLookup | None, report: Report
) -> Node:
    def state(as_json: bool, at: Location, name: str, address: str) -> Operand:
        if isinstance(name, _StateText) or isinstance(address, _StateText):
            raise error(at, "a tfstate function cannot take the result of another")
        found = lookup(at, name, address, as_json) if lookup else None
        return UNKNOWN if found is None else _StateText(found)

    functions = {
        "tfstate": Function(partial(state, False), (as_text, as_text), located=True),
        "tfstateJSON": Function(partial(state, True), (as_text, as_text), located=True),
    }
    output = _Output(text, name)
    parts = parse_template(text, functions, output.on_disk)
    evaluator = Evaluator(_Dot(environment), functions, output.on_disk)
    for piece in evaluator.render(parts):
        if piece.role is If:
            at = output.on_disk(piece.offset)._replace(unread=True)
            report.error(at, "this condition needs Terraform state")
        else:
            output.add(piece.text, piece.offset, generated=piece.role is Action)
    return output.parse(report)


class _Output:
    """Rendered text that can say where on disk each part of it came from."""

    def __init__(self, template: str, name: str) -> None:
        self._name = name
        self._disk_lines = [0, *(match.end() for match in re.finditer("\n", template))]
        self._pieces: list[str] = []
        self._length = 0
        self._starts = [0]
        self._origins = [(0, False)]
        self._state_starts: list[int] = []
        self._state_ends: list[int] = []
        self._unread = False
        self._lines: list[int] = []

    def on_disk(self, offset: int) -> Location:
        line = bisect_right(self._disk_lines, offset)
        return Location(self._name, line, offset - self._disk_lines[line - 1] + 1)

    def add(self, text: str | None, offset: int, *, generated: bool) -> None:
        """Append the output of the part at `offset`. None stands for state that is not read."""
        if text is None:
            text, self._unread = _StateText(_PLACEHOLDER), True
        if isinstance(text, _StateText):
            self._state_starts.append(self._length)
            self._state_ends.append(self._length + len(text))
        self._starts.append(self._length)
        self._origins.append((offset, generated))
        self._pieces.append(text)
        self._length += len(text)
        if self._length > MAX_BYTES:
            limit = MAX_BYTES >> 20
            raise error(self.on_disk(offset), f"the output passes the limit of {limit} MiB here")

    def parse(self, report: Report) -> Node:
        text = "".join(self._pieces)
        self._lines = line_starts(text)
        return parse_yaml(text, self._name, report, self._locate)

    def _locate(self, start: Position, end: Position) -> Location:
        first, last = offset_at(self._lines, start), offset_at(self._lines, end)
        index = bisect_right(self._starts, first) - 1
        offset, generated = self._origins[index]
        at = self.on_disk(offset if generated else offset + first - self._starts[index])
        before = bisect_left(self._state_starts, max(last, first + 1)) - 1
        if before >= 0 and self._state_ends[before] > first:
            return at._replace(tainted=True, unread=self._unread)
        return at
