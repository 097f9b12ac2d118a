"""Tells which fields each key of a definition comes from, as far as the files alone say."""

import re
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from ..core.plan import Definition, Entry, FieldMapping, Template
from ..core.problems import ProblemError
from ..core.tree import Text
from ..files.text.variables import ENVIRONMENT, VARS
from ..gocompat.patterns import matches
from ..gocompat.template_tree import used_names
from .data import DOCKER_CONFIG_KEY
from .derived_keys import TLS_KEYS, parse

if TYPE_CHECKING:
    from ..files.tazuna.genesis_secret import AllFields

ANY = "*"
"""Stands for names that only the source knows."""
_AFFIXES = re.compile(r"([^$]*)\$(?:1\b|\{1\})([^$]*)")


class Origin(NamedTuple):
    """Where a value comes from. All parts are empty for text that the files hold themselves."""

    provider: str = ""
    uri: str = ""
    field: str = ""


def origins(definition: Definition) -> set[tuple[str, Origin]]:
    """Pair each emitted key with each origin that it has, or may have if the source decides."""
    fetched = _Fetched(definition)
    derived = {key: fetched.used_by(each) for key, each in definition.templates.items()}

    def built_from(*keys: Text) -> set[Origin]:
        return set().union(*(derived[k] if k in derived else fetched.of(k) for k in keys if k))

    if login := definition.docker_login:
        derived[Text(DOCKER_CONFIG_KEY)] = built_from(login.username_key, login.password_key)
    if tls := definition.tls:
        derived |= dict.fromkeys(map(Text, TLS_KEYS), built_from(*tls.from_, tls.password_key))
    found = {(ANY, _origin(e, ANY)) for e in definition.entries if e.all and e.all.emit}
    found |= {(key, each) for key in fetched.names for each in fetched.of(key, emitted=True)}
    for key, used_origins in derived.items():
        found |= {(key, each) for each in used_origins - {Origin()} or [Origin()]}
    return found


class _Fetched:
    """The keys that templates see."""

    def __init__(self, definition: Definition) -> None:
        self._definition = definition
        self._named: dict[str, dict[int, tuple[str, FieldMapping]]] = {}
        """The name of a field and its mapping, by key and by the position of the entry."""
        for position, entry in enumerate(definition.entries):
            for field, mapping in entry.items.items():
                self._named.setdefault(mapping.map_to, {})[position] = field, mapping
            if entry.whole:
                self._named.setdefault(entry.whole.map_to, {})[position] = ANY, entry.whole
        self._taking_all = [n for n, entry in enumerate(definition.entries) if entry.all]
        self.names = {*self._named, *definition.static}

    def of(self, key: str, *, emitted: bool = False) -> set[Origin]:
        """Return the origins of `key`. `emitted` leaves out `all`, which has a row of its own."""
        if key in self._definition.static:
            return {Origin()}
        found = set()
        named = self._named.get(key, {})
        for position in sorted({*named, *(() if emitted else self._taking_all)}, reverse=True):
            entry = self._definition.entries[position]
            if position in named:
                field, mapping = named[position]
                if mapping.emit or not emitted:
                    found.add(_origin(entry, field))
                if not mapping.optional:
                    return found
            if entry.all and not emitted and (field := _field_for(key, entry, entry.all)):
                found.add(_origin(entry, field))
        return found

    def used_by(self, template: Template) -> set[Origin]:
        names = set(used_names(parse(template)))
        own = self.names
        if None in names:
            rest = {_origin(entry, ANY) for entry in self._definition.entries if entry.all}
            return rest.union(*map(self.of, own))
        keys = (name for name in names if name and (name in own or name not in (ENVIRONMENT, VARS)))
        return set().union(*map(self.of, keys))


def _field_for(key: str, entry: Entry, selection: "AllFields") -> str:
    """Return the field that `all` would give this key. Empty if it can give none."""
    for rule in reversed(selection.rename):
        # Of all renames, only a prefix or a suffix can be undone.
        if not (rule.from_.strip("^$") == "(.*)" and (ends := _AFFIXES.fullmatch(rule.to))):
            return ANY
        before, after = ends.groups()
        if not (inner := re.fullmatch(f"{re.escape(before)}(.+){re.escape(after)}", key)):
            return ANY if selection.sanitize else ""
        key = inner[1]
    with suppress(ProblemError):
        unmatched = selection.match and not matches(selection.match, key)
        if key in entry.items or (unmatched and not selection.sanitize):
            return ""
    return key


def _origin(entry: Entry, field: str) -> Origin:
    return Origin(entry.provider.name if entry.provider else "", entry.uri, field)
