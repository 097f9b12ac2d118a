"""What the sources with versions share: following the lock, and reporting what was served."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from types import MappingProxyType
from typing import Any, NamedTuple

from ..contract import Cause, Caution, Failure, Fields, Version, VersionGone, quote

COUNTED = "[1-9][0-9]{0,17}"
"""The form of an id in a source that counts its versions."""
MAX_PAGES = 1000

_NOTHING: Mapping[str, Any] = MappingProxyType({})


class Locking(NamedTuple):
    """What a run asks of one provider's versions. The item "" is one that cannot be locked."""

    locked: Mapping[str, Version]
    wants_versions: bool

    def needs_version(self, item: str) -> bool:
        return bool(item) and (self.wants_versions or item in self.locked)

    def locked_id(self, item: str, form: str) -> str:
        """Return the id to ask for, or "" for the newest. Raises VersionGone for a foreign one."""
        if item not in self.locked:
            return ""
        # The id comes from a file, and goes into a request.
        if not re.fullmatch(form, self.locked[item].id):
            raise self.gone(item)
        return self.locked[item].id

    def gone(self, item: str) -> VersionGone:
        return VersionGone(item, self.locked[item])

    def reported(self, item: str, served: Version | None) -> dict[str, Version]:
        """Return the item's part of `Fields.versions`. Raises Failure if it is needed in vain."""
        return {item: required(served, item)} if self.needs_version(item) else {}


class Metadata(NamedTuple):
    """What a source has said about the items of one answer, beside their values."""

    versions: Mapping[str, Version] = _NOTHING
    expiries: Mapping[str, datetime | None] = _NOTHING
    warnings: Sequence[Caution] = ()

    def added_to(self, fields: Fields) -> Fields:
        return fields._replace(
            versions=self.versions,
            expiries=self.expiries,
            item_warnings=[*self.warnings, *fields.item_warnings],
        )


def parse_time(stated: object) -> datetime | None:
    """Read a time with a zone, its RFC 3339 text, or seconds since 1970. Anything else is None."""
    with suppress(ValueError, OverflowError, OSError):
        if isinstance(stated, int | float):
            return datetime.fromtimestamp(stated, UTC)
        time = datetime.fromisoformat(stated) if isinstance(stated, str) else stated
        if isinstance(time, datetime) and time.tzinfo:
            # A local time in the hour that autumn repeats equals no time of another zone.
            return time.astimezone(UTC)
    return None


def parse_version(name: object, created: object) -> Version | None:
    """Make a version of two parts of a reply, if it has both."""
    time = parse_time(created)
    return Version(str(name), time) if time and name and isinstance(name, str | int) else None


def required(version: Version | None, item: str) -> Version:
    if version:
        return version
    message = f"the source does not say which version of {quote(item)} it serves, and of what date"
    hint = "the lock needs both: check any proxy or emulator on the way"
    raise Failure(Cause.UNREADABLE, message, hint)


def too_many_versions(item: str) -> Failure:
    message = f"{quote(item)} has more than the limit of {MAX_PAGES:,} pages of versions"
    return Failure(Cause.UNREADABLE, message, "name the version in the uri")


def expiry_not_examined(reason: str, hint: str = "") -> Caution:
    return Caution(f"was not examined for an expiry date: {reason}", hint, advisory=True)
