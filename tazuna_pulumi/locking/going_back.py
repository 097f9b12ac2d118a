"""Finds the versions that a rollback goes to, and the keys that will change."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ..contract import Cause, Failure, Version
from ..core.problems import NOWHERE, ProblemError, Report, error, listing, quote, unquoted
from ..core.versions import ItemKey, Lock, Locked
from ..resolve.fetch import Source, cleaning_up
from .changes import EnvironmentSources, changed_keys
from .readers import (
    Item,
    Reader,
    ask,
    check_answers,
    meant_items,
    worth_reading,
)

_VERSIONS_SHOWN = 10


class Move(NamedTuple):
    key: ItemKey
    old: Version | None
    """What runs read so far. None if that is the newest version, and it cannot be read."""
    new: Locked


class Rollback(NamedTuple):
    moves: list[Move]
    keys: Mapping[str, Sequence[str]]
    """The keys that will change, by Secret."""


def roll_back(sources: EnvironmentSources, lock: Lock, uses: str, to: str | None) -> Rollback:
    """Work out a rollback. Raises ProblemError."""
    plan, run, report, _ = sources
    environment = sources.environment
    run.wants_versions = True
    with cleaning_up(run, report):
        found = _matching_items(sources, uses, plan.locked_by(lock, environment).locked)
        if to is not None and len(found) > 1:
            message = f"--to is for one item, and --uses matches {listing(i for _, i in found)}"
            raise error(NOWHERE, message, "give --uses the whole name of one")
        moves = _moves(found, environment, lock, to, report)
        lines = {move.key: move.new for move in moves}
        before, after = sources.read(lines, lock), sources.read(lines, {**lock, **lines})
    check_answers(*after, report)
    if report.failed:
        named = (f"version {move.new.version} of {quote(move.key.item)}" for move in moves)
        hint = "the lock is as it was; --to names another version"
        raise error(NOWHERE, f"{', '.join(named)} cannot be deployed", hint)
    targets = {str(each.name): each.targets for each in plan.definitions}
    keys: dict[str, list[str]] = {}
    for manifest, key in sorted(changed_keys(before, after)):
        for target in targets[manifest]:
            keys.setdefault(target.id, []).append(key)
    return Rollback(moves, dict(sorted(keys.items())))


class _Found(NamedTuple):
    source: Source
    newest: Version | None
    """What the source serves without a lock, if that can be read."""


def _matching_items(
    sources: EnvironmentSources, uses: str, listed: Mapping[str, Mapping[str, Locked]]
) -> dict[Item, _Found]:
    readers, report = sources.readers({}), sources.report
    chosen = worth_reading(readers, uses, listed)
    answers = ask(chosen, sources.progress)
    read: list[tuple[Reader, str]] = []
    failures = {}
    for reader in chosen:
        items = {*reader.served(answers), *reader.covered(listed)}
        # A newest version that is deleted or broken is a reason for a rollback, and no obstacle.
        if lacks := reader.lacks_its_item(answers):
            items.update(name for name in reader.names if not name.endswith("/"))
        if isinstance(answer := answers[reader.question.key], ProblemError) and not (
            lacks and items
        ):
            failures[reader.question.key] = answer
        read += [(reader, item) for item in items]
    check_answers(chosen, failures, report)
    report.raise_errors()
    if not (meant := meant_items(uses, read)):
        raise _nothing_matches(readers, uses)
    found: dict[Item, _Found] = {}
    for reader, item in read:
        key = reader.provider, item
        if key in meant and not (key in found and found[key].newest):
            found[key] = _Found(reader.question.source, reader.served(answers).get(item))
    return dict(sorted(found.items()))


def _nothing_matches(readers: Iterable[Reader], uses: str) -> ProblemError:
    if not (matching := [each.question for each in readers if each.match(uses)]):
        message = f"no provider, uri or field has {quote(uses)}"
        hint = "name the item in the source: `tazuna-pulumi list` shows that of each Secret and key"
        return error(NOWHERE, message, hint)
    source, request, _, entry = matching[0]
    if source.type == "generated":
        hint = 'put back its previous "rotation", with "restore: true" beside it'
        return error(entry.uri_at, "the lock does not list generated values", hint)
    if source.has_versions:
        message = f"{quote(request.uri)} has no versions, or names its version itself"
        hint = "change that version in the file, or else restore the value in its source"
    else:
        message = f"the provider {quote(source.name)} ({source.type}) has no versions"
        hint = "restore the value in its source, and run `pulumi up`"
    return error(entry.uri_at, message, hint)


def _moves(
    found: Mapping[Item, _Found], environment: str, lock: Lock, to: str | None, report: Report
) -> list[Move]:
    moves, stuck = [], []
    for item, (source, newest) in found.items():
        key = ItemKey(environment, *item)
        old = lock[key].version if key in lock else newest
        try:
            history = source.history(key.item)
            new = _before(old, history, key.item) if to is None else _named(to, history, key.item)
        except Failure as failure:
            if failure.cause not in (Cause.INVALID, Cause.NOT_FOUND):
                raise
            stuck.append(failure)
        else:
            held_from = None if new == newest else newest or new
            moves.append(Move(key, old, Locked(new, held_from)))
    if not moves:
        raise ProblemError(*(problem for failure in stuck for problem in failure.problems))
    for reason in stuck:
        report.notice(NOWHERE, f"left as it is: {reason.message}")
    return moves


def _before(present: Version | None, history: Iterator[Version], item: str) -> Version:
    """Return the next older version. The present one may itself be gone from the history."""
    has_passed = False
    for version in history:
        if not present or has_passed or version.created < present.created:
            return version
        has_passed = version == present
    which = f" before version {unquoted(present.id)}" if present else ""
    message = f"{quote(item)} has no version{which} that can be read"
    raise Failure(Cause.NOT_FOUND, message, "write a good value to its source")


def _named(wanted: str, history: Iterable[Version], item: str) -> Version:
    passed = []
    for version in history:
        if version.id == wanted:
            return version
        passed.append(version)
    newest = "".join(f"\n  {version}" for version in passed[:_VERSIONS_SHOWN])
    hint = f"the newest that can be read:{newest}" if passed else ""
    raise Failure(
        Cause.NOT_FOUND, f"{quote(item)} has no version {quote(wanted)} that can be read", hint
    )
