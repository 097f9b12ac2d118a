"""JSON whose numbers keep their digits."""

import json
import re
from typing import Any


class Number(str):
    """A JSON number as it was written: a float would turn 1.10 into 1.1."""


def parse_json(data: str | bytes) -> Any:
    """The parsed document, or None when it is not JSON."""
    try:
        # From bytes, the library takes off a byte order mark by itself.
        data = data.removeprefix("\ufeff") if isinstance(data, str) else data
        return json.loads(data, parse_int=Number, parse_float=Number)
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
        return "[" + ",".join(compact_json(item, sort=sort) for item in node) + "]"
    return json.dumps(node, ensure_ascii=False)


def go_json(node: object) -> str:
    """JSON as Go writes it: sorted, and with HTML escapes."""
    text = compact_json(node, sort=True)
    return re.sub("[<>&\u2028\u2029]", lambda found: f"\\u{ord(found[0]):04x}", text)
