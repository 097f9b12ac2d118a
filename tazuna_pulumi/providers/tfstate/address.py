"""Addresses of values in Terraform state."""

import json
import re
from typing import NamedTuple

from ...contract import Cause, Failure, quote

# Terraform's names may hold the letters and marks of any script.
_NAME = r"(?:[\w-]|[^\x00-\x7f\s])++"
_STEP = re.compile(rf'\.({_NAME})|\[([0-9]{{1,18}})\]|\[("(?:[^"\\]|\\.)*+")\]')
_LONG_ESCAPE = re.compile(r"\\\\|\\U([0-9a-fA-F]{8})")

_FORM = "write output.<name> or [module.<name>.][data.]<type>.<name>[<index>].<attribute>"


class Name(str):
    """A step written after a dot, as opposed to a key in brackets."""


PathStep = str | int


class Address(NamedTuple):
    owner: str
    """An output or a resource instance, in the spelling of `spell`."""
    path: tuple[PathStep, ...]


def spell(steps: list[PathStep] | tuple[PathStep, ...]) -> str:
    parts = (
        f".{s}" if isinstance(s, Name) else f"[{json.dumps(s, ensure_ascii=False)}]" for s in steps
    )
    return "".join(parts).removeprefix(".")


def split(text: str) -> list[PathStep]:
    text, position, steps = f".{text}", 0, list[PathStep]()
    while position < len(text):
        found = _STEP.match(text, position)
        if not found:
            raise ValueError(f"cannot be read at character {max(position, 1)}")
        name, number, key = found.groups()
        try:
            steps.append(Name(name) if name else _unquoted(key) if key else int(number))
        except (ValueError, OverflowError):
            raise ValueError("has an index that is not a valid string") from None
        position = found.end()
    return steps


def _unquoted(key: str) -> str:
    """Unquote an index. Terraform quotes as JSON does, but has one more escape."""
    as_json = _LONG_ESCAPE.sub(
        lambda e: json.dumps(chr(int(e[1], 16)))[1:-1] if e[1] else e[0], key
    )
    return str(json.loads(as_json))


def parse_address(text: str) -> Address:
    """Parse an address, or raise ValueError with a text that continues "the address"."""
    steps = split(text)
    position = 0

    def take_name(wanted: str | None = None) -> bool:
        nonlocal position
        step = steps[position] if position < len(steps) else None
        found = isinstance(step, Name) and wanted in (None, step)
        if found:
            position += 1
        return found

    def require_name(what: str, *, indexed: bool) -> None:
        nonlocal position
        if not take_name():
            raise ValueError(f"lacks {what}")
        if indexed and position < len(steps) and not isinstance(steps[position], Name):
            position += 1

    if take_name("output"):
        require_name("the output's name", indexed=False)
    else:
        while take_name("module"):
            require_name("a module's name", indexed=True)
        take_name("data")
        require_name("the resource's type", indexed=False)
        require_name("the resource's name", indexed=True)
        if position == len(steps) or not isinstance(steps[position], Name):
            raise ValueError("lacks an attribute")
    return Address(spell(steps[:position]), tuple(steps[position:]))


def valid_address(text: str) -> Address:
    """Parse an address, or raise a Failure that shows the right form."""
    try:
        return parse_address(text)
    except ValueError as reason:
        raise Failure(Cause.INVALID, f"the address {quote(text)} {reason}", _FORM) from None
