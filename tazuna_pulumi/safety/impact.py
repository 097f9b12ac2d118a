"""Works out what a change of Secrets does to the workloads that use them, and which to restart."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple, TypedDict

from ..core.desired import Restart
from ..core.values import UNKNOWN, Unknown
from ..core.workloads import (
    READ_AT_START,
    RESTARTABLE,
    Hold,
    How,
    Use,
    User,
    Workload,
    restart_reason,
)

Verb = Literal["changes", "may change", "is added", "is removed"]

_PLURAL = {"changes": "change", "is added": "are added", "is removed": "are removed"}
_WITHOUT_A_RESTART: dict[How, str] = {
    "storage": "from its next mount",
    "pull": "from its next pull",
}
_AFTER_THE_PATCH: dict[Hold | None, str] = {
    None: "will be restarted",
    "paused": "is paused, and will be restarted when it is resumed",
    "OnDelete": "has the strategy OnDelete, and keeps the old value until its pods are deleted",
    "partition": "will be restarted, but for the pods below its partition",
}


class Snapshot(TypedDict):
    """One version of a Secret's data, as keyed digests."""

    revision: str
    digests: dict[str, str]
    """One for each key."""


class Change(NamedTuple):
    """How a Secret differs from what running pods may have read."""

    secret: str
    keys: Mapping[str, Verb] | None
    """None if the Secret is removed."""
    restart: Restart = False
    revisions: Collection[str] = ()
    """The Secret's revisions, before and after. A workload that has one of them rolls by itself."""
    written_before: str | None = None
    """The Secret's resourceVersion, if an earlier update wrote it and left restarts undone."""

    def removes(self) -> list[str]:
        """Name what goes, as `Workload.needs` does."""
        if self.keys is None:
            return [self.secret]
        return [f"{self.secret}/{key}" for key, verb in self.keys.items() if verb == "is removed"]

    def reaches(self, use: Use) -> bool:
        if self.keys is None or use.keys is None:
            return True
        return any(key in self.keys for key in use.keys)

    def breaks(self, use: Use) -> bool:
        if use.optional or self.keys is None:
            return not use.optional
        return any(self.keys.get(key) == "is removed" for key in use.keys or ())


def changed_keys(
    before: Sequence[Snapshot], after: Mapping[str, str | Unknown], *, complete: bool
) -> dict[str, Verb]:
    """Compare digests. A key has changed if it differs from any of the snapshots."""
    verbs: dict[str, Verb] = {}
    for key in sorted(set(after).union(*(each["digests"] for each in before))):
        olds = {each["digests"].get(key) for each in before}
        new = after.get(key, None if complete else UNKNOWN)
        if olds == {new}:
            continue
        if olds == {None} or new is None:
            verbs[key] = "is removed" if new is None else "is added"
        else:
            verbs[key] = "may change" if new is UNKNOWN else "changes"
    return verbs


