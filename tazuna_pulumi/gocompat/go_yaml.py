"""Reads YAML and JSON as client-go does."""

from typing import TYPE_CHECKING, Any

import yaml

if TYPE_CHECKING or not yaml.__with_libyaml__:
    from yaml import SafeLoader
else:
    from yaml import CSafeLoader as SafeLoader


class _Loader(SafeLoader):
    """Keeps as text what only Python takes for a date, a number in base 60 or a default."""

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        kind = node.tag.rpartition(":")[2]
        if kind in ("timestamp", "value") or (kind in ("int", "float") and ":" in node.value):
            return node.value
        return super().construct_object(node, deep)


def first_document(text: str | bytes) -> Any:
    """Parse the first document, and ignore whatever follows it. Raises YAMLError."""
    return next(yaml.load_all(text, _Loader), None)
