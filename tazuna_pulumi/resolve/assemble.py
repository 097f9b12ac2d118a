"""From a definition and its providers' answers to the data of its Secrets."""

import base64
from collections.abc import Mapping
from functools import partial

from ..contract import Cause, Caution, Failure, Field, Fields, Later, text_value
from ..contract._answers import request_of
from ..core.plan import Definition, Entry, FieldMapping, Selection
from ..core.problems import NOWHERE, Location, ProblemError, Report, quote, unquoted
from ..core.tree import Text
from ..core.values import UNKNOWN, Unknown, Value
from ..providers.guard import report_failure
from .data import Data, Slot, check_data
from .doubts import doubt_about, report_caution
from .fetch import Answers
from .resolved import Resolved
from .selection import select
from .shapes import Budget, add_shapes

# Its values are random and already stored, so one that looks odd is no accident.
_NEVER_IN_DOUBT = "generated"


class Assembler:
    """Reports a failure that strikes many entries, such as being signed out, only once."""

    def __init__(self, report: Report) -> None:
        self._report = report
        self._reported: set[tuple[str, str]] = set()
        self._placed: set[ProblemError] = set()
        self._budget = Budget()

    def assemble(self, definition: Definition, answers: Answers) -> tuple[Resolved, Data]:
        """A request without an answer counts as unknown."""
        data = Data(complete=definition.complete)
        read = {}
        for entry in definition.entries:
            fields = self._fields(entry, answers)
            if fields.uid:
                read[fields.uid] = entry.uri_at
            for caution in fields.item_warnings:
                self._caution(caution, fields.origin, entry.uri_at, entry.verbatim)
            self._take_named(entry, fields, data)
            if entry.whole:
                self._take_whole(entry, entry.whole, fields, data)
            if entry.all:
                self._take_rest(entry, entry.all, fields, data)
        for key, text in definition.static.items():
            value = UNKNOWN if text.at.unread else self._usable(key, text_value(text), "static")
            data.slots[key] = Slot(value, key.at)
        self._check_hidden(definition, data)
        fetched = dict(data.slots)
        others = self._shape(definition, data)
        for name, slot in fetched.items():
            if slot.examine and (slot.emit or name in data.read):
                slot.examine()
        check_data(data, definition.targets, self._report, verbatim=definition.verbatim)
        unnamed = frozenset(key for key, slot in data.slots.items() if slot.origin)
        return Resolved(definition, _values(data), data.complete, None, others, read, unnamed), data

    def _check_hidden(self, definition: Definition, data: Data) -> None:
        """Report a misspelt name under `all.hide`, which would let its value into the Secret."""
        for entry in definition.entries if data.complete else ():
            for name in entry.all.hidden if entry.all else ():
                if not any(
                    name in known for known in (data.slots, data.empty, definition.templates)
                ):
                    message = f'"hide" names {quote(name)}, which is not a key after any renames'
                    self._report.error(name.at, message, self._report.suggest(name, data.slots))

    def _shape(self, definition: Definition, data: Data) -> dict[str, dict[str, Value | Unknown]]:
        """Adds the derived keys. Gives the values of each Secret that differs from `data`."""
        if not (definition.templates or definition.docker_login):
            return {}
        first, *rest = sorted(t.id for t in definition.targets) or [definition.name.reveal()]
        fetched, others = data.copy(), {}
        if add_shapes(definition, first, data, self._budget, self._report):
            for secret in rest:
                add_shapes(definition, secret, own := fetched.copy(), self._budget, self._report)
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
            if field is None and item.optional:
                self._examine(entry, key, None, fields, item.verbatim)
                data.absent.add(item.key)
                continue
            if field is None:
                hint = fields.hints.get(key) or report.suggest(key, fields.values)
                report.error(key.at, f"{quote(key)} is not in {fields.origin} ({_by(entry)})", hint)
            found = UNKNOWN if field is None else field
            value = self._value(key, found, fields.origin, decode=item.decode)
            self._examine(entry, key, value, fields, item.verbatim)
            taken = None if item.decode else (entry, key)
            data.slots[item.key] = Slot(value, item.key.at, item.emit, "", taken, item.verbatim)

    def _take_whole(self, entry: Entry, item: FieldMapping, fields: Fields, data: Data) -> None:
        whole = fields.whole
        if whole is None:
            whole = Failure(Cause.UNREADABLE, "cannot be taken whole", 'name its keys in "items"')
        name = Text.of("whole", item.key.at)
        value = self._value(name, whole, fields.origin, decode=item.decode)
        # What a provider doubts about single keys is no part of the stored text.
        bare = Fields(fields.origin, {})
        if not self._examine(entry, name, value, bare, item.verbatim) and not item.decode:
            for member, field in _offered(fields).items():
                self._examine(entry, Text.of(member, name.at), field, bare, item.verbatim)
        data.slots[item.key] = Slot(value, item.key.at, item.emit, verbatim=item.verbatim)

    def _value(self, name: Text, field: Field, origin: str, *, decode: bool) -> Value | Unknown:
        value = self._usable(name, field, origin)
        if decode and isinstance(value, Value):
            return self._usable(name, _from_base64(value), origin)
        return value

    def _take_rest(self, entry: Entry, selection: Selection, fields: Fields, data: Data) -> None:
        report, origin = self._report, fields.origin
        selected = None
        if isinstance(fields.rest, Failure):
            report.error(entry.uri_at, f"{origin} {fields.rest.message}", fields.rest.hint)
        elif fields.rest is not UNKNOWN:
            with report.collecting():
                unnamed = {n: f for n, f in _offered(fields).items() if n not in entry.items}
                selected = list(select(selection, unnamed))
        if selected is None:
            data.complete = False
            return
        rest = [each for each in selected if each[2] or selection.keep_empty]
        data.empty |= {key: origin for _, key, field in selected if not field}
        if not rest and all(i.optional and k not in fields.values for k, i in entry.items.items()):
            matching = " that matches" if selection.match else ""
            nothing = Caution(f"finds no field with a value{matching} in {origin}")
            self._caution(nothing, '"all"', entry.at, selection.verbatim)
        named = {item.key for item in entry.items.values()}
        sources: dict[str, str] = {item.key: name for name, item in entry.items.items()}
        if entry.whole:
            sources[entry.whole.key] = "whole"
        for name, key, field in rest:
            written = Text.of(name, entry.at)
            # A key that items maps onto this name is the user's own choice, and wins.
            if key == name and key in named:
                continue
            if key in sources:
                message = f"{quote(sources[key])} and {quote(name)} both become {quote(key)}"
                report.error(selection.at, f"{message} ({origin})", 'change "rename" or "match"')
            sources[key] = name
            value = self._value(written, field, origin, decode=selection.decode)
            # An empty field is here only because "keepEmpty" asks for it.
            verbatim = selection.verbatim
            examine = (
                partial(self._examine, entry, written, value, fields, verbatim) if field else None
            )
            emit = selection.emit and key not in selection.hidden
            taken = None if selection.decode else (entry, name)
            data.slots[key] = Slot(value, entry.at, emit, origin, taken, verbatim, examine)

    def _examine(
        self, entry: Entry, key: Text, field: Field | None, fields: Fields, verbatim: bool
    ) -> bool:
        """Report the provider's doubts about a key, or else ours. Returns whether there are any."""
        cautions = fields.warnings.get(key, ())
        for caution in cautions:
            self._caution(caution, quote(key), key.at, verbatim)
        if any(not caution.advisory for caution in cautions):
            return True
        exempt = verbatim or (entry.provider and entry.provider.type == _NEVER_IN_DOUBT)
        if exempt or not isinstance(field, Value) or not (doubt := doubt_about(field.reveal())):
            return False
        self._caution(doubt, f"{quote(key)} in {fields.origin}", key.at, verbatim)
        return True

    def _caution(self, caution: Caution, subject: str, at: Location, verbatim: bool) -> None:
        report_caution(caution, subject, at, self._report, verbatim=verbatim)

    def _usable(self, key: Text, field: Field, origin: str) -> Value | Unknown:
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
