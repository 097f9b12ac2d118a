"""Checks the answers of an outside provider against the contract, before anything uses them."""

from collections.abc import Mapping, Sequence

from ..contract import Answer, Cause, Caution, Failure, Field, Fields, Later, Request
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
    )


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
