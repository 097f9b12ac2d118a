"""The nodes of a parsed template, and the names that they use."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeAlias


class Dot:
    pass


class Variable(NamedTuple):
    """`$name`. Each declaration has a slot of its own, so only the parser knows of scopes."""

    slot: int


class Field(NamedTuple):
    """`.Name` after the dot, or after another expression."""

    of: "Expression"
    name: str


class Call(NamedTuple):
    function: str
    arguments: "tuple[Expression, ...]"


Expression: TypeAlias = str | bool | Dot | Variable | Field | Call

ROOT = Variable(0)
"""`$`, which starts as the template's first dot."""


class Literal(NamedTuple):
    offset: int
    text: str


class Action(NamedTuple):
    offset: int
    expression: Expression


class Assignment(NamedTuple):
    """`$a := value` or `$a = value`. Only the head of a range may have two variables."""

    offset: int
    expression: Expression
    variables: tuple[Variable, ...]
    declares: bool


class Branch(NamedTuple):
    condition: Action | Assignment
    body: "list[Part]"
    sets_dot: bool = False


class If(NamedTuple):
    """`if` or `with`, and each `else` of it."""

    branches: list[Branch]


class Range(NamedTuple):
    head: Action | Assignment
    body: "list[Part]"
    otherwise: "list[Part]"
    changes: set[Variable]
    """The variables that get a value with `=` anywhere inside it."""


class Jump(NamedTuple):
    """`break` or `continue`."""

    offset: int
    ends_loop: bool


Part: TypeAlias = Literal | Action | Assignment | If | Range | Jump

_Path: TypeAlias = tuple[str, ...] | None
"""The fields that lead to a value from the first dot. None for a value from elsewhere."""

_GIVE_AN_ARGUMENT = ("and", "or", "default", "required")


def used_names(parts: Iterable[Part], below: str = "") -> Iterator[str | None]:
    """Yield each member of the first dot that the parts name, and None where they may use any.

    With `below`, yield the members of that field of the dot instead.
    """
    uses = _Uses((below,) if below else ())
    uses.visit(parts, ())
    return iter(uses.names)


class _Uses:
    """Follows the mapping at the path `parent` through blocks and variables."""

    def __init__(self, parent: tuple[str, ...]) -> None:
        self._parent = parent
        self._variables: dict[Variable, _Path] = {ROOT: ()}
        self.names: list[str | None] = []

    def visit(self, parts: Iterable[Part], dot: _Path) -> None:
        for part in parts:
            if isinstance(part, Action):
                self._use_whole(self._follow(part.expression, dot))
            elif isinstance(part, Assignment):
                self._head(part, dot)
            elif isinstance(part, If):
                for condition, body, sets_dot in part.branches:
                    path = self._head(condition, dot)
                    self.visit(body, path if sets_dot else dot)
            elif isinstance(part, Range):
                self._use_whole(self._head(part.head, dot))
                self.visit(part.otherwise, dot)
                if isinstance(part.head, Assignment) and part.head.declares:
                    self._variables |= dict.fromkeys(part.head.variables)
                self.visit(part.body, None)

    def _head(self, head: Action | Assignment, dot: _Path) -> _Path:
        path = self._follow(head.expression, dot)
        if isinstance(head, Assignment) and head.declares:
            self._variables |= dict.fromkeys(head.variables, path)
        elif isinstance(head, Assignment):
            self._lose_track(path)
        return path

    def _follow(self, expression: Expression, dot: _Path) -> _Path:
        match expression:
            case Dot():
                return dot
            case Variable():
                return self._variables.get(expression)
            case Field(of, name):
                return self._member(self._follow(of, dot), name)
            case Call("index" | "hasKey" as function, (of, *keys)):
                path = self._follow(of, dot)
                for key in keys:
                    self._use_whole(self._follow(key, dot))
                    path = self._member(path, key if isinstance(key, str) else None)
                return path if function == "index" else None
            case Call(function, arguments):
                use = self._lose_track if function in _GIVE_AN_ARGUMENT else self._use_whole
                for argument in arguments:
                    use(self._follow(argument, dot))
        return None

    def _member(self, path: _Path, name: str | None) -> _Path:
        if path == self._parent:
            self.names.append(name)
        elif path == () and (name,) == self._parent:
            return self._parent
        return None

    def _use_whole(self, path: _Path) -> None:
        if path == self._parent:
            self.names.append(None)

    def _lose_track(self, path: _Path) -> None:
        """Note that the parent, or the dot above it, goes where it cannot be followed."""
        if path is not None:
            self.names.append(None)
