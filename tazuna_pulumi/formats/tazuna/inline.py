"""Keeps the templates of inline GenesisSecrets from being rendered with the file around them.

The braces of what tazuna.yaml's own templates cannot mean are hidden before it is rendered, and put
back in the parsed tree.
"""

import re
from collections.abc import Iterator

from ...problems import ProblemError, Report
from ...text.template_syntax import ANY_STRING
from ...text.tree import Map, Node, Seq, Text

# Unicode keeps these for a program's own use. They are as long as braces, so no column moves.
_OPEN, _CLOSE = "\ufdd0\ufdd1", "\ufdd1\ufdd0"
_ACTION = re.compile(
    rf"\{{\{{-?\s*+(/\*(?s:.*?)\*/\s*-?|(?:\\(?s:.)|{ANY_STRING}|(?!\{{\{{|\}}\}})(?s:.))*+)\}}\}}"
)
_OWN = re.compile(
    rf"/\*(?s:.*)|(?:[\s()|-]|{ANY_STRING}|\.Environment\b"
    r"|(?:if|else|end|eq|ne|and|or|not|true|false|tfstate|tfstateJSON)\b)*+"
)
_KEYWORD = re.compile(r"(?:(if|range|with|define|block)|(else)|(end))\b")
_ONLY_INSIDE = (
    "outside genesisSecret.spec, the only variable is .Environment, and the only functions are "
    "tfstate, tfstateJSON and the comparisons"
)


def hide_templates(text: str) -> str:
    folded = text.lower()
    if len(re.findall(r"\bspec['\"]?\s*:", folded)) < 2 or "genesissecret" not in folded:
        return text
    pieces, done = [], 0
    for start, end in sorted(_foreign_spans(text)):
        start = max(start, done)
        pieces += [text[done:start], text[start:end].replace("{{", _OPEN).replace("}}", _CLOSE)]
        done = max(end, done)
    return "".join(pieces) + text[done:]


def _foreign_spans(text: str) -> Iterator[tuple[int, int]]:
    """Single actions, and whole blocks that have such an action as a condition."""
    blocks: list[tuple[int, bool]] = []
    for action in _ACTION.finditer(text):
        foreign = not _OWN.fullmatch(action[1])
        opens, goes_on, ends = (
            keyword.groups() if (keyword := _KEYWORD.match(action[1])) else (None,) * 3
        )
        if opens:
            blocks.append((action.start(), foreign))
        elif goes_on and blocks:
            blocks[-1] = blocks[-1][0], blocks[-1][1] or foreign
        elif ends and blocks:
            start, foreign = blocks.pop()
            if foreign and not _steers_from_a_comment(text, start, action.end()):
                yield start, action.end()
        elif foreign:
            yield action.span()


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
        problem = problem._replace(hint=f"{problem.hint}\n{_ONLY_INSIDE}".strip())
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
