"""A parsed YAML document: text, mappings, lists and nulls, each with its location."""

from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple, TypeAlias

from .problems import NOWHERE, Location


class Text(str):
    """A scalar exactly as it was typed."""

    __slots__ = ("at",)
    at: Location

    @classmethod
    def of(cls, text: str, at: Location = NOWHERE) -> "Text":
        self = Tainted(text) if at.tainted else cls(text)
        self.at = at
        return self

    def reveal(self) -> str:
        """Return the plain text, for a path, a command or a library. Never for a message."""
        return str.__str__(self)

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: Any) -> Any:
        # Imported late, because the anchor's process uses no model.
        from pydantic_core import core_schema

        return core_schema.is_instance_schema(cls)

    @classmethod
    def __get_pydantic_json_schema__(cls, *_: Any) -> dict[str, Any]:
        # Editors give 0123 or true a type; here they are text like any other scalar.
        return {"type": ["string", "number", "boolean"]}


class Tainted(Text):
    """Text that came from a source. It compares as any text does, but printing it hides it."""

    __slots__ = ()

    def __repr__(self) -> str:
        return "(text from tfstate)"

    __str__ = __repr__

    def __format__(self, format_spec: str) -> str:
        return format(repr(self), format_spec)


class Null(NamedTuple):
    at: Location


class Map(dict[Text, "Node"]):
    __slots__ = ("at",)
    at: Location

    @classmethod
    def of(cls, at: Location, **fields: "Node") -> "Map":
        self = cls({Text.of(name, at): node for name, node in fields.items()})
        self.at = at
        return self


class Seq(list["Node"]):
    __slots__ = ("at",)
    at: Location


Node: TypeAlias = Text | Null | Map | Seq

EMPTY = Text.of("")


def texts_in(node: Node | None) -> Iterator[Text]:
    """Yield every scalar below `node`, keys included."""
    if isinstance(node, Map | Seq):
        for each in chain.from_iterable(node.items()) if isinstance(node, Map) else node:
            yield from texts_in(each)
    elif isinstance(node, Text):
        yield node


def tainted_texts(node: Node) -> Iterator[Text]:
    return (text for text in texts_in(node) if isinstance(text, Tainted))


def field(node: Node | None, *path: str) -> Node | None:
    """Look up `path` below `node` in any letter case. Give its names in lower case."""
    for step in path:
        fields = node.items() if isinstance(node, Map) else ()
        node = next((value for key, value in fields if key.lower() == step), None)
    return node


def plain(node: Node | None) -> object:
    """Return the content without its places, so that two nodes can be compared."""
    if isinstance(node, Map):
        return {key: plain(child) for key, child in node.items()}
    if isinstance(node, Seq):
        return list(map(plain, node))
    return None if isinstance(node, Null) else node
