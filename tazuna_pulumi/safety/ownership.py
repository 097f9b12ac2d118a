"""The rules about one Secret: whose it is, and so whether this component may write or delete it."""

import shlex
from collections.abc import Iterator
from typing import NamedTuple

from ..core.annotations import OWNER_ANNOTATION
from ..core.arguments import Spelling, how_to_set, in_code, spell
from ..core.problems import Location, Problem, count, listing, quote
from .departures import find_departures
from .facts import (
    Action,
    DesiredSummary,
    Facts,
    LiveSecret,
    StoredSecret,
    cluster_name,
)

_KEEP_KEYS = (
    "if those keys are yours, add them to the files and keep them there: a key that later leaves "
    "the files is deleted\n"
    'if someone else writes them, do not adopt this Secret: own only your keys, with "merge: true"'
)
_DETACH = {
    "ExternalSecret": "set its creationPolicy to Orphan and its deletionPolicy to Retain, then: ",
    "Certificate": "cert-manager then stops renewing it: ",
}


class _Objection(NamedTuple):
    message: str
    hint: str


class Ownership:
    """Judges each Secret that a run declares or drops, when it is constructed."""

    def __init__(self, facts: Facts) -> None:
        remembered, desired, live = facts
        self._remembered, self._desired = remembered, desired
        self._owner = remembered.get("owner")
        self._live = live.get("secrets", {})
        stored_secrets = remembered.get("storedSecrets")
        self._state_was_read = stored_secrets is not None
        self.ours: dict[str, StoredSecret] = {}
        """The Secrets that the state has for this component."""
        self._others: dict[str, list[StoredSecret]] = {}
        for stored in self._presumed() if stored_secrets is None else stored_secrets:
            if self._owner and stored["owner"] == self._owner:
                self.ours[stored["secret"]] = stored
            else:
                self._others.setdefault(stored["secret"], []).append(stored)

        departures = find_departures(facts, self.ours)
        self.left, self.dropped, self.deleted, self.forgotten, self.handed_over = departures
        self._adopted: list[str] = []
        self.actions: dict[str, Action] = {}
        self._unmarked: list[str] = []
        self._extra_metadata: list[str] = []
        verdicts = [
            *(self._judge_declared(secret, each) for secret, each in desired["secrets"].items()),
            *map(self._judge_deleted, self.deleted),
            *(self._judge_read(stored) for each in self._others.values() for stored in each),
        ]
        self.refusals = [verdict for verdict in verdicts if verdict]

    def warnings(self) -> Iterator[str]:
        if self._unmarked:
            yield (
                f"these Secrets have lost their owner mark: {listing(self._unmarked)}\n"
                "  `pulumi up --refresh` puts it back"
            )
        if self._extra_metadata:
            heading = (
                "labels and annotations that are not in the files stay, but would be lost if the "
                "Secret were recreated; add those that matter to the files"
            )
            yield "\n  ".join([heading, *self._extra_metadata])

    def notices(self) -> Iterator[str]:
        if self._adopted:
            number = count(len(self._adopted), "existing Secret")
            notice = f"adopt takes over {number} ({listing(self._adopted)})"
            if any(secret not in self.ours for secret in self._adopted):
                notice += '; Pulumi shows that as "create"'
            yield notice
        if self.forgotten:
            yield (
                f"the stack lets go of {listing(self.forgotten)}, and deletes nothing; the next "
                'update shows that as "delete[retain]"'
            )
        if missing := [s for s, action in self.actions.items() if action is Action.RESTORE]:
            yield f"missing from the cluster, and so created again: {listing(missing)}"

    def _presumed(self) -> Iterator[StoredSecret]:
        """Stand in for the state with the anchor's list, or else with all that is declared."""
        for secret in self._remembered.get("secrets", self._desired["secrets"]):
            if self._remembered.get("server") or self._remembered.get("acceptedCluster"):
                yield stored_secret(secret, self._owner or "")

    def _judge_declared(self, secret: str, summary: DesiredSummary) -> str | None:
        """Return the reason to refuse the Secret, or else note the action that it needs."""
        desired, live, at = self._desired, self._live.get(secret), summary["at"]
        tracked = secret in self.ours and not self.ours[secret].get("merge")
        subject = f"the Secret {quote(secret)}"
        if loop := self._also_read(secret, "writes"):
            return loop
        if summary.get("merge"):
            if not summary["rival"]:
                return None
            message = f"the component {quote(summary['rival'])} declares the same keys in {subject}"
            return located(at, message, "leave each key to one of them")
        if not tracked and (twin := self._twin(secret, live)):
            hint = _how_to_hand_over(twin, desired["spelling"])
            return located(at, f"{subject} belongs to another stack or component", hint)
        if not tracked and summary["rival"]:
            message = f"{subject} is also declared by the component {quote(summary['rival'])}"
            return located(at, message, 'leave it to one of them, for example with "tags"')
        if secret not in self._live:
            return None
        if live is None:
            # After a refresh, Pulumi knows that the Secret is missing, and creates it.
            presumed_there = tracked and not self._remembered.get("refreshed")
            if desired["overwrites"] and (desired["moving"] or not presumed_there):
                self.actions[secret] = Action.CREATE
            elif presumed_there and self._state_was_read:
                self.actions[secret] = Action.RESTORE
            return None
        if objection := self._not_ours(secret, live, tracked=tracked):
            return located(at, *objection)

        # The state says nothing about a cluster that the Secrets are only moving to.
        if not live.get("mark") and (desired["moving"] or not self._has_own_uid(secret)):
            if tracked and not (desired["adopt"] or desired["moving"]):
                return located(at, *self._replaced(secret))
            return self._adopt(secret, live, at)
        if not tracked and not desired["overwrites"]:
            message = f"{subject} already exists, and is not in this stack's state"
            return located(at, message, 'it is marked as this component\'s: set "adopt"')
        # After a move back, a Secret of ours is stale, and Pulumi's state cannot know it.
        stale = desired["overwrites"] and desired["moving"] and not live.get("sameData")
        if stale or (not live.get("mark") and desired["adopt"] and live.get("sameData")):
            self.actions[secret] = Action.TAKE_OVER
        else:
            if live.get("foreignFieldsAtRisk"):
                self.actions[secret] = Action.KEEP_FOREIGN_FIELDS
            if not live.get("mark"):
                self._unmarked.append(secret)
        return None

    def _adopt(self, secret: str, live: LiveSecret, at: str) -> str | None:
        subject = f"the Secret {quote(secret)}"
        if not self._desired["adopt"]:
            hint = 'set "adopt" to take it over, or "merge: true" to own only your keys in it'
            return located(at, f"{subject} already exists", hint)
        lines = list(live.get("differences", ()))
        if lines:
            lines.append("make the files agree with the cluster, adopt, and change them afterwards")
            lines.append("if its last owner has a tazuna.lock, the files need the same versions")
        if extra := live.get("extraKeys"):
            lines += [f"keys only in the cluster: {listing(extra)}", _KEEP_KEYS]
        if lines:
            message = f"{subject} cannot be adopted: it differs from the files"
            return located(at, message, "\n".join(lines))
        self.actions[secret] = Action.TAKE_OVER
        self._adopted.append(secret)
        if extra := live.get("extraMetadata"):
            self._extra_metadata.append(f"{quote(secret)}: {listing(extra)}")
        return None

    def _judge_deleted(self, secret: str) -> str | None:
        if (live := self._live.get(secret)) is None:
            return None
        if loop := self._also_read(secret, "would delete"):
            return loop
        if self.ours[secret].get("merge"):
            return None
        objection = self._not_ours(secret, live, tracked=True)
        if not (objection or live.get("mark") or self._has_own_uid(secret)):
            objection = self._replaced(secret)
        if not objection:
            return None
        return located("", f"{objection.message}, and Pulumi would delete it", objection.hint)

    def _has_own_uid(self, secret: str) -> bool:
        """Tell whether the live Secret is the very object that this component wrote."""
        stored, live = self.ours.get(secret), self._live.get(secret)
        if not (stored and live) or stored.get("merge"):
            return False
        return stored["ownUid"] == live.get("uid")

    def _replaced(self, secret: str) -> _Objection:
        """Object to another's Secret in the place of a deployed one."""
        message = (
            f"the Secret {quote(secret)} has no owner mark, and not the UID that this stack wrote"
        )
        steps = [
            "someone else may have made it after this stack's was deleted",
            'to take it over, make the files agree with it, and run `pulumi up` with "adopt"',
            self._how_to_let_go(secret),
        ]
        return _Objection(message, "\n".join(steps))

    def _judge_read(self, stored: StoredSecret) -> str | None:
        """Refuse to read a Secret that this stack writes elsewhere, as it would be one run old."""
        at = self._desired.get("reads", {}).get(stored["uid"])
        # A hand-written Secret without data is filled by the cluster, as with a token.
        if at is None or not (stored["owner"] or stored["keys"]):
            return None
        writer = "another component" if stored["owner"] else "another resource"
        message = f"this reads the Secret {quote(stored['secret'])}, which {writer} of this stack"
        hint = 'it would be one run old: pass its values in "inputs", to a provider of type pulumi'
        return located(at, f"{message} writes", hint)

    def _also_read(self, secret: str, verb: str) -> str | None:
        """Refuse to write or delete a Secret that the same component reads as a source."""
        # By UID, as two clusters may use one name, and one cluster have two addresses.
        uid = (self._live.get(secret) or {}).get("uid", "")
        if (at := self._desired.get("reads", {}).get(uid)) is None:
            return None
        message = f"this reads the Secret {quote(secret)}, which the same component {verb}"
        return located(at, message, "take the values from where that Secret gets them")

    def _twin(self, secret: str, live: LiveSecret | None) -> StoredSecret | None:
        """Find the same Secret under another URN. Pulumi deletes it when that is dropped."""
        cluster, uid = cluster_name(self._desired), live and live.get("uid")
        whole = (each for each in self._others.get(secret, ()) if not each.get("merge"))
        return next(
            (each for each in whole if each["cluster"] == cluster or each["uid"] == uid), None
        )

    def _not_ours(self, secret: str, live: LiveSecret, *, tracked: bool) -> _Objection | None:
        """Object to a live Secret that is someone else's."""
        subject, mark = f"the Secret {quote(secret)}", live.get("mark")
        namespace, _, name = secret.partition("/")
        kubectl = f"kubectl -n {namespace}"
        if mark and mark != self._owner:
            steps = [
                f"to find that stack, look for the owner mark {quote(mark)} in each one's state: "
                f"pulumi stack export --stack <each stack> | grep -c {shlex.quote(mark)}",
                self._how_to_let_go(secret)
                if tracked
                else _how_to_take_from_its_owner(secret, self._desired["spelling"]),
                "only if no stack has it in its state any more, release it: "
                f"{kubectl} annotate secret {name} {OWNER_ANNOTATION}-",
            ]
            return _Objection(f"{subject} belongs to another stack or component", "\n".join(steps))
        if not mark and (owners := live.get("owners")):
            steps = ["Kubernetes deletes the Secret with its owner, so detach it first"]
            for owner in owners:
                kind = owner.partition("/")[0]
                orphan = f"{kubectl} delete {shlex.quote(owner.lower())} --cascade=orphan"
                steps.append(f"{kind}: {_DETACH.get(kind, '')}{orphan}")
            if tracked:
                steps.append(self._how_to_let_go(secret))
            return _Objection(f"{subject} is owned by {listing(owners)}", "\n".join(steps))
        if live.get("deleting") and not tracked:
            hint = "wait until it is gone; a finalizer may hold it up"
            return _Objection(f"{subject} is being deleted", hint)
        return None

    def _how_to_let_go(self, secret: str) -> str:
        desired = self._desired
        setting = how_to_set(
            "hand_over", [*desired.get("handOver", ()), secret], desired["spelling"]
        )
        return f"to leave it to them, {setting}\nand then run `pulumi up`"


