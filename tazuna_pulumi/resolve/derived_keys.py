"""Builds keys from other keys: templates, a Docker login and a TLS pair."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from ..core.plan import Definition, Template
from ..core.problems import Report, error, listing, quote
from ..core.tree import Text
from ..core.values import UNKNOWN, Unknown, Value
from ..files.text.variables import Variables
from ..gocompat.json_text import compact_json
from ..gocompat.template import Evaluator
from ..gocompat.template_collections import as_json
from ..gocompat.template_functions import FUNCTION_NAMES, FUNCTIONS, Hashes, b64enc
from ..gocompat.template_syntax import parse_template
from ..gocompat.template_tree import Part
from ..gocompat.template_values import (
    Absent,
    Function,
    Operand,
    Scope,
    TemplateError,
    check_length,
    from_bytes,
    to_bytes,
)
from .data import DOCKER_CONFIG_KEY, ManifestData, Slot
from .resolved import Values

if TYPE_CHECKING:
    from ..files.tazuna.genesis_secret import DockerRegistry, Tls

TLS_KEYS = ("tls.crt", "tls.key")
_MAX_RENDERED = 128 * 1024 * 1024


class DerivedKeys:
    """Serves a whole run, to limit what all its templates give: the run holds that in memory."""

    def __init__(self, report: Report) -> None:
        self._report = report
        self._sizes: dict[tuple[str, str], int] = {}
        self._total = 0

    def add(self, definition: Definition, data: ManifestData) -> dict[str, Values]:
        """Add the first Secret's derived keys. Returns the values of the others, if they differ."""
        first, *rest = sorted(t.id for t in definition.targets) or [definition.name.reveal()]
        fetched = dict(data.slots)
        if not self._add_for(first, definition, data):
            return {}
        others: dict[str, Values] = {}
        for secret in rest:
            own = replace(data, slots=dict(fetched), read=set())
            self._add_for(secret, definition, own)
            others[secret] = own.values()
        return others

    def _add_for(self, secret: str, definition: Definition, data: ManifestData) -> bool:
        """Add the templates, which see the other keys, then dockerRegistry and tls, which see all.

        Returns whether the keys would differ in a Secret of another name than `secret`.
        """
        rendered, salted = {}, False
        for key, template in definition.templates.items():
            dot, hashes = _Dot(data, self._report, definition.variables), Hashes(secret, key)
            value: Value | Unknown = UNKNOWN
            if self._total <= _MAX_RENDERED:
                with self._report.collecting():
                    value = _render(template, dot, {**FUNCTIONS, **hashes.functions()})
                    self._count(secret, key, value)
            rendered[key] = Slot(value, key.at, verbatim=dot.gave_verbatim)
            salted |= hashes.made > 0
        for key, slot in rendered.items():
            self._set(data, key, slot)
        if login := definition.docker_login:
            config: Value | Unknown = UNKNOWN
            with self._report.collecting():
                config = _docker_config(login, _Dot(data, self._report))
            self._set(data, DOCKER_CONFIG_KEY, Slot(config, login.at))
        if tls := definition.tls:
            self._add_tls(tls, definition.verbatim, data)
        return salted

    def _add_tls(self, tls: "Tls", verbatim: bool, data: ManifestData) -> None:
        keys = _Dot(data, self._report)
        pair: tuple[Value | Unknown, ...] = (UNKNOWN, UNKNOWN)
        with self._report.collecting():
            values = {key: _optional_key(key, keys) for key in tls.from_}
            verbatim |= keys.gave_verbatim
            password = _optional_key(tls.password_key, keys) if tls.password_key else None
            if password is not UNKNOWN and UNKNOWN not in values.values():
                from .tls_pair import tls_pair

                present = {key: to_bytes(v) for key, v in values.items() if isinstance(v, str)}
                if not present:
                    raise error(tls.at, f"tls needs {listing(values)}, which the source lacks")
                pair = tls_pair(present, to_bytes(password or ""), tls.at, verbatim, self._report)
        for key, value in zip(TLS_KEYS, pair, strict=True):
            self._set(data, key, Slot(value, tls.at, verbatim=verbatim))

    def _set(self, data: ManifestData, key: str, slot: Slot) -> None:
        if (earlier := data.slots.get(key)) and earlier.emit:
            hint = 'rename one of them, or set "emit: false" on the item'
            self._report.error(slot.at, f"{quote(key)} is already set at {earlier.at}", hint)
        data.slots[key] = slot

    def _count(self, secret: str, key: Text, value: Value | Unknown) -> None:
        """Add a value's size to the total. One that is rendered again counts once."""
        size = len(value.reveal()) if isinstance(value, Value) else 0
        self._total += size - self._sizes.get((secret, key), 0)
        self._sizes[secret, key] = size
        if self._total > _MAX_RENDERED:
            message = f"all templates together pass the limit of {_MAX_RENDERED >> 20} MiB here"
            self._report.error(key.at, message)


