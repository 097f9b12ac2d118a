"""Holds the providers' answers against the lock."""

from collections.abc import Mapping

from ..contract import Answer, Cause, Failure, Fields, VersionGone
from ..core.problems import quote, unquoted
from ..core.versions import Locked

_WAYS_ON = (
    "`tazuna-pulumi lock` lists the newest version, and `tazuna-pulumi rollback` an older one"
)


def as_locked(answer: Answer, locked: Mapping[str, Locked]) -> Answer:
    """Refuse an answer that is not from the versions that the lock lists for its provider."""
    if isinstance(answer, VersionGone) and answer.item in locked:
        return Failure(answer.cause, answer.message, _WAYS_ON, locked[answer.item].at)
    for item, served in answer.versions.items() if isinstance(answer, Fields) else ():
        if (listed := locked.get(item)) is None or listed.version == served:
            continue
        if listed.version.id == served.id:
            message = (
                f"{quote(item)} is not the secret that was locked: its version "
                f"{unquoted(served.id)} has another date, so it was made anew"
            )
        else:
            message = (
                f"{quote(item)} has moved on to version {served}, and its source cannot serve "
                f"version {unquoted(listed.version.id)}"
            )
        hint = "if its present value is right, run `tazuna-pulumi lock`"
        return Failure(Cause.UNREADABLE, message, hint, listed.at)
    return answer
