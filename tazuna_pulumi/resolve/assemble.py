"""Gathers a definition's keys from its providers' answers and its static values."""

import base64
from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING

from ..contract import Cause, Caution, Failure, Field, Fields, text_value
from ..contract.json_values import NullField
from ..core.plan import Definition, Entry, FieldMapping
from ..core.problems import NOWHERE, Report, error, quote, unquoted
from ..core.tree import Text
from ..core.values import UNKNOWN, Unknown, Value
from ..gocompat.patterns import matches, replace_all, sanitized
from .data import ManifestData, Slot
from .doubts import doubt_about, report_caution
from .resolved import ItemExpiry

if TYPE_CHECKING:
    from ..files.tazuna.genesis_secret import AllFields

# Its values are random and already stored, so one that looks odd is no accident.
_NEVER_IN_DOUBT = "generated"
_MAX_NAME = 4096


def assemble(
    definition: Definition, fields_of: Callable[[Entry], Fields], report: Report
) -> ManifestData:
    data = ManifestData(complete=definition.complete)
    for entry in definition.entries:
        _Picker(entry, fields_of(entry), data, report).take()
    for key, text in definition.static.items():
        field = UNKNOWN if text.at.unread else text_value(text)
        data.slots[key] = Slot(_value_or_report(key, field, "static", report), key.at)
    # A misspelt name under `all.hide` would let its value into the Secret.
    hidden = [name for entry in definition.entries if entry.all for name in entry.all.hide]
    for name in hidden if data.complete else ():
        if not (name in data.slots or name in data.empty or name in definition.templates):
            message = f'"hide" names {quote(name)}, which is not a key after any renames'
            report.error(name.at, message, report.suggest(name, data.slots))
    return data