class Impact:
    """The effects of all changes of one run."""

    def __init__(
        self,
        changes: Sequence[Change],
        users: Mapping[str, Sequence[User]],
        missing: Collection[str] = (),
    ) -> None:
        """`missing` has the Secrets and keys that workloads need, and that were gone already."""
        self._reached = [
            (change, [(each, use) for each, use in users[change.secret] if change.reaches(use)])
            for change in changes
        ]
        self._gone = set(missing).union(*(change.removes() for change in changes))
        due: dict[Workload, set[str]] = {}
        for change, reached in self._reached:
            for workload, use in reached:
                if _needs_a_restart(change, workload, use):
                    due.setdefault(workload, set()).add(change.secret)
        # A restart would replace pods that work by pods that cannot start.
        self._spared = {workload: lacks for workload in due if (lacks := self._lacks(workload))}
        self.restarts = {each: secrets for each, secrets in due.items() if each not in self._spared}
        """The workloads to restart, each with the Secrets that it is restarted for."""

    def _lacks(self, workload: Workload) -> str | None:
        return next((name for name in workload.needs() if name in self._gone), None)

    def report(self) -> list[str]:
        """Name the users of each changed key. Keys with equal users share one heading."""
        blocks = [block for each in self._reached for block in self._blocks(*each)]
        rows = [row for _, rows in blocks for row in rows]
        widths = [max((len(row[column]) for row in rows), default=0) for column in (0, 1)]
        lines = []
        for heading, rows in blocks:
            lines.append(heading)
            for name, how, effect in rows:
                lines.append(f"  {name:{widths[0]}}   {how:{widths[1]}}  {effect}")
        return lines

    def _blocks(
        self, change: Change, users: Sequence[User]
    ) -> Iterator[tuple[str, list[tuple[str, str, str]]]]:
        if change.keys is None:
            if users:
                yield f"{change.secret} is removed", self._rows(change, "is removed", users)
            return
        naming: dict[str, list[int]] = {}
        for position, (_, use) in enumerate(users):
            for key in use.keys or ():
                naming.setdefault(key, []).append(position)
        alike: dict[tuple[Verb, tuple[int, ...]], list[str]] = {}
        for key, verb in change.keys.items():
            alike.setdefault((verb, tuple(naming.get(key, ()))), []).append(key)
        taking_all = [position for position, (_, use) in enumerate(users) if use.keys is None]

        # Two keys that one workload names in two places have the same row.
        blocks: dict[tuple[Verb, tuple[tuple[str, str, str], ...]], list[str]] = {}
        for (verb, positions), keys in alike.items():
            concerned = [users[position] for position in sorted([*positions, *taking_all])]
            if rows := self._rows(change, verb, concerned):
                blocks.setdefault((verb, tuple(rows)), []).extend(keys)
        for (verb, same_rows), keys in blocks.items():
            happens = _PLURAL.get(verb, verb) if len(keys) > 1 else verb
            if change.written_before:
                happens = "changed in an earlier update"
            yield f"{change.secret}: {', '.join(sorted(keys))} {happens}", list(same_rows)

    def _rows(
        self, change: Change, verb: Verb, users: Sequence[User]
    ) -> list[tuple[str, str, str]]:
        uses_of: dict[Workload, list[Use]] = {}
        for workload, use in users:
            uses_of.setdefault(workload, []).append(use)
        return [
            (
                workload.id,
                ", ".join(dict.fromkeys(use.how for use in uses)),
                self._effect(change, verb, workload, uses),
            )
            for workload, uses in uses_of.items()
        ]

    def _effect(self, change: Change, verb: Verb, workload: Workload, uses: Sequence[Use]) -> str:
        if verb == "is removed" and any(change.breaks(use) for use in uses):
            stops = not set(change.removes()).isdisjoint(workload.needs())
            return "needs it to start its next pod" if stops else "still names it"
        if workload.kind == "cronjob":
            return "from its next run"
        if not any(use.how in READ_AT_START for use in uses):
            return _WITHOUT_A_RESTART.get(uses[0].how, "follows by itself")
        if workload in self.restarts:
            return _AFTER_THE_PATCH[workload.hold]
        if workload in self._spared:
            return f"is not restarted, as new pods could not start without {self._spared[workload]}"
        if _was_restarted(change, workload):
            return "was restarted already"
        if _rolls_by_revision(change, workload):
            return "rolls by its revision"
        keeps = "lacks it" if verb == "is added" else "keeps the old value"
        return f"{keeps} until it is restarted"


def _was_restarted(change: Change, workload: Workload) -> bool:
    version = change.written_before
    return bool(version) and restart_reason(change.secret, version) in workload.restarted_for


def _rolls_by_revision(change: Change, workload: Workload) -> bool:
    return workload.kind in RESTARTABLE and not workload.revisions.isdisjoint(change.revisions)


def _needs_a_restart(change: Change, workload: Workload, use: Use) -> bool:
    if change.restart is True:
        is_wanted = workload.kind in RESTARTABLE and use.how in READ_AT_START
    else:
        is_wanted = use.how == "listed"
    return is_wanted and not (
        _rolls_by_revision(change, workload) or _was_restarted(change, workload)
    )
