"""Parses the subset of Go's text/template that tazuna.yaml and GenesisSecrets use."""

import ast
from collections import ChainMap
from collections.abc import Callable, Collection
from dataclasses import dataclass
from itertools import count

from ..core.problems import Location, Problem, ProblemError, error, quote, suggest
from .json_text import Number
from .template_lexer import MAX_TOKENS, SPACE, RawAction, Token, lex
from .template_limits import MAX_DEPTH
from .template_tree import (
    ROOT,
    Action,
    Assignment,
    Branch,
    Call,
    Dot,
    Expression,
    Field,
    If,
    Jump,
    Literal,
    Part,
    Range,
    Variable,
)
from .template_values import Written

BUILT_INS = ("eq", "ne", "and", "or", "not")

_INVALID = ("invalid", "invalid_string")
_UNSUPPORTED_KEYWORDS = ("define", "block", "template")
_GENESIS_KEYWORDS = ("range", "with", "break", "continue")
_LITERAL_BRACES = 'write {{ "{{" }} for literal braces'
_END = Token("end", "", 0)
"""Follows the last token of an action."""
_NOT_VALID = "this template action is not closed or not valid"
_DOT = Dot()
_ELSE = Action(0, True)
"""The condition of a plain `else`."""


@dataclass
class _OpenBlock:
    keyword: str
    offset: int
    node: If | Range
    body: list[Part]
    """The part of it that is being read."""
    in_last_part: bool = False
    """Whether that follows a plain `else`."""

    @property
    def repeats(self) -> bool:
        return self.keyword == "range" and not self.in_last_part

    @property
    def sets_dot(self) -> bool:
        return self.keyword != "if" and not self.in_last_part


def parse_template(
    text: str, functions: Collection[str], locate: Callable[[int], Location]
) -> list[Part]:
    """Parse `text`, or raise ProblemError. `locate` gives the place of an offset, for errors.

    Numbers, variables, `range` and `with` are allowed only where `index` is among the `functions`.
    tazuna.yaml lacks it, and leaves such actions to the GenesisSecrets inside it.
    """
    parser = _Parser(text, [*functions, *BUILT_INS], locate)
    try:
        parts = parser.parse()
    except ProblemError as raised:
        parser.problems += raised.problems
    if parser.problems:
        raise ProblemError(*parser.problems)
    return parts


