"""Parses the subset of Go's text/template that tazuna.yaml and GenesisSecrets use."""

import ast
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple, TypeAlias

from ..core.problems import Location, Problem, ProblemError, error, quote, suggest
from .json_text import Number
from .template_lexer import MAX_TOKENS, SPACE, RawAction, Token, lex

MAX_DEPTH = 64
BUILT_INS = ("eq", "ne", "and", "or", "not")

_INVALID = ("invalid", "invalid_string")
_UNSUPPORTED_KEYWORDS = ("range", "with", "define", "block", "template", "break", "continue")
_LITERAL_BRACES = 'write {{ "{{" }} for literal braces'
_END = Token("end", "", 0)
"""Follows the last token of an action."""
_NOT_VALID = "this template action is not closed or not valid"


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


class Branch(NamedTuple):
    condition: Action
    body: "list[Part]"


class If(NamedTuple):
    branches: list[Branch]


Part: TypeAlias = Literal | Action | If

_DOT = Dot()
_ELSE = Action(0, True)
"""The condition of a plain `else`."""


def parse_template(
    text: str, functions: Collection[str], locate: Callable[[int], Location]
) -> list[Part]:
    """Parse `text`, or raise ProblemError. `locate` gives the place of an offset, for errors.

    Numbers are allowed only where `index` is among the `functions`: the others have no use for one.
    """
    parser = _Parser(text, [*functions, *BUILT_INS], locate)
    try:
        parts = parser.parse()
    except ProblemError as raised:
        parser.problems += raised.problems
    if parser.problems:
        raise ProblemError(*parser.problems)
    return parts


def used_names(parts: Iterable[Part], below: str = "") -> Iterator[str | None]:
    """Yield each member of the dot that the parts name, and None where they may use any.

    With `below`, yield the members of that field of the dot instead.
    """
    parent = Field(_DOT, below) if below else _DOT

    def used_by(nodes: Iterable[Part | Expression]) -> Iterator[str | None]:
        for node in nodes:
            match node:
                case _ if node == parent:
                    yield None
                case Field(of, name) if of == parent:
                    yield name
                case Call("index", (of, str(name), *more)) if of == parent:
                    yield name
                    yield from used_by(more)
                case Field(inner, _) | Action(_, inner):
                    yield from used_by([inner])
                case Call(_, arguments):
                    yield from used_by(arguments)
                case If(branches):
                    for condition, body in branches:
                        yield from used_by([condition, *body])

    return used_by(parts)


