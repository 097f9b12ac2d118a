"""Writes YAML that every reader takes as the same text."""

import re
from typing import Any

import yaml

_MAP = "tag:yaml.org,2002:map"


class Dumper(getattr(yaml, "CSafeDumper", yaml.SafeDumper)):  # type: ignore[misc]
    """Also quotes what only kubectl's parser takes for a number or a boolean: 1e3, 0o7, y."""


Dumper.add_implicit_resolver("!not-text", re.compile(r"[-+.]?\.?\d|[yYnN]$"), None)


class OneLine(dict[str, Any]):
    """A mapping that is written between braces."""


class _ForPeople(Dumper):
    def ignore_aliases(self, _: object) -> bool:
        return True


def _text(dumper: Any, text: str) -> Any:
    style = None
    # Of the other line breaks and controls, only an escape survives every reader and editor.
    if not text.replace("\n", "").isprintable():
        style = '"'
    elif "\n" in text:
        style = "|" if text.strip("\n") else '"'
    return dumper.represent_scalar("tag:yaml.org,2002:str", str.__str__(text), style)


_ForPeople.add_representer(str, _text)
_ForPeople.add_multi_representer(str, _text)
_ForPeople.add_representer(OneLine, lambda dumper, each: dumper.represent_mapping(_MAP, each, True))


def dump_yaml(document: object, *, flow: bool = False) -> str:
    """Write `document` with its keys in the given order, and with no line folded.

    With `flow`, all of it stands on one line, between braces.
    """
    return yaml.dump(
        document,
        Dumper=_ForPeople,
        default_flow_style=flow,
        sort_keys=False,
        allow_unicode=True,
        width=2**30,
    )
