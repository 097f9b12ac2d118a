"""The keys of a decrypted file: the dotted paths of all its documents."""

from collections.abc import Iterator, Sequence, Set
from typing import Any

from ...contract import Cause, Caution, Failure, Field, Fields, Request, Value
from ...contract.json_values import compact_json, json_value
from .documents import merged


class Keys:
    def __init__(self, documents: Sequence[Any], kind: str, name: str, wanted: Set[str]) -> None:
        """A list or a map becomes a value only if it is `wanted`."""
        self._name = name
        self._values: dict[str, Field] = {}
        self._leaves: list[str] = []
        self._warnings: dict[str, list[Caution]] = {}
        seen: dict[str, tuple[int, object]] = {}
        for number, document in enumerate(documents, 1):
            for key, node in _walk(merged(document) if kind == "yaml" else document, ""):
                if not isinstance(node, dict | list):
                    self._leaves.append(key)
                elif key not in wanted:
                    continue
                if key not in seen:
                    self._values[key] = _field(node)
                elif seen[key][0] == number:
                    message = "is ambiguous: it is both a key with a dot and a nested key"
                    self._values[key] = Failure(Cause.AMBIGUOUS, message, "rename one of them")
                elif compact_json(seen[key][1]) != compact_json(node):
                    message = f"is set differently in the documents {seen[key][0]} and {number}"
                    hint = "keep one of them, or give each document a file of its own"
                    self._values[key] = Failure(Cause.AMBIGUOUS, message, hint)
                seen[key] = number, node
                if kind == "dotenv":
                    self._warnings[key] = list(_dotenv_surprises(node, name))

    def answer(self, request: Request) -> Fields:
        rest = {key: self._values[key] for key in self._leaves} if request.all else {}
        return Fields(self._name, self._values, rest, warnings=self._warnings)


def _walk(node: object, prefix: str) -> Iterator[tuple[str, Any]]:
    """Every node below `node`, under its dotted path."""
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