def stored_secret(secret: str, owner: str) -> StoredSecret:
    """Describe a Secret of which the state says no more than whose it is."""
    return StoredSecret(
        secret=secret, urn="", uid="", ownUid="", keys=[], type="", owner=owner, cluster=""
    )


def how_to_rename(spelling: Spelling) -> str:
    alias = '{name: "<the old one>"}' if spelling == "package" else 'Alias(name="<the old one>")'
    return f"if this component has a new name, rename it with an alias: {alias}"


def _how_to_take_from_its_owner(secret: str, spelling: Spelling) -> str:
    setting = spell("hand_over", spelling)
    return (
        f"to take it from that stack, first run `pulumi up` there with {quote(secret)} in "
        f"{quote(setting)}\nif you have handed it over, keep it in {quote(setting)} here until "
        f"it has left the files\n{how_to_rename(spelling)}"
    )


def _how_to_hand_over(twin: StoredSecret, spelling: Spelling) -> str:
    urn = twin["urn"]
    lines = [f"this stack has it as {urn}, and would delete it after this component took it"]
    if twin["owner"]:
        lines.append(how_to_rename(spelling))
        steps = [f"give its old component {in_code('hand_over', [twin['secret']], spelling)}"]
    else:
        retained = in_code("retain_on_delete", True, spelling)
        steps = [f"give the old resource {retained}", "remove that resource"]
    steps.append('add the Secret to this component, with "adopt"')
    lines.append(
        "to hand it over, undo this change, and run `pulumi up` after each of these steps:"
    )
    return "\n".join([*lines, *(f"{number}. {step}" for number, step in enumerate(steps, 1))])


def located(at: str, message: str, hint: str) -> str:
    return str(Problem(Location(at), message, hint)).removeprefix("error: ")
