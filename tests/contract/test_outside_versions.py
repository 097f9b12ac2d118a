"""What an outside provider says about versions and expiry is checked before anything uses it."""

from datetime import UTC, datetime, timedelta, timezone

import pytest

from tazuna_pulumi.contract import Failure, Fields, Request, Version
from tazuna_pulumi.resolve.vetting import vetted, vetted_history, vetted_names
from tests.support import CANARY

REQUEST = Request("mine://app", ())
NOON = datetime(2026, 3, 1, 12, 0, 0, 123456, UTC)
NAIVE = NOON.replace(tzinfo=None)


def answer(**parts):
    return vetted({REQUEST: Fields("it", {}, **parts)}, [REQUEST])[REQUEST]


def breach(call):
    with pytest.raises(Failure, match="the provider breaks the contract") as raised:
        call()
    assert CANARY not in str(raised.value)
    return raised.value.message


def test_versions_and_expiries_are_carried_as_plain_times():
    class Finer(datetime):
        """Stands for an SDK's time with nanoseconds, which equals none that the lock can hold."""

        __eq__ = object.__eq__
        __hash__ = object.__hash__

    tokyo = Finer(2026, 3, 1, 21, 0, 0, 123456, timezone(timedelta(hours=9)))
    found = answer(versions={"mine://app": Version("3", tokyo)}, expiries={"it": tokyo})
    assert (found.versions, found.expiries) == ({"mine://app": Version("3", NOON)}, {"it": NOON})
    assert type(found.expiries["it"]) is datetime


@pytest.mark.parametrize(
    ("version", "words"),
    [
        (CANARY, "a version is of type str, not a Version"),
        (Version(3, NOON), "a version's id is of type int, not text"),
        (Version("", NOON), "a version's id is empty"),
        (Version("\ud800", NOON), "is not valid Unicode text"),
        (Version("3", CANARY), "a version's date is of type str, not a datetime"),
        (Version("3", NAIVE), "a version's date has no time zone"),
    ],
)
def test_a_version_that_the_lock_cannot_hold_is_refused(version, words):
    assert words in breach(lambda: answer(versions={"mine://app": version}))
    assert words in breach(lambda: list(vetted_history([version])))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: answer(versions=[CANARY]), "the versions of an answer are of type list"),
        (lambda: answer(versions={"": Version("3", NOON)}), "a name among the versions is empty"),
        (lambda: answer(expiries={1: NOON}), "a name among the expiries is of type int"),
        (lambda: answer(expiries={"it": NAIVE}), "an expiry has no time zone"),
        (lambda: vetted_names(CANARY), "what item_names gave is of type str"),
        (lambda: vetted_names(None), "what item_names gave is of type NoneType"),
        (lambda: vetted_names([b"app"]), "the name of an item is of type bytes"),
        (lambda: list(vetted_history(None)), "what history gave is of type NoneType"),
        (lambda: list(vetted_history(Version("3", NOON))), "what history gave is of type Version"),
    ],
)
def test_other_breaches_are_refused(call, words):
    assert words in breach(call)


def test_names_are_copied_and_a_history_is_read_only_as_far_as_needed():
    assert vetted_names(name for name in ("a", "b/")) == ["a", "b/"]
    remaining = iter([Version("2", NOON), Version("1", NOON)])
    assert next(vetted_history(remaining)) == Version("2", NOON)
    assert list(remaining) == [Version("1", NOON)]