class _Parser:
    def __init__(self, text: str, functions: list[str], locate: Callable[[int], Location]) -> None:
        self._text = text
        self._functions = functions
        self._locate = locate
        self._offset = 0
        self._root: list[Part] = []
        self._in_genesis_secret = "index" in functions
        self._open_blocks: list[_OpenBlock] = []
        self._variables = ChainMap({"$": ROOT})
        """Each open block has two maps: one for its heads, and one for its current body."""
        self._slots = count(ROOT.slot + 1)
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
            self._offset = self._open_blocks[-1].offset
            raise self._error(f"this {quote(self._open_blocks[-1].keyword)} has no {{{{ end }}}}")
        return self._root

    def _error(self, message: str, hint: str = "") -> ProblemError:
        return error(self._locate(self._offset), message, hint)

    def _body(self) -> list[Part]:
        return self._open_blocks[-1].body if self._open_blocks else self._root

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
            hint = 'the only blocks are "if", and in a GenesisSecret "with" and "range"'
            raise self._error(f"{quote(first.text)} is not supported in templates", hint)
        for token in action.tokens:
            if token.kind in _INVALID:
                raise self._invalid(token.text)
            if not self._in_genesis_secret:
                self._require_plain(token)
            self._words += 1
            if self._words > MAX_TOKENS:
                raise self._error(f"the template has more than the limit of {MAX_TOKENS:,} words")
        if not action.closed:
            raise self._error(_NOT_VALID, _LITERAL_BRACES)
        self._statement(first.text)

    def _require_plain(self, token: Token) -> None:
        """Refuse what only a GenesisSecret's templates have."""
        if token.text in _GENESIS_KEYWORDS:
            raise self._error(f"{quote(token.text)} is not supported outside a GenesisSecret")
        if token.kind == "variable":
            raise self._error("variables are not supported outside a GenesisSecret")
        if token.kind == "number":
            raise self._error("numbers are not supported in templates", "put it in quotes")

    def _invalid(self, text: str) -> ProblemError:
        """Explain a token that is not valid where it stands."""
        if text[0].isdigit():
            return self._error("such numbers are not supported in templates", "put it in quotes")
        if text[0] in "$." and "." in text:
            hint = (
                'in a GenesisSecret, write {{ index . "a.b" }} for such a key, '
                'and {{ index .Vars "a-b" }} for such a variable'
            )
            return self._error('a field with "." or "-" in its name is not supported', hint)
        return self._error(_NOT_VALID, _LITERAL_BRACES)

    def _take(self, text: str) -> Token | None:
        return self._tokens.pop() if self._tokens[-1].text == text else None

    def _statement(self, keyword: str) -> None:
        if keyword in ("if", "else", "end", *_GENESIS_KEYWORDS):
            self._tokens.pop()
        if keyword in ("if", "with", "range"):
            self._open_block(keyword)
        elif keyword == "else":
            self._else()
        elif keyword == "end":
            if not self._open_blocks:
                raise self._error('this "end" has no "if", "with" or "range"')
            self._open_blocks.pop()
            self._variables = self._variables.parents.parents
        elif keyword in ("break", "continue"):
            if not any(block.repeats for block in self._open_blocks):
                raise self._error(f'this {quote(keyword)} is not inside a "range"')
            self._body().append(Jump(self._offset, ends_loop=keyword == "break"))
        else:
            self._body().append(self._head(keyword))
        if self._tokens[-1] is not _END:
            raise self._error("this template action has words left over")

    def _open_block(self, keyword: str) -> None:
        self._check_depth(len(self._open_blocks) + 1)
        self._variables = self._variables.new_child()
        head = self._head(keyword)
        self._variables = self._variables.new_child()
        body: list[Part] = []
        node: If | Range
        if keyword == "range":
            node = Range(head, body, [], set())
        else:
            node = If([Branch(head, body, sets_dot=keyword == "with")])
        self._body().append(node)
        self._open_blocks.append(_OpenBlock(keyword, self._offset, node, body))

    def _else(self) -> None:
        if not self._open_blocks or self._open_blocks[-1].in_last_part:
            raise self._error('this "else" has no "if", "with" or "range"')
        block, second = self._open_blocks[-1], self._tokens[-1].text
        chained = second in ("if", "with")
        if chained and second != block.keyword:
            hint = f"write {{{{ else }}}}{{{{ {second} ... }}}}, and one more {{{{ end }}}}"
            raise self._error(f'"else {second}" cannot follow {quote(block.keyword)}', hint)
        self._variables = self._variables.parents
        block.in_last_part = True
        if isinstance(block.node, Range):
            block.body = block.node.otherwise
        else:
            block.body = []
            head = self._head(self._tokens.pop().text) if chained else _ELSE
            block.node.branches.append(Branch(head, block.body, sets_dot=second == "with"))
            block.in_last_part = not chained
        self._variables = self._variables.new_child()

    def _head(self, keyword: str) -> Action | Assignment:
        """Parse a pipeline, with the variables before it that get its value."""
        names = []
        if self._tokens[-1].kind == "variable" and self._tokens[-2].text in (",", ":=", "="):
            names.append(self._tokens.pop().text)
            if keyword == "range" and self._take(",") and self._tokens[-1].kind == "variable":
                names.append(self._tokens.pop().text)
        if not names:
            return Action(self._offset, self._pipeline(0))
        declares = bool(self._take(":="))
        if not (declares or self._take("=")) or any("." in name for name in names):
            hint = 'write "$name := value", or "range $key, $value := mapping"'
            raise self._error("this assignment is not valid", hint)
        expression = self._pipeline(0)
        variables = tuple(
            Variable(next(self._slots)) if declares else self._variable(name) for name in names
        )
        if declares:
            self._variables.update(zip(names, variables, strict=True))
        else:
            for block in self._open_blocks:
                if isinstance(block.node, Range):
                    block.node.changes.update(variables)
        return Assignment(self._offset, expression, variables, declares)

    def _variable(self, name: str) -> Variable:
        if name not in self._variables:
            hint = f'{suggest(name, self._variables)}\n":=" declares one, until its block ends'
            raise self._error(f"the variable {quote(name)} is not declared here", hint.strip())
        return self._variables[name]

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
            return Written(text[1:-1] if text[0] == "`" else self._unquote(text))
        if kind in ("field", "variable"):
            return self._path(text)
        if kind == "number":
            return Number(text.rstrip("0").rstrip(".") if "." in text else text)
        if kind != "word" and text != "(":
            raise self._error(_NOT_VALID, _LITERAL_BRACES)
        if text == "(":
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

    def _path(self, text: str) -> Expression:
        """Parse a token such as `.a.b` or `$x.a`."""
        name, _, path = text.partition(".")
        start = self._variable(name) if name else _DOT
        at_top = start == ROOT if name else not any(each.sets_dot for each in self._open_blocks)
        # Keys hold text, so at the top `.tls.crt` can only be a mistake for a key of that name.
        if at_top and "." in path.removeprefix("Vars."):
            raise self._invalid(text)
        return self._fields(start, path)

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
