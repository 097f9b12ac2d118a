"""What sops prints, as documents of JSON's types.

Bytes that are not UTF-8 become lone surrogates, which no value can be made of.
"""

import base64
import re
from decimal import Decimal
from typing import Any

import yaml

from ...contract.json_values import Number, parse_json

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_WORDS = {"null": None, "true": True, "false": False}
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:e([-+][0-9]{2,3}))?")


def has_several_documents(encrypted: bytes) -> bool:
    # The marker cannot start a line inside a value. A needless yes gives the same values.
    return bool(re.search(rb"[\r\n]---", encrypted))


def from_json(output: bytes) -> Any:
    # Go writes this escape for an invalid byte, and the real character as it is.
    escape = re.compile(rb"\\(?:\\|(ufffd))")
    return parse_json(escape.sub(lambda found: rb"\udc80" if found[1] else found[0], output))


def from_yaml(output: bytes) -> list[Any]:
    """Each document as sops would print it as JSON."""
    return [_as_json(node) for node in yaml.compose_all(output, _LOADER)]


def _as_json(node: yaml.Node) -> Any:
    if isinstance(node, yaml.MappingNode):
        return {key.value: _as_json(child) for key, child in node.value}
    if not isinstance(node, yaml.ScalarNode):
        return [_as_json(child) for child in node.value]
    if node.tag.endswith(":binary"):
        return base64.b64decode(node.value).decode(errors="surrogateescape")
    # sops quotes every string that could be taken for another type.
    if node.style:
        return node.value
    if not (number := _NUMBER.fullmatch(node.value)):
        return _WORDS.get(node.value, node.value)
    # Go's JSON has an exponent only outside this range, and does not pad it.
    plain = -7 < int(number[1] or 0) < 21
    return Number(f"{Decimal(node.value):f}" if plain else node.value.replace("e-0", "e-"))


def merged(node: Any) -> Any:
    """With YAML's `<<` applied, which sops leaves as a key: own keys win, then earlier sources."""
    if not isinstance(node, dict):
        return [merged(child) for child in node] if isinstance(node, list) else node
    result = {key: merged(child) for key, child in node.items()}
    sources = result.get("<<", [])
    sources = sources if isinstance(sources, list) else [sources]
    if all(isinstance(source, dict) for source in sources):
        result.pop("<<", None)
        for source in sources:
            result |= {key: child for key, child in source.items() if key not in result}
    return result