class _Dot(Scope):
    """The keys and the variables. The function `index` sees only the keys."""

    def __init__(
        self, data: ManifestData, report: Report, variables: Variables | None = None
    ) -> None:
        self._data = data
        self._report = report
        self._variables = variables
        self.gave_verbatim = False
        """Whether it has given a value that the files take as it is."""

    def get(self, name: str) -> Operand:
        variable = self._variables.named(name) if self._variables else None
        if variable is None:
            return self.index(name)
        if name in self._data.slots or name in self._data.absent:
            raise TemplateError(
                f"{quote('.' + name)} may mean the variable, or the key of that name",
                f"write (index . {quote(name)}) for the key; rename the key to use the variable",
            )
        return variable

    def index(self, name: str) -> Operand:
        data = self._data
        if slot := data.slots.get(name):
            data.read.add(name)
            self.gave_verbatim |= slot.verbatim
            return from_bytes(slot.value.reveal()) if isinstance(slot.value, Value) else UNKNOWN
        if not data.complete:
            return UNKNOWN
        if name in data.absent:
            message = "the template cannot print an optional key that the source lacks"
            hint = 'use "default", or wrap it in {{ if .KEY }} ... {{ end }}'
            return Absent(lambda: TemplateError(message, hint), optional=True)
        if name in data.empty:
            message = f'{quote(name)} is empty in {data.empty[name]}, so "all" leaves it out'
            hint = 'give it a value, or set "keepEmpty: true" under "all"'
            return Absent(lambda: TemplateError(message, hint))
        return Absent(
            lambda: TemplateError(
                f"{quote(name)} is not a key of this GenesisSecret",
                self._report.choices(name, data.slots, "its keys, after mapTo"),
            )
        )

    def members(self) -> dict[str, Operand] | Unknown:
        data = self._data
        return {str(name): self.index(name) for name in data.slots} if data.complete else UNKNOWN


def parse(template: Template) -> list[Part]:
    """Parse a GenesisSecret's template. Raises ProblemError."""
    return parse_template(template.text, FUNCTION_NAMES, template.locate)


def _render(template: Template, dot: Scope, functions: Mapping[str, Function]) -> Value | Unknown:
    # Only the file's text is parsed, so a value that looks like a template stays as it is.
    pieces = Evaluator(dot, functions, template.locate).render(parse(template))
    output, known = bytearray(), True
    for piece in pieces:
        known = known and piece.text is not None
        output += to_bytes(piece.text or "")
        try:
            check_length(len(output))
        except TemplateError as failure:
            raise error(template.locate(piece.offset), str(failure)) from None
    return Value(bytes(output)) if known else UNKNOWN


def _optional_key(key: Text, keys: Scope) -> str | Unknown | None:
    """Look up a key that a field names. Returns None for an optional one that the source lacks."""
    value = keys.get(key)
    if isinstance(value, Absent) and not value.optional:
        failure = value.explain()
        raise error(key.at, str(failure), failure.hint)
    return value if isinstance(value, str | Unknown) else None


def _docker_config(login: "DockerRegistry", keys: Scope) -> Value | Unknown:
    found = {key: _optional_key(key, keys) for key in (login.username_key, login.password_key)}
    for key, value in found.items():
        if value is None:
            raise error(key.at, f"dockerRegistry needs {quote(key)}, which its source lacks")
    username, password = found[login.username_key], found[login.password_key]
    if not (isinstance(username, str) and isinstance(password, str)) or login.server.at.unread:
        return UNKNOWN
    auth = {"username": username, "password": password, "auth": b64enc(f"{username}:{password}")}
    try:
        config = as_json(compact_json, {"auths": {login.server.reveal(): auth}})
        check_length(len(config))
    except TemplateError as failure:
        raise error(login.at, str(failure)) from None
    return Value(config.encode())
