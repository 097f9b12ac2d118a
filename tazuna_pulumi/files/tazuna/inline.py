"""Keeps the templates of inline GenesisSecrets from being rendered with the file around them.

The braces of the GenesisSecret's own actions are hidden before the file is rendered, and put back
in the parsed tree. Rendered with the file, their output would be read as YAML once more. The
variables in providers' settings are kept in the same way.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import TypeAlias

from ...core.problems import Location, ProblemError, Report, error
from ...core.tree import Map, Node, Seq, Text
from ...gocompat.template_lexer import RawAction, closed_actions, lex
from ...gocompat.template_syntax import BUILT_INS
from ..text.variables import VARS, has_variable
from ..text.yaml_reader import line_starts
from .inline_scalars import Scalar, inline_scalars

# Unicode keeps these for a program's own use. They are as long as braces, so no column moves.
_OPEN, _CLOSE = "\ufdd0\ufdd1", "\ufdd1\ufdd0"
_STATE_FUNCTIONS = {"tfstate", "tfstateJSON"}
_FILE_TOKENS = {
    *("if", "else", "end", "true", "false", ".Environment", "(", ")", "|", "-"),
    *BUILT_INS,
    *_STATE_FUNCTIONS,
}
_BLOCK_STARTS = ("if", "range", "with", "define", "block")
# After escaped braces, a field or more escaped braces suggest that an action was meant.
_SUGGESTS_AN_ACTION = re.compile(r'[^{}\n]*(?<![\w)])\.|\s+(?:printf\s+)?"\{\{')
_ONLY_INSIDE = (
    "outside genesisSecret.spec and a provider's settings, the only variable is .Environment, and "
    "the only functions are tfstate, tfstateJSON and the comparisons"
)
_IN_A_SETTING = (
    'write {{ "{{" }} for braces that are text; a command takes {item}, in single braces'
)
_AS_IN_A_FILE = "inside those, a template must be valid YAML as it stands: put it in single quotes"

_Group: TypeAlias = list[RawAction]
"""One action, or the `if`, `else` and `end` of one block, without the actions between them."""


def hide_templates(text: str, name: str, doubts: Report) -> str:
    """Return the text of the file `name`, with the braces of its GenesisSecrets' actions hidden.

    Report the `doubts` only if the result parses, because a syntax error causes some.
    """
    folded = text.lower()
    has_inline_spec = "genesissecret" in folded and len(re.findall(r"\bspec['\"]?\s*:", folded)) > 1
    if not (has_inline_spec or ("providers" in folded and f".{VARS}" in text)):
        return text
    actions = closed_actions(text, in_yaml=True)
    scalars, read_to = inline_scalars(text, actions, name)
    spans = list(_spans_in_scalars(text, actions, scalars, read_to, name, doubts))
    shadowing = set(_shadowing_blocks(text, actions, scalars))
    # What tazuna.yaml cannot render is hidden anywhere, and so is a block with such a condition.
    for group in _groups(actions):
        for_the_file = all(map(_file_can_render, group)) and group[0].start not in shadowing
        if not (for_the_file or _starts_in_comment(group, text)):
            spans.append((group[0].start, group[-1].end))
    pieces, done = [], 0
    for start, end in sorted(spans):
        start = max(start, done)
        pieces += [text[done:start], text[start:end].replace("{{", _OPEN).replace("}}", _CLOSE)]
        done = max(end, done)
    return "".join(pieces) + text[done:]


def _groups(actions: Sequence[RawAction]) -> Iterator[_Group]:
    open_blocks: list[_Group] = []
    for action in actions:
        if action.keyword in _BLOCK_STARTS:
            open_blocks.append([action])
        elif open_blocks and action.keyword == "else":
            open_blocks[-1].append(action)
        elif open_blocks and action.keyword == "end":
            yield [*open_blocks.pop(), action]
        else:
            yield [action]


def _shadowing_blocks(
    text: str, actions: Sequence[RawAction], scalars: Sequence[Scalar]
) -> Iterator[int]:
    """Yield the start of each block that declares a variable of the same field once more.

    If the file rendered such a block, the inner variable would outlive it. A field is a scalar of
    a GenesisSecret, and elsewhere a line.
    """
    starts, lines = [scalar.start for scalar in scalars], line_starts(text)
    declared: dict[tuple[Scalar | int, str], int] = {}
    open_blocks: list[int] = []
    for action in actions:
        if action.keyword in _BLOCK_STARTS:
            open_blocks.append(action.start)
        elif open_blocks and action.keyword == "end":
            open_blocks.pop()
        elif len(action.tokens) > 1 and action.tokens[1].text == ":=":
            index = bisect_right(starts, action.start) - 1
            inside = index >= 0 and action.start < scalars[index].end
            field = scalars[index] if inside else bisect_right(lines, action.start)
            first = declared.setdefault((field, action.keyword), action.start)
            if open_blocks and first < open_blocks[-1]:
                yield open_blocks[-1]


def _file_can_render(action: RawAction) -> bool:
    tokens = action.tokens
    if "\\" in action.text or not action.text.isprintable():
        # The file is rendered before YAML's escapes and folds are undone, so read it without them.
        tokens = next(lex(action.text)).tokens
    return action.is_comment or all(each.is_string or each.text in _FILE_TOKENS for each in tokens)


def _starts_in_comment(group: _Group, text: str) -> bool:
    """Return whether a block's condition is a YAML comment, and its body is not.

    If it were hidden, the condition would vanish with the comment, and the body would always count.
    """
    first, last = group[0], group[-1]
    if first is last:
        return False
    before = text[text.rfind("\n", 0, first.start) + 1 : first.start]
    after, *body = map(str.strip, text[first.end : last.end].split("\n"))
    if before.strip() != "#" or after:
        return False
    return any(line and not line.startswith("#") for line in body)


def _spans_in_scalars(
    text: str,
    actions: Sequence[RawAction],
    scalars: Sequence[Scalar],
    read_to: int,
    name: str,
    doubts: Report,
) -> Iterator[tuple[int, int]]:
    """Yield the actions that lie within one scalar of a GenesisSecret, and belong to it."""
    starts = [scalar.start for scalar in scalars]
    for group in _groups(actions):
        first, last = group[0], group[-1]
        if last.end > read_to and _leading_string(first):
            message = "the lines above hide whether this action is a part of a GenesisSecret"
            hint = "give each condition there a line of its own"
            doubts.error(Location.of_offset(name, text, first.start), message, hint)
            yield first.start, last.end
            return
        index = bisect_right(starts, first.start) - 1
        if index < 0 or not _belongs_to(scalars[index], group):
            continue
        if scalars[index].is_template and _seems_an_escaped_action(first, text):
            message = "these braces may be meant as text, or as the start of an action"
            hint = 'write the action as it is, or {{ printf "{{" }} for literal braces'
            raise error(Location.of_offset(name, text, first.start), message, hint)
        yield from ((action.start, action.end) for action in group)


def _belongs_to(scalar: Scalar, group: _Group) -> bool:
    tokens = [token for action in group for token in action.tokens]
    words = {token.text for token in tokens}
    if group[-1].end > scalar.end or words & _STATE_FUNCTIONS:
        return False
    # A condition with bare quotes inside quotes is YAML only once it is rendered.
    is_quoted_block = len(group) > 1 and scalar.style == '"'
    if is_quoted_block and any(re.search(r'(?<!\\)"', action.text) for action in group):
        return False
    if scalar.is_template:
        return True
    # `static` and annotations are not templates, so there the file's own forms keep working.
    strings = (token.text for token in tokens if token.is_string)
    escapes_braces = any("{{" in string or "}}" in string for string in strings)
    return not (escapes_braces or ".Environment" in words)


def _leading_string(action: RawAction) -> str:
    """Return the string that starts the action, with its quotes. Empty if there is none."""
    return action.keyword if action.keyword.startswith(('"', "`")) else ""


def _seems_an_escaped_action(action: RawAction, text: str) -> bool:
    """Return whether this is like `{{ "{{" }} .KEY }}` or `{{ "{{ .KEY }}" }}`."""
    content = _leading_string(action)[1:-1]
    if not content.startswith("{{"):
        return False
    if content == "{{" and len(action.tokens) == 1:
        after_braces = action.end
    else:
        after_braces = action.tokens[0].start + len('"{{')
    return bool(_SUGGESTS_AN_ACTION.match(text, after_braces))


def with_quoting_hint(failure: ProblemError, hidden: str) -> ProblemError:
    """Add a hint to a syntax error that hidden braces may have caused."""
    problem, *more = failure.problems
    near = hidden.split("\n")[max(problem.at.line - 2, 0) : problem.at.line]
    if any(_OPEN in line for line in near):
        problem = problem._replace(hint=f"{problem.hint}\n{_ONLY_INSIDE};\n{_AS_IN_A_FILE}".strip())
    return ProblemError(problem, *more)


def restore_templates(root: Node, report: Report) -> Node:
    """Put the hidden braces back, and report those in a place where nothing will render them."""
    held: set[int] = set()
    stray: list[Text] = []

    def restore(node: Node, path: tuple[str, ...]) -> Node:
        """`path` has the keys that lead to the node, but none below a GenesisSecret's spec."""
        inside = path[-2:] == ("genesissecret", "spec")
        copy: Map | Seq
        if isinstance(node, Map):
            copy = Map()
            for key, child in node.items():
                below = path if inside else (*path, key.lower())
                copy[restore_text(key, inside)] = restore(child, below)
        elif isinstance(node, Seq):
            copy = Seq(restore(child, path) for child in node)
        elif isinstance(node, Text):
            is_setting = path[:2] == ("spec", "providers") and len(path) > 3
            return restore_text(node, inside, is_setting)
        else:
            return node
        copy.at = node.at
        return copy

    def restore_text(node: Text, inside: bool, is_setting: bool = False) -> Text:
        if _OPEN not in node and _CLOSE not in node:
            return node
        text = Text.of(node.replace(_OPEN, "{{").replace(_CLOSE, "}}"), node.at)
        # Text from Terraform state is never taken for a template.
        if inside or (is_setting and has_variable(text) and not text.at.tainted):
            held.add(id(node))
        elif is_setting:
            report.error(
                node.at, "a template in a provider's setting must use .Vars", _IN_A_SETTING
            )
        else:
            stray.append(node)
        return text

    restored = restore(root, ())
    # An anchor elsewhere in the file may be the GenesisSecret's text.
    for node in stray:
        if id(node) not in held:
            report.error(node.at, "this template works only in a GenesisSecret", _ONLY_INSIDE)
    return restored
