"""Builds the data of a definition's Secrets from its providers' answers."""

import base64
from collections.abc import Iterator, Mapping
from functools import partial
from typing import NamedTuple

from ..contract import Cause, Caution, Failure, Field, Fields, Later, text_value
from ..contract._answers import request_of
from ..contract.json_values import NullField
from ..core.plan import Definition, Entry, FieldMapping, Selection
from ..core.problems import NOWHERE, Location, ProblemError, Report, error, quote, unquoted
from ..core.tree import Text
from ..core.values import UNKNOWN, Unknown, Value
from ..gocompat.patterns import SIMPLIFY, replace_all, sanitized, search
from ..providers.guard import report_failure
from .data import ManifestData, Slot, check_data
from .derived_keys import OutputLimit, add_derived_keys
from .doubts import doubt_about, report_caution
from .fetch import Answers
from .resolved import Resolved

# Its values are random and already stored, so one that looks odd is no accident.
_NEVER_IN_DOUBT = "generated"
_MAX_NAME = 4096


class _SelectedField(NamedTuple):
    name: str
    key: str
    field: Field


class Assembler:
    """Serves a whole run, so that a failure of many entries, such as a login, is reported once."""

    def __init__(self, report: Report) -> None:
        self._report = report
        self._reported_failures: set[tuple[str, str]] = set()
        self._reported_errors: set[ProblemError] = set()
        self._limit = OutputLimit()

    def assemble(self, definition: Definition, answers: Answers) -> tuple[Resolved, ManifestData]:
        """Gather and check the keys of `definition`. A request without an answer is unknown."""
        data = ManifestData(complete=definition.complete)
        read = {}
        for entry in definition.entries:
            fields = self._fields(entry, answers)
            if fields.uid:
                read[fields.uid] = entry.uri_at
            for caution in fields.item_warnings:
                self._report_caution(caution, fields.origin, entry.uri_at, entry.verbatim)
            self._take_named(entry, fields, data)
            if entry.whole:
                self._take_whole(entry, entry.whole, fields, data)
            if entry.all:
                self._take_all(entry, entry.all, fields, data)
        for key, text in definition.static.items():
            value = (
                UNKNOWN
                if text.at.unread
                else self._value_or_report(key, text_value(text), "static")
            )
            data.slots[key] = Slot(value, key.at)
        self._check_hidden(definition, data)
        fetched = dict(data.slots)
        others = self._derive(definition, data)
        for name, slot in fetched.items():
            if slot.report_doubts and (slot.emit or name in data.read):
                slot.report_doubts()
        check_data(data, definition.targets, self._report, verbatim=definition.verbatim)
        unnamed = frozenset(key for key, slot in data.slots.items() if slot.origin)
        resolved = Resolved(
            definition, _values(data), data.complete, others=others, read=read, unnamed=unnamed
        )
        return resolved, data

    def _check_hidden(self, definition: Definition, data: ManifestData) -> None:
        """Report a misspelt name under `all.hide`, which would let its value into the Secret."""
        if not data.complete:
            return
        for entry in definition.entries:
            for name in entry.all.hidden if entry.all else ():
                if name in data.slots or name in data.empty or name in definition.templates:
                    continue
                message = f'"hide" names {quote(name)}, which is not a key after any renames'
                self._report.error(name.at, message, self._report.suggest(name, data.slots))

    def _derive(
        self, definition: Definition, data: ManifestData
    ) -> dict[str, dict[str, Value | Unknown]]:
        """Add the derived keys. Returns the values of each Secret that differs from `data`."""
        if not (definition.templates or definition.docker_login):
            return {}
        first, *rest = sorted(t.id for t in definition.targets) or [definition.name.reveal()]
        fetched, others = data.copy(), {}
        if add_derived_keys(definition, first, data, self._limit, self._report):
            for secret in rest:
                add_derived_keys(
                    definition, secret, own := fetched.copy(), self._limit, self._report
                )
                others[secret] = _values(own)
        return others

    def _fields(self, entry: Entry, answers: Answers) -> Fields:
        request, name = request_of(entry), _provider_name(entry)
        answer = answers.get((name, request))
        if isinstance(answer, Fields):
            return answer
        if isinstance(answer, Later):
            return answer.meanwhile
        if isinstance(answer, ProblemError):
            # One without a place would otherwise stand at each entry.
            if answer not in self._reported_errors:
                self._reported_errors.add(answer)
                report_failure(answer, entry.uri_at, self._report)
        elif answer and (name, answer.message) not in self._reported_failures:
            self._reported_failures.add((name, answer.message))
            at = entry.uri_at if answer.at == NOWHERE else answer.at
            self._report.error(at, f"{answer.message} ({_provider_label(entry)})", answer.hint)
        return Fields.unknown(request)

    def _take_named(self, entry: Entry, fields: Fields, data: ManifestData) -> None:
        for name, mapping in entry.items.items():
            field = fields.values.get(name)
            if field is None and mapping.optional:
                self._report_doubts(entry, name, None, fields, mapping.verbatim)
                data.absent.add(mapping.key)
                continue
            if field is None:
                message = f"{quote(name)} is not in {fields.origin} ({_provider_label(entry)})"
                hint = fields.hints.get(name) or self._report.suggest(name, fields.values)
                self._report.error(name.at, message, hint)
                field = UNKNOWN
            value = self._decoded(name, field, fields.origin, decode=mapping.decode)
            self._report_doubts(entry, name, value, fields, mapping.verbatim)
            taken = None if mapping.decode else (entry, name)
            data.slots[mapping.key] = Slot(
                value, mapping.key.at, mapping.emit, taken=taken, verbatim=mapping.verbatim
            )

    def _take_whole(
        self, entry: Entry, mapping: FieldMapping, fields: Fields, data: ManifestData
    ) -> None:
        whole, key, verbatim = fields.whole, mapping.key, mapping.verbatim
        if whole is None:
            whole = Failure(Cause.UNREADABLE, "cannot be taken whole", 'name its keys in "items"')
        name = Text.of("whole", key.at)
        value = self._decoded(name, whole, fields.origin, decode=mapping.decode)
        # What a provider doubts about single keys is no part of the stored text.
        bare = Fields(fields.origin, {})
        if not self._report_doubts(entry, name, value, bare, verbatim) and not mapping.decode:
            for member, field in _offered(fields).items():
                self._report_doubts(entry, Text.of(member, key.at), field, bare, verbatim)
        data.slots[key] = Slot(value, key.at, mapping.emit, verbatim=verbatim)

    def _decoded(self, name: Text, field: Field, origin: str, *, decode: bool) -> Value | Unknown:
        value = self._value_or_report(name, field, origin)
        if decode and isinstance(value, Value):
            return self._value_or_report(name, _from_base64(value), origin)
        return value

    def _select(
        self, entry: Entry, selection: Selection, fields: Fields
    ) -> list[_SelectedField] | None:
        """List the fields that `all` matches. Returns None if they cannot be known."""
        if isinstance(fields.rest, Failure):
            message = f"{fields.origin} {fields.rest.message}"
            self._report.error(entry.uri_at, message, fields.rest.hint)
        elif fields.rest is not UNKNOWN:
            offered = _offered(fields)
            unnamed = {name: field for name, field in offered.items() if name not in entry.items}
            with self._report.collecting():
                return list(_matching_fields(selection, unnamed))
        return None

    def _take_all(
        self, entry: Entry, selection: Selection, fields: Fields, data: ManifestData
    ) -> None:
        origin, verbatim = fields.origin, selection.verbatim
        selected = self._select(entry, selection, fields)
        if selected is None:
            data.complete = False
            return
        kept = [each for each in selected if each.field or selection.keep_empty]
        data.empty |= {each.key: origin for each in selected if not each.field}
        takes_named = any(
            name in fields.values or not mapping.optional for name, mapping in entry.items.items()
        )
        if not kept and not takes_named:
            matching = " that matches" if selection.match else ""
            nothing = Caution(f"finds no field with a value{matching} in {origin}")
            self._report_caution(nothing, '"all"', entry.at, verbatim)
        sources: dict[str, str] = {mapping.key: name for name, mapping in entry.items.items()}
        named_keys = set(sources)
        if entry.whole:
            sources[entry.whole.key] = "whole"
        for name, key, field in kept:
            # A key that items maps onto this name is the user's own choice, and wins.
            if key == name and key in named_keys:
                continue
            if key in sources:
                both = f"{quote(sources[key])} and {quote(name)}"
                message = f"{both} both become {quote(key)} ({origin})"
                self._report.error(selection.at, message, 'change "rename" or "match"')
            sources[key] = name
            located = Text.of(name, entry.at)
            value = self._decoded(located, field, origin, decode=selection.decode)
            report_doubts = partial(self._report_doubts, entry, located, value, fields, verbatim)
            data.slots[key] = Slot(
                value,
                entry.at,
                emit=selection.emit and key not in selection.hidden,
                origin=origin,
                taken=None if selection.decode else (entry, name),
                verbatim=verbatim,
                # An empty field is here only because "keepEmpty" asks for it.
                report_doubts=report_doubts if field else None,
            )

    def _report_doubts(
        self, entry: Entry, key: Text, field: Field | None, fields: Fields, verbatim: bool
    ) -> bool:
        """Report the provider's doubts about a key, or else ours. Returns whether there are any."""
        cautions = fields.warnings.get(key, ())
        for caution in cautions:
            self._report_caution(caution, quote(key), key.at, verbatim)
        if any(not caution.advisory for caution in cautions):
            return True
        exempt = verbatim or (entry.provider and entry.provider.type == _NEVER_IN_DOUBT)
        if exempt or not isinstance(field, Value) or not (doubt := doubt_about(field.reveal())):
            return False
        self._report_caution(doubt, f"{quote(key)} in {fields.origin}", key.at, verbatim)
        return True

    def _report_caution(self, caution: Caution, subject: str, at: Location, verbatim: bool) -> None:
        report_caution(caution, subject, at, self._report, verbatim=verbatim)

    def _value_or_report(self, key: Text, field: Field, origin: str) -> Value | Unknown:
        if not isinstance(field, Failure):
            return field
        if field.at == NOWHERE:
            self._report.error(key.at, f"{quote(key)} in {origin} {field.message}", field.hint)
        else:
            self._report.error(field.at, f"the value of {quote(key)} {field.message}", field.hint)
        return UNKNOWN


