"""A parser for the subset of Go's text/template that tazuna.yaml and GenesisSecrets use."""

import ast
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple, TypeAlias

from ..core.problems import Location, Problem, ProblemError, error, quote, suggest
from .json_text import Number

MAX_DEPTH = 64
MAX_WORDS = 500_000
BUILT_INS = ("eq", "ne", "and", "or", "not")
ANY_STRING = r'"(?:[^"\\\n]|\\.)*+"|`[^`]*+`'
"""For getting past a string, even one with an escape that the parser refuses."""

_SPACE = " \t\r\n"
_OPEN = re.compile(r"\{\{(-[ \t\r\n])?")
_COMMENT_END = re.compile(r"\*/([ \t\r\n]-)?\}\}")
_TOKEN = re.compile(
    r"""[ \t\r\n]*+(?:
        (?P<close>(?<=[ \t\r\n])-\}\}|\}\})
      | (?P<string>"(?:[^"\\\n]++|\\[abfnrtv\\"]|\\x[0-7][0-9a-fA-F]|\\u(?![dD][89a-fA-F])[0-9a-fA-F]{4})*+"|`[^`]*+`)
      | (?P<member>(?<=\))(?:\.\w++)++(?![.\-]))
      | (?P<field>(?:\.Vars\.\w++|\.\w*+)(?![.\-]))
      | (?P<number>(?:0|[1-9][0-9]{0,17})(?![\w.]))
      | (?P<word>[^\W\d]\w*+)
      | (?P<mark>[()|])
    )""",  # noqa: E501
    re.VERBOSE,
)
_UNSUPPORTED_KEYWORDS = ("range", "with", "define", "block", "template", "break", "continue")
_LITERAL_BRACES = 'write {{ "{{" }} for literal braces'


class Dot:
    pass


class Field(NamedTuple):
    """`.Name` after the dot, or after another expression."""

    of: "Expression"
    name: str


class Call(NamedTuple):
    function: str
    arguments: "tuple[Expression, ...]"


Expression: TypeAlias = str | bool | Dot | Field | Call


class Literal(NamedTuple):
    offset: int
    text: str


class Action(NamedTuple):
    offset: int
    expression: Expression


class If(NamedTuple):
    branches: "list[tuple[Action, list[Part]]]"


Part: TypeAlias = Literal | Action | If


class _Token(NamedTuple):
    kind: str
    text: str


def parse_template(
    text: str, functions: Collection[str], locate: Callable[[int], Location]
) -> list[Part]:
    """The parts of `text`. `locate` gives the place of an offset, for errors.

    Numbers are only for the arguments of `index` and its kin, so they come with that function.
    """
    return _Parser(text, [*functions, *BUILT_INS], locate).parse()


def used_names(parts: Iterable[Part], below: str = "") -> Iterator[str | None]:
    """Yield each member of the dot that the parts name, and None where they may use any.

    With `below`, yield the members of that field of the dot instead.
    """
    for part in parts:
        if isinstance(part, Action):
            yield from _used_by(part.expression, below)
        elif isinstance(part, If):
            for condition, body in part.branches:
                yield from used_names([condition, *body], below)


def _used_by(expression: Expression, below: str) -> Iterator[str | None]:
    def is_holder(candidate: Expression) -> bool:
        match candidate:
            case Field(Dot(), name):
                return name == below
        return isinstance(candidate, Dot) and not below

    match expression:
        case _ if is_holder(expression):
            yield None
        case Field(of, name) if is_holder(of):
            yield name
        case Field(of, _):
            yield from _used_by(of, below)
        case Call("index", (of, str(name), *more)) if is_holder(of):
            yield name
            yield from _used_by(Call("", tuple(more)), below)
        case Call(_, arguments):
            for argument in arguments:
                yield from _used_by(argument, below)


