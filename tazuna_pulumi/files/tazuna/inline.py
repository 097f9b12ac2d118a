"""Keeps the templates of inline GenesisSecrets from being rendered with the file around them.

The braces of the GenesisSecret's own actions are hidden before the file is rendered, and put back
in the parsed tree. Rendered with the file, their output would be read as YAML once more.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence

from ...core.problems import Location, ProblemError, Report, error
from ...core.tree import Map, Node, Seq, Text
from ...gocompat.template_syntax import ANY_STRING
from .inline_scalars import Scalar, inline_scalars

# Unicode keeps these for a program's own use. They are as long as braces, so no column moves.
_OPEN, _CLOSE = "\ufdd0\ufdd1", "\ufdd1\ufdd0"
# A string as YAML holds it: with its quotes escaped, or folded over several lines.
_IN_YAML = r'\\"(?:\\\\\\?.|\\[^"\\]|[^"\\])*+\\"|"(?:\\.|[^"\\])*+"'
_ACTION = re.compile(
    r"\{\{-?(?:\s|\\[\snt])*+(/\*(?s:.*?)\*/\s*-?"
    rf"|(?:{_IN_YAML}|\\(?s:.)|{ANY_STRING}|(?!\{{\{{|\}}\}})(?s:.))*+)\}}\}}"
)
_OWN = re.compile(
    rf"/\*(?s:.*)|(?:[\s()|-]|{ANY_STRING}|\.Environment\b"
    r"|(?:if|else|end|eq|ne|and|or|not|true|false|tfstate|tfstateJSON)\b)*+"
)
_KEYWORD = re.compile(r"(?:(if|range|with|define|block)|(else)|(end))\b")
_FROM_STATE = re.compile(r"(?<![.\w])tfstate(?:JSON)?\b")
_FOR_THE_FILE = re.compile(r"""\.Environment\b|\{\{-?\s*["`][^"`]*(?:\{\{|\}\})""")
_ESCAPED_ACTION = re.compile(
    r"""\{\{-?\s*["`]\{\{(?:["`]\s*-?\}\})?(?:[^{}\n]*(?<![\w)])\.|\s+(?:printf\s+)?"\{\{)"""
)
_PRINTS_TEXT = re.compile(r"""\{\{-?\s*["`]""")
_ONLY_INSIDE = (
    "outside genesisSecret.spec, the only variable is .Environment, and the only functions are "
    "tfstate, tfstateJSON and the comparisons"
)
_AS_IN_A_FILE = "inside it, a template must be valid YAML as it stands: put it in single quotes"


def hide_templates(text: str, name: str, doubts: Report) -> str:
    """`name` is the file's. The `doubts` count only if it parses, as a syntax error causes some."""
    folded = text.lower()
    if len(re.findall(r"\bspec['\"]?\s*:", folded)) < 2 or "genesissecret" not in folded:
        return text
    actions = list(_ACTION.finditer(text))
    spans = [*_foreign_spans(text, actions), *_spans_in_scalars(text, actions, name, doubts)]
    pieces, done = [], 0
    for start, end in sorted(spans):
        start = max(start, done)
        pieces += [text[done:start], text[start:end].replace("{{", _OPEN).replace("}}", _CLOSE)]
        done = max(end, done)
    return "".join(pieces) + text[done:]


def _spans_in_scalars(
    text: str, actions: Sequence[re.Match[str]], name: str, doubts: Report
) -> Iterator[tuple[int, int]]:
    """Yield the actions and blocks that lie within one scalar of a GenesisSecret, and suit it."""
    scalars, read_to = inline_scalars(text, actions, name)
    starts = [scalar.start for scalar in scalars]

    def place(offset: int) -> Location:
        return Location(name, text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset))

    for parts in _actions_and_blocks(actions):
        start, end = parts[0].start(), parts[-1].end()
        scalar = scalars[index - 1] if (index := bisect_right(starts, start)) else None
        if end > read_to and _PRINTS_TEXT.match(text, start):
            message = "the lines above hide whether this action is a part of a GenesisSecret"
            doubts.error(place(start), message, "give each condition there a line of its own")
            yield start, end
            return
        if scalar is None or end > scalar.end or not _is_the_scalars(parts, scalar):
            continue
        if scalar.is_template and _ESCAPED_ACTION.match(text, start):
            message = "these braces may be meant as text, or as the start of an action"
            hint = 'write the action as it is, or {{ printf "{{" }} for literal braces'
            raise error(place(start), message, hint)
        yield from (part.span() for part in parts)


def _actions_and_blocks(actions: Sequence[re.Match[str]]) -> Iterator[list[re.Match[str]]]:
    """Yield each action by itself, except that a block's `if`, `else` and `end` come together."""
    blocks: list[list[re.Match[str]]] = []
    for action in actions:
        keyword = _KEYWORD.match(action[1])
        opens, goes_on, ends = keyword.groups() if keyword else (None, None, None)
        if opens:
            blocks.append([action])
        elif blocks and (goes_on or ends):
            blocks[-1].append(action)
            if ends:
                yield blocks.pop()
        else:
            yield [action]


def _is_the_scalars(parts: Sequence[re.Match[str]], scalar: Scalar) -> bool:
    written = "".join(part[0] for part in parts)
    if _FROM_STATE.search(re.sub(ANY_STRING, "", written)):
        return False
    # A condition with bare quotes inside quotes is YAML only once it is rendered.
    if len(parts) > 1 and scalar.style == '"' and re.search(r'(?<!\\)"', written):
        return False
    # `static` and annotations are not templates, so there the file's own forms keep working.
    return scalar.is_template or not _FOR_THE_FILE.search(written)


def _foreign_spans(text: str, actions: Sequence[re.Match[str]]) -> Iterator[tuple[int, int]]:
    """Yield what tazuna.yaml cannot render: actions, and whole blocks with one as a condition."""
    for parts in _actions_and_blocks(actions):
        start, end = parts[0].start(), parts[-1].end()
        if all(_OWN.fullmatch(part[1]) for part in parts):
            continue
        if len(parts) == 1 or not _steers_from_a_comment(text, start, end):
            yield start, end


def _steers_from_a_comment(text: str, start: int, end: int) -> bool:
    """Hidden, such a condition would vanish with its comment, and its body would always count."""
    first, *others = map(str.strip, text[text.rfind("\n", 0, start) + 1 : end].split("\n"))
    return bool(re.fullmatch(r"#\s*\{\{[^{}]*\}\}", first)) and any(
        line and not line.startswith("#") for line in others
    )


def explain(failure: ProblemError, hidden: str) -> ProblemError:
    """Adds a hint to a syntax error that hidden braces may have caused."""
    problem, *more = failure.problems
    near = hidden.split("\n")[max(problem.at.line - 2, 0) : problem.at.line]
    if any(_OPEN in line for line in near):
        problem = problem._replace(hint=f"{problem.hint}\n{_ONLY_INSIDE};\n{_AS_IN_A_FILE}".strip())
    return ProblemError(problem, *more)


def restore_templates(root: Node, report: Report) -> Node:
    """Reports hidden braces that no GenesisSecret holds."""
    held: set[int] = set()
    stray: list[Text] = []

    def restore(node: Node, above: tuple[str, ...]) -> Node:
        inside = above == ("genesissecret", "spec")
        copy: Map | Seq
        if isinstance(node, Map):
            copy = Map()
            for key, item in node.items():
                below = above if inside else (*above[-1:], key.lower())
                copy[text(key, inside)] = restore(item, below)
        elif isinstance(node, Seq):
            copy = Seq(restore(item, above) for item in node)
        else:
            return text(node, inside) if isinstance(node, Text) else node
        copy.at = node.at
        return copy

    def text(node: Text, inside: bool) -> Text:
        if _OPEN not in node and _CLOSE not in node:
            return node
        if inside:
            held.add(id(node))
        else:
            stray.append(node)
        return Text.of(node.replace(_OPEN, "{{").replace(_CLOSE, "}}"), node.at)

    restored = restore(root, ())
    # An anchor elsewhere in the file may be the GenesisSecret's text.
    for node in stray:
        if id(node) not in held:
            report.error(node.at, "this template works only in a GenesisSecret", _ONLY_INSIDE)
    return restored
