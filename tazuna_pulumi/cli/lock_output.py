"""What `lock` has found, as lines for people and as JSON for programs."""

from argparse import Namespace
from collections import Counter
from collections.abc import Iterator, Sequence

from ..contract import Version
from ..core.problems import count, listing, quote, readable_json, shortened, unquoted
from ..files.tazuna.lock_file import timestamp
from ..locking.comparison import ItemStatus, LockStatus, Unversioned
from ..resolve.locking import flags_for
from .terminal import item_heading


def as_text(status: LockStatus, file_name: str, arguments: Namespace) -> str:
    noteworthy = (each for each in status.items if each.state != "current")
    lines = ["\n  ".join(_describe(each, arguments)) for each in noteworthy]
    lines += shortened(list(dict.fromkeys(map(_name, status.unversioned))), "such uri")
    return "\n".join([*lines, _totals(status.items, file_name, arguments)])


def _describe(status: ItemStatus, arguments: Namespace) -> Iterator[str]:
    key, state, locked, served, secrets = status
    yield item_heading(key)
    if not locked:
        yield f"{'not listed; the source has' if arguments.check else 'added at'} version {served}"
    elif state == "held":
        source = "the newest cannot be read"
        if served:
            source = f"the source's {served} still has the value that was rolled back"
        yield f"held at version {locked.version} by a rollback; {source}"
        yield f"to end the hold anyway: tazuna-pulumi lock {flags_for(key.item, key.environment)}"
        return
    elif served:
        anew = ", of a secret that was made anew" if _is_made_anew(locked.version, served) else ""
        verb = "would move" if arguments.check else "moved"
        yield f"{verb} from version {locked.version} to {served}{anew}"
        if locked.held_from == served:
            yield "this is the version that was rolled back"
        elif locked.held_from:
            yield "this ends the hold of a rollback"
    elif arguments.release:
        yield f"released from version {locked.version}; runs read its newest again"
    else:
        yield f"no longer read{'' if arguments.check else ', and taken out'}"
    if secrets:
        yield f"Secrets: {listing(secrets)}"


def _is_made_anew(old: Version, new: Version) -> bool:
    """Tell whether a later version has the same number as an earlier one, or a lower one."""
    is_counted = old.id.isdecimal() and new.id.isdecimal()
    is_not_above = (
        (len(new.id), new.id) <= (len(old.id), old.id) if is_counted else new.id == old.id
    )
    return is_not_above and new.created > old.created


def _name(source: Unversioned) -> str:
    if source.uri:
        return f"not locked: {quote(source.uri)} has no versions, or names its version itself"
    provider = f"the provider {quote(source.provider)} ({unquoted(source.type)})"
    return f"not locked: {provider} has no versions"


def _totals(statuses: Sequence[ItemStatus], name: str, arguments: Namespace) -> str:
    states = Counter(each.state for each in statuses)
    if arguments.release:
        return f"{name}: {count(len(statuses), 'item')} released"
    if not statuses:
        return f"{name}: no item has versions, so there is nothing to list"
    words = {"behind": "moved", "unlisted": "added", "unused": "taken out"}
    if arguments.check:
        words = {"unlisted": "not listed", "unused": "no longer read"}
    totals = (f"{number} {words.get(state, state)}" for state, number in sorted(states.items()))
    return f"{name}: {', '.join(totals)}"


def as_json(status: LockStatus) -> str:
    def spelled(version: Version | None) -> object:
        return version and {"version": version.id, "created": timestamp(version.created)}

    items = [
        key._asdict()
        | {
            "state": state,
            "locked": spelled(locked.version if locked else None),
            "source": spelled(served),
            "secrets": secrets,
        }
        for key, state, locked, served, secrets in status.items
    ]
    unversioned = [each._asdict() for each in status.unversioned]
    return readable_json({"items": items, "unversioned": unversioned}, indent=2)
