"""From a definition and its providers' answers to the data of its Secrets."""

import base64
import re

from ..contract import Cause, Caution, Failure, Field, Fields, Later, text_value
from ..contract._answers import request_of
from ..model import Definition, Entry, Item, Selection
from ..problems import NOWHERE, ProblemError, Report, quote, unquoted
from ..providers.guard import report_failure
from ..text.tree import Text
from ..values import UNKNOWN, Unknown, Value
from .data import Data, Slot, check_data
from .fetch import Answers
from .resolved import Resolved
from .selection import select
from .shapes import add_shapes

_PEM_ON_ONE_LINE = re.compile(rb"-----BEGIN [A-Z0-9 ]{1,60}----- +[\w+/=:,-]{8}")
_LOST_BREAKS = Caution(
    "holds a PEM block that has spaces in place of its line breaks",
    "a one-line field does that; store it again in a field of several lines, or as a file",
)


class Assembler:
    """Reports a failure that strikes many entries, such as being signed out, only once."""

    def __init__(self, report: Report) -> None:
        self._report = report
        self._reported: set[tuple[str, str]] = set()
        self._placed: set[ProblemError] = set()

    def assemble(self, definition: Definition, answers: Answers) -> tuple[Resolved, Data]:
        """A request without an answer counts as unknown."""
        data = Data(complete=definition.complete)
        read = {}
        for entry in definition.entries:
            fields = self._fields(entry, answers)
            if fields.uid:
                read[fields.uid] = entry.uri_at
            for message, hint in fields.item_warnings:
                self._report.warning(entry.uri_at, f"{fields.origin} {message}", hint)
            self._take_named(entry, fields, data)
            if entry.whole:
                self._take_whole(entry.whole, fields, data)
            if entry.all:
                self._take_rest(entry, entry.all, fields, data)
        for key, text in definition.static.items():
            value = UNKNOWN if text.at.unread else self._usable(key, text_value(text), "static")
            data.slots[key] = Slot(value, key.at)
        others = self._shape(definition, data)
        check_data(data, definition.targets, self._report)
        return Resolved(definition, _values(data), data.complete, None, others, read), data

    def _shape(self, definition: Definition, data: Data) -> dict[str, dict[str, Value | Unknown]]:
        """Adds the derived keys. Gives the values of each Secret that differs from `data`."""
        if not (definition.templates or definition.docker_login):
            return {}
        first, *rest = sorted(t.id for t in definition.targets) or [definition.name.reveal()]
        fetched, others = data.copy(), {}
        if add_shapes(definition, first, data, self._report):
            for secret in rest:
                add_shapes(definition, secret, own := fetched.copy(), self._report)
                others[secret] = _values(own)
        return others

    def _fields(self, entry: Entry, answers: Answers) -> Fields:
        request, name = request_of(entry), _provider(entry)
        answer = answers.get((name, request))
        if isinstance(answer, Fields):
            return answer
        if isinstance(answer, Later):
            return answer.meanwhile
        if isinstance(answer, ProblemError):
            # One without a place would otherwise stand at each entry.
            if answer not in self._placed:
                self._placed.add(answer)
                report_failure(answer, entry.uri_at, self._report)
        elif answer and (name, answer.message) not in self._reported:
            self._reported.add((name, answer.message))
            at = entry.uri_at if answer.at == NOWHERE else answer.at
            self._report.error(at, f"{answer.message} ({_by(entry)})", answer.hint)
        return Fields.unknown(request)

    def _take_named(self, entry: Entry, fields: Fields, data: Data) -> None:
        report = self._report
        for key, item in entry.items.items():
            field = fields.values.get(key)
            self._warn(key, field, fields)
            if field is None and item.optional:
                data.absent.add(item.key)
                continue
            if field is None:
                hint = fields.hints.get(key) or report.suggest(key, fields.values)
                report.error(key.at, f"{quote(key)} is not in {fields.origin} ({_by(entry)})", hint)
            found = UNKNOWN if field is None else field
            value = self._value(key, found, fields.origin, decode=item.decode)
            taken = None if item.decode else (entry, key)
            data.slots[item.key] = Slot(value, item.key.at, item.emit, "", taken)

    def _take_whole(self, item: Item, fields: Fields, data: Data) -> None:
        whole = fields.whole
        if whole is None:
            whole = Failure(Cause.UNREADABLE, "cannot be taken whole", 'name its keys in "items"')
        value = self._value(Text.of("whole", item.key.at), whole, fields.origin, decode=item.decode)
        data.slots[item.key] = Slot(value, item.key.at, item.emit)

    def _value(self, name: Text, field: Field, origin: str, *, decode: bool) -> Value | Unknown:
        value = self._usable(name, field, origin)
        if decode and isinstance(value, Value):
            return self._usable(name, _from_base64(value), origin)
        return value

    def _take_rest(self, entry: Entry, selection: Selection, fields: Fields, data: Data) -> None:
        report, origin = self._report, fields.origin
        rest = None
        if fields.rest is not UNKNOWN:
            offered = fields.values if fields.rest is None else fields.rest
            with report.collecting():
                unnamed = {name: f for name, f in offered.items() if name not in entry.items}
                rest = list(select(selection, unnamed))
        if rest is None:
            data.complete = False
            return
        if not rest and all(i.optional and k not in fields.values for k, i in entry.items.items()):
            matching = " that matches" if selection.match else ""
            report.doubt(entry.at, f'"all" finds no field with a value{matching} in {origin}')
        named = {item.key for item in entry.items.values()}
        sources: dict[str, str] = {item.key: name for name, item in entry.items.items()}
        if entry.whole:
            sources[entry.whole.key] = "whole"
        for name, key, field in rest:
            written = Text.of(name, entry.at)
            self._warn(written, field, fields)
            # A key that items maps onto this name is the user's own choice, and wins.
            if key == name and key in named:
                continue
            if key in sources:
                message = f"{quote(sources[key])} and {quote(name)} both become {quote(key)}"
                report.error(selection.at, f"{message} ({origin})", 'change "rename" or "match"')
            sources[key] = name
            value = self._value(written, field, origin, decode=selection.decode)
            emit = selection.emit and key not in selection.hidden
            taken = None if selection.decode else (entry, name)
            data.slots[key] = Slot(value, entry.at, emit, origin, taken)

    def _warn(self, key: Text, field: Field | None, fields: Fields) -> None:
        cautions = list(fields.warnings.get(key, ()))
        if isinstance(field, Value) and _PEM_ON_ONE_LINE.search(field.reveal()):
            cautions.append(_LOST_BREAKS)
        for message, hint in cautions:
            self._report.warning(key.at, f"{quote(key)} {message}", hint)

    def _usable(self, key: Text, field: Field, origin: str) -> Value | Unknown:
        if not isinstance(field, Failure):
            return field
        if field.at == NOWHERE:
            self._report.error(key.at, f"{quote(key)} in {origin} {field.message}", field.hint)
        else:
            self._report.error(field.at, f"the value of {quote(key)} {field.message}", field.hint)
        return UNKNOWN


def _provider(entry: Entry) -> str:
    return entry.provider.name if entry.provider else ""


def _by(entry: Entry) -> str:
    return f"provider {unquoted(_provider(entry))}"


def _values(data: Data) -> dict[str, Value | Unknown]:
    return {str(key): slot.value for key, slot in sorted(data.emitted().items())}


def _from_base64(value: Value) -> Value | Failure:
    try:
        return Value(base64.b64decode(b"".join(value.reveal().split()), validate=True))
    except ValueError:
        hint = 'store standard base64 with its padding, or remove "decode"'
        return Failure(Cause.UNREADABLE, "is not valid base64", hint)
