"""From a definition and its providers' answers to the data of its Secrets."""

import base64
import re
from collections.abc import Iterator, Mapping

from ..contract.answers import Cause, Caution, Failure, Field, Fields, Later, Request, encoded
from ..contract.json_values import NullField
from ..model import Definition, Entry
from ..problems import NOWHERE, ProblemError, Report, quote, unquoted
from ..text.tree import Text
from ..values import UNKNOWN, Unknown, Value
from .data import Data, Slot, check_data
from .fetch import Answers
from .resolved import Resolved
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

    def assemble(self, definition: Definition, answers: Answers) -> Resolved:
        """A request without an answer counts as unknown."""
        data = Data(complete=definition.complete)
        for entry in definition.entries:
            fields = self._fields(entry, answers)
            for message, hint in fields.item_warnings:
                self._report.warning(entry.uri_at, f"{fields.origin} {message}", hint)
            self._take_named(entry, fields, data)
            if entry.all:
                self._take_rest(entry, fields, data)
        for key, text in definition.static.items():
            data.slots[key] = Slot(self._usable(key, encoded(text), "static"), key.at)
        add_shapes(definition, data, self._report)
        check_data(data, definition.targets, self._report)
        values = {str(key): slot.value for key, slot in sorted(data.emitted().items())}
        return Resolved(definition, values, data.complete)

    def _fields(self, entry: Entry, answers: Answers) -> Fields:
        request, name = Request.of(entry), _provider(entry)
        answer = answers.get((name, request))
        if isinstance(answer, Fields):
            return answer
        if isinstance(answer, Later):
            return answer.meanwhile
        if isinstance(answer, ProblemError):
            self._report.add(*answer.problems)
        elif answer and (name, answer.message) not in self._reported:
            self._reported.add((name, answer.message))
            self._report.error(entry.uri_at, f"{answer.message} ({_by(entry)})", answer.hint)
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
            value = self._usable(key, UNKNOWN if field is None else field, fields.origin)
            if item.decode and isinstance(value, Value):
                value = self._usable(key, _from_base64(value), fields.origin)
            data.slots[item.key] = Slot(value, item.key.at, item.emit)

    def _take_rest(self, entry: Entry, fields: Fields, data: Data) -> None:
        if fields.rest is UNKNOWN:
            data.complete = False
            return
        named = {item.key for item in entry.items.values()}
        rest = dict(_non_empty(entry, fields.values if fields.rest is None else fields.rest))
        if not rest and all(i.optional and k not in fields.values for k, i in entry.items.items()):
            self._report.doubt(entry.at, f'"all" finds no field with a value in {fields.origin}')
        for name, field in rest.items():
            key = Text.of(name, entry.at)
            self._warn(key, field, fields)
            # A key that items maps onto this name is the user's own choice, and wins.
            if name not in named:
                value = self._usable(key, field, fields.origin)
                data.slots[name] = Slot(value, entry.at, origin=fields.origin)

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
