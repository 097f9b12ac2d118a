"""PEM blocks, as Go's encoding/pem reads and writes them.

Go passes over a damaged block in silence, which would drop a certificate. Here that raises.
"""

import base64
import re
from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

BEGIN = b"-----BEGIN"
CERTIFICATE, PRIVATE_KEY = b"CERTIFICATE", b"PRIVATE KEY"

_BLOCK = re.compile(
    rb"-----BEGIN (?P<type>[ -9;-~]{0,100})-----[ \t]*+\r?\n"
    rb"(?P<headers>(?:(?!-----)[ -9;-~\t]*+:[ -~\t]*+\r?\n)*+)"
    rb"(?P<body>(?:[A-Za-z0-9+/= \t\r]*+\n)*+)"
    rb"-----END (?P=type)-----[ \t]*+(?:\r?\n|\Z)"
)
_BASE64 = re.compile(rb"(?:[A-Za-z0-9+/]{4})*+(?:[A-Za-z0-9+/]{2}[A-Za-z0-9+/=]=)?")
_LINE_LENGTH = 64


class Unreadable(Exception):
    """A fault in certificates or keys. Its message continues a sentence about the value."""

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message)
        self.hint = hint


class Block(NamedTuple):
    type: bytes
    data: bytes
    headers: Mapping[bytes, bytes] = MappingProxyType({})

    def __repr__(self) -> str:
        return "Block(<hidden>)"

    def encode(self) -> bytes:
        names = sorted(self.headers, key=lambda name: (name != b"Proc-Type", name))
        lines = [b"%s: %s" % (name, self.headers[name]) for name in names]
        if lines:
            lines.append(b"")
        body = base64.b64encode(self.data)
        lines += [body[at : at + _LINE_LENGTH] for at in range(0, len(body), _LINE_LENGTH)]
        return b"\n".join([b"%s %s-----" % (BEGIN, self.type), *lines, _end(self.type), b""])


def _end(block_type: bytes) -> bytes:
    return b"-----END %s-----" % block_type


def split_pem(text: bytes) -> tuple[list[Block], bytes]:
    """Return the blocks, and the text after the last one. Raises Unreadable."""
    blocks, end = [], 0
    while (start := text.find(BEGIN, end)) >= 0:
        starts_line = start == 0 or text[start - 1 : start] == b"\n"
        found = _BLOCK.match(text, start) if starts_line else None
        if not found or (block := _block(found)) is None:
            hint = "a block has a BEGIN line, lines of base64 and an END line of the same type"
            raise Unreadable("has a PEM block that is damaged or cut off", hint)
        blocks.append(block)
        end = found.end()
    return blocks, text[end:]


def _block(found: re.Match[bytes]) -> Block | None:
    data = from_base64(found["body"])
    if data is None or (found["headers"] and not found["body"]):
        return None
    pairs = (line.split(b":", 1) for line in found["headers"].splitlines())
    return Block(found["type"], data, {name.strip(): value.strip() for name, value in pairs})


def from_base64(text: bytes) -> bytes | None:
    """Decode standard base64 that may have spaces and line breaks. None if it is something else."""
    compact = text.translate(None, b" \t\r\n")
    return base64.b64decode(compact) if _BASE64.fullmatch(compact) else None
