"""Makes one draft of the ExternalSecrets that write different keys of one Secret."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ...core.problems import Location, error, quote
from ...files.text.yaml_writer import OneLine
from ..drafts import Draft, YamlMapping, without_defaults
from .templates import with_prefix


def joined(drafts: Sequence[Draft], at: Location) -> Draft:
    """Join the drafts, of which only the first may create the Secret. Raises ProblemError.

    The templates of each see only what it fetched, so those keys get a prefix of their own.
    """
    entries: list[YamlMapping] = []
    static: dict[str, str] = {}
    templates: dict[str, str] = {}
    written: set[str] = set()
    for number, draft in enumerate(drafts, 1):
        prefix, used = f"from{number}_", set()
        for key, text in draft.keys.get("templates", {}).items():
            templates[key], names = with_prefix(text, prefix, at)
            used |= names
        static |= draft.keys.get("static", {})
        own = {*draft.keys.get("templates", ()), *draft.keys.get("static", ())}
        for entry in draft.keys.get("secrets", ()):
            source = {"provider": draft.keys["provider"]} | _without_keys(entry)
            emitted, hidden = _emitted(entry), _hidden(entry, prefix, used)
            entries += [source | part for part in (emitted, hidden) if part]
            own.update(_named_keys(emitted))
        for key in sorted(own & written):
            raise error(at, f"another one writes the key {quote(key)} of the same Secret too")
        written |= own
    verbatim = any(draft.keys.get("verbatim") for draft in drafts) or None
    keys = {"secrets": entries, "static": static, "templates": templates, "verbatim": verbatim}
    return drafts[0]._replace(
        keys=without_defaults(keys),
        labels=_united([draft.labels for draft in drafts], at),
        annotations=_united([draft.annotations for draft in drafts], at),
    )


def _without_keys(entry: YamlMapping) -> YamlMapping:
    return {name: part for name, part in entry.items() if name not in ("items", "whole", "all")}


def _whole(entry: YamlMapping) -> YamlMapping:
    whole = entry.get("whole", {})
    return OneLine(mapTo=whole) if isinstance(whole, str) else whole


def _emitted(entry: YamlMapping) -> YamlMapping:
    """Return the parts of the entry that reach the Secret."""

    def shown(part: YamlMapping) -> YamlMapping:
        return part if part.get("emit", True) else {}

    items = {name: item for name, item in entry.get("items", {}).items() if shown(item)}
    parts = {"items": items, "whole": shown(_whole(entry)), "all": shown(entry.get("all", {}))}
    return without_defaults(parts)


def _hidden(entry: YamlMapping, prefix: str, used: set[str]) -> YamlMapping:
    """Return the parts that give templates the keys `used`, under the prefix."""

    def hidden(part: YamlMapping) -> YamlMapping:
        if part.get("mapTo") not in used:
            return {}
        return OneLine(part, mapTo=prefix + part["mapTo"], emit=False)

    items = without_defaults({name: hidden(item) for name, item in entry.get("items", {}).items()})
    parts: dict[str, Any] = {"items": items, "whole": hidden(_whole(entry))}
    if used and (every := entry.get("all")):
        rename = [*every.get("rename", ()), OneLine({"from": "^", "to": prefix})]
        parts["all"] = without_defaults(every | {"rename": rename, "emit": False, "hide": None})
    return without_defaults(parts)


def _named_keys(parts: YamlMapping) -> Iterator[str]:
    yield from (item["mapTo"] for item in parts.get("items", {}).values())
    if "whole" in parts:
        yield parts["whole"]["mapTo"]


def _united(mappings: Sequence[Mapping[str, str]], at: Location) -> dict[str, str]:
    united: dict[str, str] = {}
    for key, text in (pair for each in mappings for pair in each.items()):
        if united.setdefault(key, text) != text:
            message = f"another one gives the same Secret another label or annotation {quote(key)}"
            raise error(at, message)
    return united
