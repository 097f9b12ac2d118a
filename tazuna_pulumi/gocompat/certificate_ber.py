"""Enough of ASN.1's binary form to look into an encrypted file before a library opens it."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

INTEGER, OCTETS, OBJECT_ID, SEQUENCE, EXPLICIT = 0x02, 0x04, 0x06, 0x30, 0xA0
_CONSTRUCTED = 0x20
_OPEN_ENDED = 0x80
_MAX_DEPTH = 32


class Element(NamedTuple):
    tag: int
    content: bytes
    parts: tuple["Element", ...] = ()

    def walk(self) -> Iterator["Element"]:
        yield self
        for part in self.parts:
            yield from part.walk()

    def octets(self) -> bytes:
        """Return the bytes of a string, which may come in pieces."""
        return b"".join(each.content for each in self.walk() if not each.tag & _CONSTRUCTED)

    def rounds(self) -> int:
        """Add up the rounds of all key derivations. Each has its count right after its salt."""
        return sum(
            int.from_bytes(count.content)
            for each in self.walk()
            for salt, count in pairwise(each.parts)
            if (salt.tag, count.tag) == (OCTETS, INTEGER)
        )


def decode(data: bytes) -> Element:
    """Read one element that fills `data`. Raises ValueError."""
    element, end = _read(data, 0, 0)
    if end != len(data):
        raise ValueError
    return element


def _read(data: bytes, start: int, depth: int) -> tuple[Element, int]:
    if depth > _MAX_DEPTH:
        raise ValueError
    tag, length = data[start : start + 2]
    start += 2
    open_ended = length == _OPEN_ENDED and tag & _CONSTRUCTED
    if length >= _OPEN_ENDED:
        digits = length - _OPEN_ENDED
        length, start = int.from_bytes(data[start : start + digits]), start + digits
    end = start + length
    if end > len(data):
        raise ValueError
    parts, position = [], start
    if tag & _CONSTRUCTED:
        while not data.startswith(b"\0\0", position) if open_ended else position < end:
            part, position = _read(data, position, depth + 1)
            parts.append(part)
        if open_ended:
            return Element(tag, data[start:position], tuple(parts)), position + 2
        if position != end:
            raise ValueError
    return Element(tag, data[start:end], tuple(parts)), end


def encode(tag: int, *contents: bytes) -> bytes:
    content = b"".join(contents)
    if len(content) < _OPEN_ENDED:
        return bytes([tag, len(content)]) + content
    length = len(content).to_bytes(4).lstrip(b"\0")
    return bytes([tag, _OPEN_ENDED + len(length)]) + length + content