class _Parser:
    def __init__(self, text: str, functions: list[str], locate: Callable[[int], Location]) -> None:
        self._text = text
        self._functions = functions
        self._locate = locate
        self._offset = 0
        self._root: list[Part] = []
        self._open_blocks: list[If] = []
        self._tokens: list[Token] = []
        self._words = 0
        self.problems: list[Problem] = []

    def parse(self) -> list[Part]:
        position, trim_start = 0, False
        for action in lex(self._text):
            self._literal(position, action.start, trim_start, action.trims_before)
            self._action(action)
            position, trim_start = action.end, action.trims_after
        self._literal(position, len(self._text), trim_start, trim_end=False)
        if self._open_blocks:
            self._offset = self._open_blocks[-1].branches[0].condition.offset
            raise self._error('this "if" has no {{ end }}')
        return self._root

    def _error(self, message: str, hint: str = "") -> ProblemError:
        return error(self._locate(self._offset), message, hint)

    def _body(self) -> list[Part]:
        return self._open_blocks[-1].branches[-1].body if self._open_blocks else self._root

    def _literal(self, start: int, end: int, trim_start: bool, trim_end: bool) -> None:
        text = self._text[start:end]
        if trim_start:
            text = text.lstrip(SPACE)
            start = end - len(text)
        if trim_end:
            text = text.rstrip(SPACE)
        if text:
            self._body().append(Literal(start, text))

    def _action(self, action: RawAction) -> None:
        self._offset = action.start
        self._tokens = [_END, *reversed(action.tokens)]
        first = self._tokens[-1]
        if first.kind == "comment":
            return
        if first.kind == "unfinished_comment":
            raise self._error("this template comment does not end with */}}")
        if first.text in _UNSUPPORTED_KEYWORDS:
            hint = 'the only blocks are "if", "else if", "else" and "end"'
            raise self._error(f"{quote(first.text)} is not supported in templates", hint)
        for token in action.tokens:
            if token.kind in _INVALID:
                raise self._invalid(token.text[0])
            if token.kind == "number" and "index" not in self._functions:
                raise self._error("numbers are not supported in templates", "put it in quotes")
            self._words += 1
            if self._words > MAX_TOKENS:
                raise self._error(f"the template has more than the limit of {MAX_TOKENS:,} words")
        if not action.closed:
            raise self._error(_NOT_VALID, _LITERAL_BRACES)
        self._statement(first.text)

    def _invalid(self, first: str) -> ProblemError:
        """Explain an invalid token by its `first` character."""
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
        return self._error(_NOT_VALID, _LITERAL_BRACES)

    def _take(self, text: str) -> Token | None:
        return self._tokens.pop() if self._tokens[-1].text == text else None

    def _statement(self, keyword: str) -> None:
        if keyword in ("if", "else", "end"):
            self._tokens.pop()
        if keyword == "if":
            self._check_depth(len(self._open_blocks) + 1)
            block = If([Branch(Action(self._offset, self._pipeline(0)), [])])
            self._body().append(block)
            self._open_blocks.append(block)
        elif keyword == "else":
            if not self._open_blocks or self._open_blocks[-1].branches[-1].condition is _ELSE:
                raise self._error('this "else" has no "if"')
            condition = Action(self._offset, self._pipeline(0)) if self._take("if") else _ELSE
            self._open_blocks[-1].branches.append(Branch(condition, []))
        elif keyword == "end":
            if not self._open_blocks:
                raise self._error('this "end" has no "if"')
            self._open_blocks.pop()
        else:
            self._body().append(Action(self._offset, self._pipeline(0)))
        if self._tokens[-1] is not _END:
            raise self._error("this template action has words left over")

    def _check_depth(self, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise self._error(f"the template is nested deeper than the limit of {MAX_DEPTH} levels")

    def _pipeline(self, depth: int) -> Expression:
        self._check_depth(depth)
        result = self._command(depth, ())
        while self._take("|"):
            result = self._command(depth, (result,))
            self._check_depth(_height(result))
        return result

    def _command(self, depth: int, piped: tuple[Expression, ...]) -> Expression:
        called = self._tokens[-1].kind == "word"
        operands = []
        while self._tokens[-1].text not in ("|", ")", _END.text):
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
        kind, text, _ = self._tokens.pop()
        if kind == "string":
            return text[1:-1] if text[0] == "`" else self._unquote(text)
        if kind == "field":
            return self._fields(_DOT, text)
        if kind == "number":
            return Number(text)
        if kind == "mark":
            inner = self._pipeline(depth + 1)
            if not self._take(")"):
                raise self._error('this template action lacks a ")"')
            follows = self._tokens[-1].kind == "member"
            return self._fields(inner, self._tokens.pop().text) if follows else inner
        if text in ("true", "false"):
            return text == "true"
        if text not in self._functions:
            names = ", ".join(sorted(self._functions))
            hint = f"{suggest(text, self._functions)}\nfunctions: {names}\n{_LITERAL_BRACES}"
            message = f"the template function {quote(text)} is not supported"
            self.problems += self._error(message, hint.strip()).problems
        return Call(text, ())

    def _fields(self, of: Expression, path: str) -> Expression:
        for name in filter(None, path.split(".")):
            of = Field(of, name)
            self._check_depth(_height(of))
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
