"""Checks the answers of an outside provider against the contract, before anything uses them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime

from ..contract import Answer, Cause, Caution, Failure, Field, Fields, Later, Request, Version
from ..core.problems import ProblemError, quote
from ..core.values import UNKNOWN, Value


def vetted(answers: object, requests: Sequence[Request]) -> dict[Request, Answer]:
    """Return plain copies, in which no more of the provider's code runs. Raises Failure."""
    if not isinstance(answers, Mapping):
        raise _breach(f"what fetch gave is {_kind(answers)}, not a mapping from requests")
    if not all(request in answers for request in requests):
        raise _breach("fetch left a request without an answer")
    # One answer often serves thousands of requests.
    given = [answers[request] for request in requests]
    distinct = {id(answer): answer for answer in given}
    copies = {key: _answer(answer) for key, answer in distinct.items()}
    return {request: copies[id(answer)] for request, answer in zip(requests, given, strict=True)}


def vetted_names(names: object) -> list[str]:
    """Return a plain copy of what `item_names` gave. Raises Failure."""
    if isinstance(names, str | bytes) or not isinstance(names, Iterable):
        raise _breach(f"what item_names gave is {_kind(names)}, not a collection of names")
    return [_text(name, "the name of an item") for name in names]


def vetted_history(versions: object) -> Iterator[Version]:
    """Yield a plain copy of each version that `history` gave. Raises Failure.

    The provider's own code may run at each step.
    """
    if isinstance(versions, Version) or not isinstance(versions, Iterable):
        raise _breach(f"what history gave is {_kind(versions)}, not a series of versions")
    yield from map(_version, versions)


def _answer(answer: object) -> Answer:
    if isinstance(answer, ProblemError):
        return answer
    if not isinstance(answer, Later):
        return _fields(answer, may_wait=False)

    def then(arrived: Sequence[object]) -> Fields | ProblemError:
        final = answer.then(arrived)
        waits = any(each is UNKNOWN for each in arrived)
        if isinstance(final, ProblemError):
            return final
        return _fields(final, may_wait=waits)

    return Later(_fields(answer.meanwhile, may_wait=True), list(answer.awaited), then)


def _fields(fields: object, *, may_wait: bool) -> Fields:
    if not isinstance(fields, Fields):
        raise _breach(f"an answer is {_kind(fields)}, not Fields")

    def field(name: str, found: object) -> Field:
        if isinstance(found, Value) and not isinstance(found.reveal(), bytes):
            raise _breach(f"the data of {quote(name)} is {_kind(found.reveal())}, not bytes")
        if isinstance(found, Value | Failure) or (found is UNKNOWN and may_wait):
            return found
        raise _breach(f"{quote(name)} is {_kind(found)}, not a Value")

    def named(found: object) -> dict[str, Field]:
        if not (isinstance(found, Mapping) and all(isinstance(name, str) for name in found)):
            raise _breach("the fields of an answer are no mapping from names")
        return {name: field(name, each) for name, each in found.items()}

    if not isinstance(fields.origin, str):
        raise _breach(f"the origin of an answer is {_kind(fields.origin)}, not text")
    rest, whole = fields.rest, fields.whole
    return Fields(
        fields.origin,
        named(fields.values),
        rest if isinstance(rest, Failure | None) or (rest is UNKNOWN and may_wait) else named(rest),
        dict(fields.hints),
        {name: _cautions(each) for name, each in fields.warnings.items()},
        _cautions(fields.item_warnings),
        None if whole is None else field("whole", whole),
        fields.uid,
        {item: _version(each) for item, each in _by_name(fields.versions, "versions")},
        {
            item: None if each is None else _time(each, "an expiry")
            for item, each in _by_name(fields.expiries, "expiries")
        },
    )


def _by_name(found: object, what: str) -> list[tuple[str, object]]:
    if not isinstance(found, Mapping):
        raise _breach(f"the {what} of an answer are {_kind(found)}, not a mapping from names")
    return [(_text(name, f"a name among the {what}"), each) for name, each in found.items()]


def _version(found: object) -> Version:
    if not isinstance(found, Version):
        raise _breach(f"a version is {_kind(found)}, not a Version")
    return Version(_text(found.id, "a version's id"), _time(found.created, "a version's date"))


def _text(found: object, what: str) -> str:
    """Return text that the lock can hold, and read back."""
    if not isinstance(found, str):
        raise _breach(f"{what} is {_kind(found)}, not text")
    with suppress(UnicodeEncodeError):
        if encoded := str.encode(found):
            return encoded.decode()
    raise _breach(f"{what} is empty, or is not valid Unicode text")


def _time(found: object, what: str) -> datetime:
    if not isinstance(found, datetime):
        raise _breach(f"{what} is {_kind(found)}, not a datetime")
    if found.utcoffset() is None:
        raise _breach(f"{what} has no time zone")
    # A subclass may compare by nanoseconds, which the lock does not keep.
    utc = found.astimezone(UTC)
    return datetime(*utc.timetuple()[:6], utc.microsecond, UTC)


def _cautions(found: Sequence[object]) -> list[Caution]:
    cautions = [each for each in found if isinstance(each, Caution)]
    if len(cautions) != len(found):
        raise _breach("a warning is no Caution")
    return cautions


def _kind(thing: object) -> str:
    return f"of type {type(thing).__name__}"


def _breach(what: str) -> Failure:
    hint = "tell the author of its package"
    return Failure(Cause.UNREADABLE, f"the provider breaks the contract: {what}", hint)
