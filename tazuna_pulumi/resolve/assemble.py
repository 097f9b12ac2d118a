"""From a manifest and its providers' answers to the data of its Secrets."""

import base64
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ..contract.json_values import NullField
from ..contract.provider import Answer, Cause, Failure, Field, Fields, Request, encoded
from ..formats.tazuna.genesis_secret import Entry
from ..problems import NOWHERE, ProblemError, Report, quote, unquoted
from ..text.tree import Text
from ..values import UNKNOWN, Unknown, Value
from .data import Data, Slot, check_data
from .plan import Manifest, Source
from .shapes import add_shapes


class Resolved(NamedTuple):
    manifest: Manifest
    keys: list[str]
    """As far as they are known."""
    values: dict[str, Value] | None
    """None while any key or value is unknown."""
    all_keys_known: bool

    def base64(self) -> dict[str, str]:
        """The values as a Secret's `data` holds them."""
        values = self.values or {}
        return {key: base64.b64encode(value.reveal()).decode() for key, value in values.items()}


class Assembler:
    """Reports a failure that strikes many entries, such as being signed out, only once."""

    def __init__(self, report: Report) -> None:
        self._report = report
        self._reported: set[tuple[str, str]] = set()

    def assemble(
        self, manifest: Manifest, answers: Mapping[tuple[str, Request], Answer]
    ) -> Resolved:
        """A request without an answer counts as unknown."""
        data = Data(closed=manifest.intact)
        for source in manifest.sources:
            fields = self._fields(source, answers)
            self._take_named(source, fields, data)
            if source.entry.all:
                self._take_rest(source, fields, data)
        for key, text in manifest.spec.static.items():
            data.slots[key] = Slot(self._usable(key, encoded(text), "static"), key.at)
        add_shapes(manifest.spec, data, self._report)
        check_data(data, manifest.targets, self._report)

        emitted = {str(key): slot.value for key, slot in sorted(data.emitted().items())}
        values = {key: value for key, value in emitted.items() if isinstance(value, Value)}
        known = data.closed and len(values) == len(emitted)
        return Resolved(manifest, list(emitted), values if known else None, data.closed)

    def _fields(self, source: Source, answers: Mapping[tuple[str, Request], Answer]) -> Fields:
        entry, request, provider = source
        answer = answers.get((provider.name, request)) if provider else None
        if isinstance(answer, Fields):
            return answer
        if isinstance(answer, ProblemError):
            for problem in answer.problems:
                self._report.add(problem)
        elif answer and provider and (provider.name, answer.message) not in self._reported:
            self._reported.add((provider.name, answer.message))
            self._report.error(entry.uri_at, f"{answer.message} ({_by(source)})", answer.hint)
        return Fields.unknown(request)

    def _take_named(self, source: Source, fields: Fields, data: Data) -> None:
        report = self._report
        for key, item in source.entry.items.items():
            name = item.map_to or key
            field = fields.values.get(key)
            if field is None and item.optional:
                data.absent.add(name)
                continue
            if field is None:
                hint = fields.hints.get(key) or report.suggest(key, fields.values)
                report.error(
                    key.at, f"{quote(key)} is not in {fields.origin} ({_by(source)})", hint
                )
            elif key in fields.warnings:
                report.warning(key.at, f"{quote(key)} {fields.warnings[key]}")
            value = self._usable(key, UNKNOWN if field is None else field, fields.origin)
            if item.decode and isinstance(value, Value):
                value = self._usable(key, _from_base64(value), fields.origin)
            data.slots[name] = Slot(value, name.at, item.emit)

    def _take_rest(self, source: Source, fields: Fields, data: Data) -> None:
        entry = source.entry
        if fields.rest is UNKNOWN:
            data.closed = False
            return
        named = {item.map_to or key for key, item in entry.items.items()}
        rest = dict(_non_empty(entry, fields.values if fields.rest is None else fields.rest))
        if not rest and not named:
            self._report.warning(entry.at, f'"all" finds no field with a value in {fields.origin}')
        for name, field in rest.items():
            key = Text.of(name, entry.at)
            if name in fields.warnings:
                self._report.warning(key.at, f"{quote(key)} {fields.warnings[key]}")
            # A key that items maps onto this name is the user's own choice, and wins.
            if name not in named:
                value = self._usable(key, field, fields.origin)
                data.slots[name] = Slot(value, entry.at, origin=fields.origin)

    def _usable(self, key: Text, field: Field, origin: str) -> Value | Unknown:
        if not isinstance(field, Failure):
            return field
        if field.at == NOWHERE:
            self._report.error(key.at, f"{quote(key)} in {origin} {field.message}", field.hint)
        else:
            self._report.error(field.at, f"the value of {quote(key)} {field.message}", field.hint)
        return UNKNOWN


def _by(source: Source) -> str:
    return f"provider {unquoted(source.provider.name if source.provider else '')}"


def _non_empty(entry: Entry, fields: Mapping[str, Field]) -> Iterator[tuple[str, Field]]:
    for name, field in fields.items():
        if field and not isinstance(field, NullField) and name not in entry.items:
            yield name, field


def _from_base64(value: Value) -> Value | Failure:
    try:
        return Value(base64.b64decode(b"".join(value.reveal().split()), validate=True))
    except ValueError:
        hint = 'store standard base64 with its padding, or remove "decode"'
        return Failure(Cause.UNREADABLE, "is not valid base64", hint)