def _offered(fields: Fields) -> Mapping[str, Field]:
    """Return the fields that make up the item, without other names for them."""
    if fields.rest is None:
        return fields.values
    return fields.rest if isinstance(fields.rest, Mapping) else {}


def _provider_name(entry: Entry) -> str:
    return entry.provider.name if entry.provider else ""


def _provider_label(entry: Entry) -> str:
    return f"provider {unquoted(_provider_name(entry))}"


def _values(data: ManifestData) -> dict[str, Value | Unknown]:
    return {str(key): slot.value for key, slot in sorted(data.emitted().items())}


def _from_base64(value: Value) -> Value | Failure:
    try:
        return Value(base64.b64decode(b"".join(value.reveal().split()), validate=True))
    except ValueError:
        hint = 'store standard base64 with its padding, or remove "decode"'
        return Failure(Cause.UNREADABLE, "is not valid base64", hint)


def _matching_fields(selection: Selection, fields: Mapping[str, Field]) -> Iterator[_SelectedField]:
    """Yield the fields that `all` matches, with their keys. Raises ProblemError."""
    for name, field in fields.items():
        field = Value(b"") if isinstance(field, NullField) else field
        try:
            if selection.match is None or search(selection.match, name):
                yield _SelectedField(name, _renamed(selection, name), field)
        except TimeoutError:
            message = 'a regular expression of "all" takes too long'
            raise error(selection.at, message, SIMPLIFY) from None


def _renamed(selection: Selection, name: str) -> str:
    for pattern, replacement, _ in selection.renames:
        if len(name) > _MAX_NAME:
            raise error(replacement.at, f"a name to rename has over {_MAX_NAME} characters")
        name = replace_all(pattern, replacement, name)
    return sanitized(name) if selection.sanitize else name
