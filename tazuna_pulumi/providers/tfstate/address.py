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
    text: str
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


def _parse(text: str) -> Address:
    """Parse an address, or raise ValueError with a text that continues "the address"."""
    steps = split(text)
    names = {position: step for position, step in enumerate(steps) if isinstance(step, Name)}

    def skip_name(position: int, what: str, *, indexed: bool = False) -> int:
        if position not in names:
            raise ValueError(f"lacks {what}")
        return position + 2 if indexed and position + 1 not in names else position + 1

    if names.get(0) == "output":
        end = skip_name(1, "the output's name")
    else:
        end = 0
        while names.get(end) == "module":
            end = skip_name(end + 1, "a module's name", indexed=True)
        if names.get(end) == "data":
            end += 1
        end = skip_name(end, "the resource's type")
        end = skip_name(end, "the resource's name", indexed=True)
        if end not in names:
            raise ValueError("lacks an attribute")
    return Address(text, spell(steps[:end]), tuple(steps[end:]))


def parse_address(text: str) -> Address:
    """Parse an address, or raise a Failure that shows the right form."""
    try:
        return _parse(text)
    except ValueError as reason:
        raise Failure(Cause.INVALID, f"the address {quote(text)} {reason}", _FORM) from None
