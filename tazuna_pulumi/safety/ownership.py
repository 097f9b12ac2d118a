"""The rules about one Secret: whose it is, and so whether this component may write or delete it."""

import shlex
from collections.abc import Iterator

from ..core.annotations import OWNER_ANNOTATION
from ..core.problems import Location, Problem, listing, quote
from .facts import Live, Patch, Record, Remembered, Sighting, Wanted, WantedSecret, identity

_RENAMED = 'if this component has a new name, rename it with an alias: Alias(name="<the old one>")'
_KEEP_KEYS = (
    "if those keys are yours, add them to the files and keep them there: a key that later leaves "
    "the files is deleted\n"
    "if a program in the cluster writes them, do not adopt this Secret; put your keys in another"
)
_DETACH = {
    "ExternalSecret": "set its creationPolicy to Orphan and its deletionPolicy to Retain, then: ",
    "Certificate": "cert-manager then stops renewing it: ",
}


class Ownership:
    """Judges each Secret that a run declares or drops, when it is constructed."""

    def __init__(self, remembered: Remembered, wanted: Wanted, live: Live) -> None:
        self._remembered, self._wanted = remembered, wanted
        self._owner = remembered.get("owner")
        self._seen = live.get("secrets", {})
        self._exact = (records := remembered.get("records")) is not None
        self.ours: dict[str, Record] = {}
        """The Secrets that the state has for this component."""
        self._others: dict[str, list[Record]] = {}
        for record in self._presumed() if records is None else records:
            if self._owner and record["owner"] == self._owner:
                self.ours[record["secret"]] = record
            else:
                self._others.setdefault(record["secret"], []).append(record)

        self.dropped = [secret for secret in self.ours if secret not in wanted["secrets"]]
        retained = set(remembered.get("secrets", ()) if remembered.get("retained") else ())
        self.deleted = [secret for secret in self.dropped if secret not in retained]
        self.adopted: list[str] = []
        self.patches: dict[str, Patch] = {}
        self._unmarked: list[str] = []
        self._extra_metadata: list[str] = []
        verdicts = [
            *(self._judge_declared(secret, each) for secret, each in wanted["secrets"].items()),
            *map(self._judge_deleted, self.deleted),
            *(self._judge_read(record) for each in self._others.values() for record in each),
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

    def _presumed(self) -> Iterator[Record]:
        """Without the records, the anchor's list stands in, or else all that is declared."""
        for secret in self._remembered.get("secrets", self._wanted["secrets"]):
            if self._remembered.get("server") or self._remembered.get("accepted"):
                yield bare_record(secret, self._owner or "")

    def _judge_declared(self, secret: str, declared: WantedSecret) -> str | None:
        """A refusal, if there is one."""
        wanted, seen, at = self._wanted, self._seen.get(secret), declared["at"]
        tracked, subject = secret in self.ours, f"the Secret {quote(secret)}"
        if loop := self._also_read(secret, "writes"):
            return loop
        if not tracked and (twin := self._twin(secret, seen)):
            return located(at, f"{subject} belongs to another stack or component", _in_stack(twin))
        if not tracked and declared["rival"]:
            message = f"{subject} is also declared by the component {quote(declared['rival'])}"
            return located(at, message, 'leave it to one of them, for example with "tags"')
        if secret not in self._seen:
            return None
        if seen is None:
            # After a refresh, Pulumi knows that the Secret is missing, and creates it.
            presumed_there = tracked and not self._remembered.get("refreshed")
            if wanted["overwrites"] and (wanted["moving"] or not presumed_there):
                self.patches[secret] = "create"
            elif presumed_there and self._exact:
                self.patches[secret] = "restore"
            return None
        if objection := self._not_ours(secret, seen, tracked=tracked):
            return located(at, *objection)

        # The state says nothing about a cluster that the Secrets are only moving to.
        if not seen.get("mark") and (wanted["moving"] or not self.has_own_uid(secret)):
            if tracked and not (wanted["adopt"] or wanted["moving"]):
                return located(at, *self._replaced(secret))
            return self._adopt(secret, seen, at)
        if not tracked and not wanted["overwrites"]:
            message = f"{subject} already exists, and is not in this stack's state"
            return located(at, message, 'it is marked as this component\'s: set "adopt"')
        # After a move back, a Secret of ours is stale, and Pulumi's state cannot know it.
        stale = wanted["overwrites"] and wanted["moving"] and not seen.get("sameData")
        if stale or (not seen.get("mark") and wanted["adopt"] and seen.get("sameData")):
            self.patches[secret] = "claim"
        else:
            if seen.get("exposed"):
                self.patches[secret] = "shield"
            if not seen.get("mark"):
                self._unmarked.append(secret)
        return None

    def _adopt(self, secret: str, seen: Sighting, at: str) -> str | None:
        subject = f"the Secret {quote(secret)}"
        if not self._wanted["adopt"]:
            return located(at, f"{subject} already exists", 'set "adopt" to take it over')
        lines = list(seen.get("differences", ()))
        if lines:
            lines.append("make the files agree with the cluster, adopt, and change them afterwards")
        if extra := seen.get("extraKeys"):
            lines += [f"keys only in the cluster: {listing(extra)}", _KEEP_KEYS]
        if lines:
            message = f"{subject} cannot be adopted: it differs from the files"
            return located(at, message, "\n".join(lines))
        self.patches[secret] = "claim"
        self.adopted.append(secret)
        if extra := seen.get("extraMetadata"):
            self._extra_metadata.append(f"{quote(secret)}: {listing(extra)}")
        return None

    def _judge_deleted(self, secret: str) -> str | None:
        if (seen := self._seen.get(secret)) is None:
            return None
        if loop := self._also_read(secret, "would delete"):
            return loop
        objection = self._not_ours(secret, seen, tracked=True)
        if not (objection or seen.get("mark") or self.has_own_uid(secret)):
            objection = self._replaced(secret)
        if not objection:
            return None
        return located("", f"{objection[0]}, and Pulumi would delete it", objection[1])

    def has_own_uid(self, secret: str) -> bool:
        """Whether the live Secret is the very object that this component wrote."""
        record, seen = self.ours.get(secret), self._seen.get(secret)
        return bool(record and seen and record["ownUid"] == seen.get("uid"))

    def _replaced(self, secret: str) -> tuple[str, str]:
        """Give the message and the hint for another's Secret in the place of a deployed one."""
        message = (
            f"the Secret {quote(secret)} has no owner mark, and not the UID that this stack wrote"
        )
        steps = [
            "someone else may have made it after this stack's was deleted",
            'to take it over, make the files agree with it, and run `pulumi up` with "adopt"',
            self._let_go(secret),
        ]
        return message, "\n".join(steps)

    def _judge_read(self, record: Record) -> str | None:
        """Refuse to read a Secret that this stack writes elsewhere, as it would be one run old."""
        at = self._wanted.get("reads", {}).get(record["uid"])
        # A hand-written Secret without data is filled by the cluster, as with a token.
        if at is None or not (record["owner"] or record["keys"]):
            return None
        writer = "another component" if record["owner"] else "another resource"
        message = f"this reads the Secret {quote(record['secret'])}, which {writer} of this stack"
        hint = 'it would be one run old: pass its values in "inputs", to a provider of type pulumi'
        return located(at, f"{message} writes", hint)

    def _also_read(self, secret: str, verb: str) -> str | None:
        """By UID, as two clusters may use one name, and one cluster have two addresses."""
        uid = (self._seen.get(secret) or {}).get("uid", "")
        if (at := self._wanted.get("reads", {}).get(uid)) is None:
            return None
        message = f"this reads the Secret {quote(secret)}, which the same component {verb}"
        return located(at, message, "take the values from where that Secret gets them")

    def _twin(self, secret: str, seen: Sighting | None) -> Record | None:
        """The same Secret under another URN, which Pulumi deletes once the program drops it."""
        cluster, uid = identity(self._wanted), seen and seen.get("uid")
        same = (
            r for r in self._others.get(secret, ()) if r["cluster"] == cluster or r["uid"] == uid
        )
        return next(same, None)

    def _not_ours(self, secret: str, seen: Sighting, *, tracked: bool) -> tuple[str, str] | None:
        """The message and the hint, if the live Secret is someone else's."""
        subject, mark = f"the Secret {quote(secret)}", seen.get("mark")
        namespace, _, name = secret.partition("/")
        kubectl = f"kubectl -n {namespace}"
        if mark and mark != self._owner:
            steps = [
                f"to find that stack, look for the owner mark {quote(mark)} in each one's state: "
                f"pulumi stack export --stack <each stack> | grep -c {shlex.quote(mark)}",
                *([self._let_go(secret)] if tracked else [_RENAMED]),
                "only if no stack has it in its state any more, release it: "
                f"{kubectl} annotate secret {name} {OWNER_ANNOTATION}-",
            ]
            return f"{subject} belongs to another stack or component", "\n".join(steps)
        if not mark and (owners := seen.get("owners")):
            steps = ["Kubernetes deletes the Secret with its owner, so detach it first"]
            for owner in owners:
                kind = owner.partition("/")[0]
                orphan = f"{kubectl} delete {shlex.quote(owner.lower())} --cascade=orphan"
                steps.append(f"{kind}: {_DETACH.get(kind, '')}{orphan}")
            steps += [self._let_go(secret)] if tracked else []
            return f"{subject} is owned by {listing(owners)}", "\n".join(steps)
        if seen.get("deleting") and not tracked:
            return (
                f"{subject} is being deleted",
                "wait until it is gone; a finalizer may hold it up",
            )
        return None

    def _let_go(self, secret: str) -> str:
        if not (urn := self.ours[secret]["urn"]):
            return 'to leave it to them, see "A Secret that is no longer yours" in docs/safety.md'
        # The guard depends on the Secret, and the next update brings it back.
        urns = filter(None, (self._remembered.get("guard"), urn))
        commands = (f"\n  pulumi state delete {shlex.quote(each)}" for each in urns)
        return f"to leave it to them, take it out of the files and run:{''.join(commands)}"


def bare_record(secret: str, owner: str) -> Record:
    """Make a record of a Secret of which the state says no more than whose it is."""
    return Record(
        secret=secret, urn="", uid="", ownUid="", keys=[], type="", owner=owner, cluster=""
    )


def _in_stack(twin: Record) -> str:
    resource = "its old component" if twin["owner"] else "the old resource"
    return "\n".join(
        [
            f"this stack has it as {twin['urn']}, and would delete it after this component took it",
            *[_RENAMED] * bool(twin["owner"]),
            "to hand it over, undo this change, and run `pulumi up` after each of these steps:",
            f"1. give {resource} retain_on_delete=True",
            f"2. remove {'the Secret from it' if twin['owner'] else 'that resource'}",
            '3. add the Secret to this component with "adopt", having released it if it is marked: '
            f"kubectl -n {twin['secret'].replace('/', ' annotate secret ')} {OWNER_ANNOTATION}-",
        ]
    )


def located(at: str, message: str, hint: str) -> str:
    return str(Problem(Location(at), message, hint)).removeprefix("error: ")