class _Picker:
    """Adds to `data` what one entry takes from its item."""

    def __init__(self, entry: Entry, fields: Fields, data: ManifestData, report: Report) -> None:
        self._entry = entry
        self._fields = fields
        self._data = data
        self._report = report

    def take(self) -> None:
        entry, fields = self._entry, self._fields
        if fields.uid:
            self._data.source_uids[fields.uid] = entry.uri_at
        if provider := entry.provider:
            for item, end in fields.expiries.items():
                self._data.expiries.add(ItemExpiry(end, str(provider.name), str(item)))
        for caution in fields.item_warnings:
            report_caution(caution, fields.origin, entry.uri_at, entry.verbatim, self._report)
        for name, mapping in entry.items.items():
            self._take_named(name, mapping)
        if entry.whole:
            self._take_whole(entry.whole)
        if entry.all:
            self._take_all(entry.all)

    def _take_named(self, name: Text, mapping: FieldMapping) -> None:
        entry, fields, key = self._entry, self._fields, mapping.map_to
        if name not in fields.values:
            if mapping.optional:
                self._report_doubts(name, None, mapping.verbatim)
                self._data.absent.add(key)
                return
            message = f"{quote(name)} is not in {fields.origin} ({provider_label(entry)})"
            hint = fields.hints.get(name) or self._report.suggest(name, fields.values)
            self._report.error(name.at, message, hint)
        value = self._value(name, fields.values.get(name, UNKNOWN), decode=mapping.decode)
        self._report_doubts(name, value, mapping.verbatim)
        taken = None if mapping.decode else (entry, name)
        self._data.slots[key] = Slot(value, key.at, mapping.emit, mapping.verbatim, taken=taken)

    def _take_whole(self, mapping: FieldMapping) -> None:
        whole, key, verbatim = self._fields.whole, mapping.map_to, mapping.verbatim
        if whole is None:
            whole = Failure(Cause.UNREADABLE, "cannot be taken whole", 'name its keys in "items"')
        name = Text.of("whole", key.at)
        value = self._value(name, whole, decode=mapping.decode)
        # What a provider doubts about single keys is no part of the stored text.
        if not self._report_own_doubt(name, value, verbatim) and not mapping.decode:
            for member, field in _offered(self._fields).items():
                self._report_own_doubt(Text.of(member, key.at), field, verbatim)
        self._data.slots[key] = Slot(value, key.at, mapping.emit, verbatim)

    def _select(self, selection: "AllFields") -> dict[str, str] | None:
        """Map each field that `all` matches to its key. Returns None if they cannot be known."""
        entry, fields = self._entry, self._fields
        if isinstance(fields.rest, Failure):
            message = f"{fields.origin} {fields.rest.message}"
            self._report.error(entry.uri_at, message, fields.rest.hint)
        elif fields.rest is not UNKNOWN:
            unnamed = [name for name in _offered(fields) if name not in entry.items]
            with self._report.collecting():
                taken = (n for n in unnamed if not selection.match or matches(selection.match, n))
                return {name: _renamed(selection, name) for name in taken}
        return None

    def _take_all(self, selection: "AllFields") -> None:
        entry, fields, data = self._entry, self._fields, self._data
        if (keys := self._select(selection)) is None:
            data.complete = False
            return
        takes_any = any(
            name in fields.values or not mapping.optional for name, mapping in entry.items.items()
        )
        sources: dict[str, str] = {mapping.map_to: name for name, mapping in entry.items.items()}
        named_keys = set(sources)
        if entry.whole:
            sources[entry.whole.map_to] = "whole"
        for name, key in keys.items():
            field = _offered(fields)[name]
            if isinstance(field, NullField) or not field:
                field, data.empty[key] = Value(b""), fields.origin
                if not selection.keep_empty:
                    continue
            takes_any = True
            # A key that items maps onto this name is the user's own choice, and wins.
            if key == name and key in named_keys:
                continue
            if key in sources:
                both = f"{quote(sources[key])} and {quote(name)}"
                message = f"{both} both become {quote(key)} ({fields.origin})"
                self._report.error(selection.at, message, 'change "rename" or "match"')
            sources[key] = name
            located = Text.of(name, entry.at)
            value = self._value(located, field, decode=selection.decode)
            report_doubts = partial(self._report_doubts, located, value, selection.verbatim)
            data.slots[key] = Slot(
                value,
                entry.at,
                emit=selection.emit and key not in selection.hide,
                verbatim=selection.verbatim,
                origin=fields.origin,
                taken=None if selection.decode else (entry, name),
                # An empty field is here only because "keepEmpty" asks for it.
                report_doubts=report_doubts if field else None,
            )
        if not takes_any:
            matching = " that matches" if selection.match else ""
            nothing = Caution(f"finds no field with a value{matching} in {fields.origin}")
            report_caution(nothing, '"all"', entry.at, selection.verbatim, self._report)

    def _value(self, name: Text, field: Field, *, decode: str) -> Value | Unknown:
        if decode and isinstance(field, Value):
            try:
                field = Value(base64.b64decode(b"".join(field.reveal().split()), validate=True))
            except ValueError:
                hint = 'store standard base64 with its padding, or remove "decode"'
                field = Failure(Cause.UNREADABLE, "is not valid base64", hint)
        return _value_or_report(name, field, self._fields.origin, self._report)

    def _report_doubts(self, name: Text, field: Field | None, verbatim: bool) -> None:
        """Report the provider's doubts about a field, or else ours."""
        cautions = self._fields.warnings.get(name, ())
        for caution in cautions:
            report_caution(caution, quote(name), name.at, verbatim, self._report)
        if all(caution.advisory for caution in cautions):
            self._report_own_doubt(name, field, verbatim)

    def _report_own_doubt(self, name: Text, field: Field | None, verbatim: bool) -> bool:
        """Report a sign that the value is an accident. Returns whether there is one."""
        provider = self._entry.provider
        exempt = verbatim or (provider and provider.type == _NEVER_IN_DOUBT)
        if exempt or not isinstance(field, Value) or not (doubt := doubt_about(field.reveal())):
            return False
        subject = f"{quote(name)} in {self._fields.origin}"
        report_caution(doubt, subject, name.at, verbatim, self._report)
        return True


def _value_or_report(key: Text, field: Field, origin: str, report: Report) -> Value | Unknown:
    if not isinstance(field, Failure):
        return field
    if field.at == NOWHERE:
        report.error(key.at, f"{quote(key)} in {origin} {field.message}", field.hint)
    else:
        report.error(field.at, f"the value of {quote(key)} {field.message}", field.hint)
    return UNKNOWN


def _offered(fields: Fields) -> Mapping[str, Field]:
    """Return the fields that make up the item, without other names for them."""
    if fields.rest is None:
        return fields.values
    return fields.rest if isinstance(fields.rest, Mapping) else {}


def provider_label(entry: Entry) -> str:
    return f"provider {unquoted(entry.provider.name if entry.provider else '')}"


def _renamed(selection: "AllFields", name: str) -> str:
    for rule in selection.rename:
        if len(name) > _MAX_NAME:
            raise error(rule.to.at, f"a name to rename has over {_MAX_NAME} characters")
        name = replace_all(rule.from_, rule.to, name)
    return sanitized(name) if selection.sanitize else name
