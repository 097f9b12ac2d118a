"""Reads JSON so that its numbers keep their digits, and writes JSON and floats as Go does."""

import json
import re
from math import isinf
from typing import Any


class Number(str):
    """A JSON number as it was written: a float would turn 1.10 into 1.1."""

    def as_go_decimal(self) -> str:
        """Return the fewest digits that give the same float64, without an exponent."""
        from decimal import Decimal

        return f"{Decimal(repr(float(self))).normalize():f}"

    def as_go_json(self) -> "Number":
        """Return what Go's JSON writes for the float64. A number too large for one is unchanged."""
        value = float(self)
        if isinf(value):
            return self
        if value == 0 or 1e-6 <= abs(value) < 1e21:
            return Number(self.as_go_decimal())
        # Unlike Python, Go's JSON does not pad an exponent.
        return Number(repr(value).replace("e-0", "e-"))


def parse_json(data: str | bytes, *, as_pairs: bool = False) -> Any:
    """Return the parsed document, or None if it is not JSON.

    With `as_pairs`, each object is a tuple of its keys and values, in which a key can repeat.
    """
    hook = tuple if as_pairs else None
    try:
        # From bytes, the library takes off a byte order mark by itself.
        data = data.removeprefix("\ufeff") if isinstance(data, str) else data
        return json.loads(data, object_pairs_hook=hook, parse_int=Number, parse_float=Number)
    except (ValueError, RecursionError):
        return None


def compact_json(node: object, *, sort: bool = False) -> str:
    if isinstance(node, Number):
        return node
    if isinstance(node, dict):
        keys = sorted(node, key=str) if sort else node
        pairs = (f"{compact_json(str(key))}:{compact_json(node[key], sort=sort)}" for key in keys)
        return "{" + ",".join(pairs) + "}"
    if isinstance(node, list | tuple):
        return "[" + ",".join(compact_json(each, sort=sort) for each in node) + "]"
    return json.dumps(node, ensure_ascii=False)


def go_json(node: object) -> str:
    """Write JSON as Go does: sorted, and with HTML escapes."""
    text = compact_json(node, sort=True)
    return re.sub("[<>&\u2028\u2029]", lambda found: f"\\u{ord(found[0]):04x}", text)