class _Parser:
    def __init__(self, text: str, functions: list[str], locate: Callable[[int], Location]) -> None:
        self._text = text
        self._functions = functions
        self._locate = locate
        self._offset = 0
        self._root: list[Part] = []
        self._open: list[If] = []
        self._tokens: list[_Token] = []
        self._words = 0
        self._unsupported: list[Problem] = []

    def parse(self) -> list[Part]:
        try:
            self._scan()
        except ProblemError as raised:
            self._unsupported += raised.problems
        if self._unsupported:
            raise ProblemError(*self._unsupported)
        return self._root

    def _error(self, message: str, hint: str = "") -> ProblemError:
        return error(self._locate(self._offset), message, hint)

    def _body(self) -> list[Part]:
        return self._open[-1].branches[-1][1] if self._open else self._root

    def _scan(self) -> None:
        position, trim = 0, False
        while True:
            opening = _OPEN.search(self._text, position)
            chunk = self._text[position : opening.start() if opening else None]
            literal = chunk.lstrip(_SPACE) if trim else chunk
            start = position + len(chunk) - len(literal)
            if literal := literal.rstrip(_SPACE) if opening and opening[1] else literal:
                self._body().append(Literal(start, literal))
            if not opening:
                break
            self._offset = opening.start()
            position, trim = self._action(opening.end())
        if self._open:
            self._offset = self._open[-1].branches[0][0].offset
            raise self._error('this "if" has no {{ end }}')

    def _action(self, position: int) -> tuple[int, bool]:
        """Take one action. Returns where it ends, and whether it trims the space after it."""
        if self._text.startswith("/*", position):
            found = self._text.find("*/", position + 2)
            if found < 0 or not (end := _COMMENT_END.match(self._text, found)):
                raise self._error("this template comment does not end with */}}")
            return end.end(), bool(end[1])
        tokens = []
        while (match := _TOKEN.match(self._text, position)) and not match["close"]:
            kind = match.lastgroup or ""
            if kind == "number" and "index" not in self._functions:
                raise self._error("numbers are not supported in templates", "put it in quotes")
            self._words += 1
            if self._words > MAX_WORDS:
                raise self._error(f"the template has more than the limit of {MAX_WORDS:,} words")
            tokens.append(_Token(kind, match[kind]))
            position = match.end()
        if tokens and tokens[0].text in _UNSUPPORTED_KEYWORDS:
            raise self._error(
                f"{quote(tokens[0].text)} is not supported in templates",
                'the only blocks are "if", "else if", "else" and "end"',
            )
        if not match:
            raise self._unreadable(position)
        self._tokens = tokens[::-1]
        self._statement()
        return match.end(), match["close"] != "}}"

    def _unreadable(self, position: int) -> ProblemError:
        first = self._text[position:].lstrip(_SPACE)[:1]
        if first == "$":
            return self._error("variables are not supported in templates")
        if first.isdigit():
            return self._error("such numbers are not supported in templates", "put it in quotes")
        if first == ".":
            hint = (
                'in a GenesisSecret, write {{ index . "a.b" }} for such a key, '
                'and {{ index .Vars "a-b" }} for such a variable'
            )
            return self._error('a field with "." or "-" in its name is not supported', hint)
        return self._error("this template action is not closed or not valid", _LITERAL_BRACES)

    def _take(self, text: str) -> bool:
        found = bool(self._tokens) and self._tokens[-1].text == text
        if found:
            self._tokens.pop()
        return found

    def _statement(self) -> None:
        if self._take("if"):
            if len(self._open) >= MAX_DEPTH:
                raise self._too_deep()
            block = If([(Action(self._offset, self._pipeline(0)), [])])
            self._body().append(block)
            self._open.append(block)
        elif self._take("else"):
            if not self._open or self._open[-1].branches[-1][0].offset < 0:
                raise self._error('this "else" has no "if"')
            final = Action(-1, True)
            condition = Action(self._offset, self._pipeline(0)) if self._take("if") else final
            self._open[-1].branches.append((condition, []))
        elif self._take("end"):
            if not self._open:
                raise self._error('this "end" has no "if"')
            self._open.pop()
        else:
            self._body().append(Action(self._offset, self._pipeline(0)))
        if self._tokens:
            raise self._error("this template action has words left over")

    def _too_deep(self) -> ProblemError:
        return self._error(f"the template is nested deeper than the limit of {MAX_DEPTH} levels")

    def _pipeline(self, depth: int) -> Expression:
        result = self._command(depth, ())
        while self._take("|"):
            result = self._shallow(self._command(depth, (result,)))
        return result

    def _shallow(self, expression: Expression) -> Expression:
        if _height(expression) > MAX_DEPTH:
            raise self._too_deep()
        return expression

    def _command(self, depth: int, piped: tuple[Expression, ...]) -> Expression:
        if depth > MAX_DEPTH:
            raise self._too_deep()
        called = bool(self._tokens) and self._tokens[-1].kind == "word"
        operands = []
        while self._tokens and self._tokens[-1].text not in ("|", ")"):
            operands.append(self._operand(depth))
        if not operands:
            raise self._error("this template action lacks a value", _LITERAL_BRACES)
        first, arguments = operands[0], (*operands[1:], *piped)
        if called and isinstance(first, Call):
            return Call(first.function, arguments)
        if arguments:
            raise self._error("only a function takes arguments")
        return first

    def _operand(self, depth: int) -> Expression:
        kind, text = self._tokens.pop()
        if kind == "string":
            return text[1:-1] if text[0] == "`" else self._unquote(text)
        if kind == "field":
            return self._fields(Dot(), text)
        if kind == "number":
            return Number(text)
        if kind == "mark":
            inner = self._pipeline(depth + 1)
            if not self._take(")"):
                raise self._error('this template action lacks a ")"')
            follows = bool(self._tokens) and self._tokens[-1].kind == "member"
            return self._fields(inner, self._tokens.pop().text) if follows else inner
        if text in ("true", "false"):
            return text == "true"
        if text not in self._functions:
            names = ", ".join(sorted(self._functions))
            hint = (
                f"{suggest(text, self._functions)}\nfunctions: {names}\n{_LITERAL_BRACES}".strip()
            )
            message = f"the template function {quote(text)} is not supported"
            self._unsupported += self._error(message, hint).problems
        return Call(text, ())

    def _fields(self, of: Expression, path: str) -> Expression:
        for name in filter(None, path.split(".")):
            of = self._shallow(Field(of, name))
        return of

    def _unquote(self, text: str) -> str:
        try:
            return str(ast.literal_eval(text))
        except (SyntaxError, ValueError):
            raise self._error("this template string is not valid") from None


def _height(expression: Expression) -> int:
    if isinstance(expression, Field):
        return 0 if isinstance(expression.of, Dot) else 1 + _height(expression.of)
    if not isinstance(expression, Call):
        return 0
    return 1 + max(map(_height, expression.arguments), default=0)
