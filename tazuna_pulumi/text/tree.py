"""A parsed YAML document: text, mappings, lists and nulls that know where they stand."""

from typing import Any, NamedTuple, TypeAlias

from pydantic_core import core_schema

from ..problems import NOWHERE, Location


class Text(str):
    """A scalar exactly as it was typed."""

    __slots__ = ("at",)
    at: Location

    @classmethod
    def of(cls, text: str, at: Location = NOWHERE) -> "Text":
        self = cls(text)
        self.at = at
        return self

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: Any) -> core_schema.CoreSchema:
        return core_schema.is_instance_schema(cls)

    @classmethod
    def __get_pydantic_json_schema__(cls, *_: Any) -> dict[str, Any]:
        # Editors give 0123 or true a type; here they are text like any other scalar.
        return {"type": ["string", "number", "boolean"]}


class Null(NamedTuple):
    at: Location


class Map(dict[Text, "Node"]):
    __slots__ = ("at",)
    at: Location


class Seq(list["Node"]):
    __slots__ = ("at",)
    at: Location


Node: TypeAlias = Text | Null | Map | Seq

EMPTY = Text.of("")
