"""Reads what sops prints as documents of JSON's types, and finds the keys in them.

Bytes that are not UTF-8 become lone surrogates, which no value can be made of.
"""

import base64
import re
from collections.abc import Iterator, Sequence, Set
from typing import Any

import yaml

from ...contract import Cause, Caution, Failure, Field, Fields, Value
from ...contract.json_values import Number, compact_json, json_value, parse_json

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
    """Return each document as sops would print it as JSON."""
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
    # Without an exponent it may be an integer, which has more digits than a float.
    return Number(node.value).as_go_json() if number[1] else Number(node.value)


def _merged(node: Any) -> Any:
    """Apply YAML's `<<`, which sops leaves as a key. Own keys win, then earlier sources."""
    if not isinstance(node, dict):
        return [_merged(child) for child in node] if isinstance(node, list) else node
    result = {key: _merged(child) for key, child in node.items()}
    sources = result.get("<<", [])
    sources = sources if isinstance(sources, list) else [sources]
    if all(isinstance(source, dict) for source in sources):
        result.pop("<<", None)
        for source in sources:
            result |= {key: child for key, child in source.items() if key not in result}
    return result


def dotted_fields(documents: Sequence[Any], kind: str, name: str, wanted: Set[str]) -> Fields:
    """Index the documents by dotted path. A list or a map is a value only if it is `wanted`."""
    values: dict[str, Field] = {}
    leaves: list[str] = []
    warnings: dict[str, list[Caution]] = {}
    seen: dict[str, tuple[int, object]] = {}
    for number, document in enumerate(documents, 1):
        for key, node in _walk(_merged(document) if kind == "yaml" else document, ""):
            if not isinstance(node, dict | list):
                leaves.append(key)
            elif key not in wanted:
                continue
            earlier_number, earlier_node = seen.get(key, (None, None))
            if earlier_number is None:
                values[key] = _field(node)
            elif earlier_number == number:
                message = "is ambiguous: it is both a key with a dot and a nested key"
                values[key] = Failure(Cause.AMBIGUOUS, message, "rename one of them")
            elif compact_json(earlier_node) != compact_json(node):
                message = f"is set differently in the documents {earlier_number} and {number}"
                hint = "keep one of them, or give each document a file of its own"
                values[key] = Failure(Cause.AMBIGUOUS, message, hint)
            seen[key] = number, node
            if kind == "dotenv":
                warnings[key] = list(_dotenv_surprises(node, name))
    return Fields(name, values, {key: values[key] for key in leaves}, warnings=warnings)


def _walk(node: object, prefix: str) -> Iterator[tuple[str, Any]]:
    """Yield every node below `node`, with its dotted path."""
    if isinstance(node, dict | list):
        for name, child in node.items() if isinstance(node, dict) else enumerate(node):
            yield f"{prefix}{name}", child
            yield from _walk(child, f"{prefix}{name}.")


def _field(node: object) -> Field:
    field = json_value(node)
    if node is None or isinstance(field, Value):
        return field
    hint = 'store its base64 as text, and use "decode: base64"'
    return Failure(Cause.UNREADABLE, "is binary, which sops cannot print", hint)


def _dotenv_surprises(text: str, name: str) -> Iterator[Caution]:
    if text.endswith("\r"):
        hint = "encrypt it again with LF line ends"
        yield Caution(f"ends with a carriage return: sops keeps those of CRLF in {name}", hint)
    line = text.removesuffix("\r")
    if line[:1] in tuple("'\"") and line[-1] == line[0]:
        yield Caution(f"keeps its quotes: sops does not remove them in {name}", "remove them")
    if "\n" in text:
        hint = "if the two characters are meant, keep the value in a YAML or JSON file"
        yield Caution(rf"has a line break: sops turns each \n in {name} into a newline", hint)
