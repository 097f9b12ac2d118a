"""What a run would lose although no edit of the files plainly asks for it, and consent to that."""

import json
import re
import shlex
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from ..core.problems import count, listing, quote
from .facts import Live, Record, Remembered, Sighting, Wanted, WantedSecret
from .ownership import Ownership


def kept_values(remembered: Remembered, wanted: Wanted) -> list[str]:
    """A value is made when a manifest first uses it, and kept as long as it is declared."""
    made = {*remembered.get("generated", ()), *remembered.get("stored", ())}
    declared = wanted.get("generated", {}).items()
    return sorted(name for name, use in declared if use != "unused" or name in made)


def lost_values(remembered: Remembered, wanted: Wanted) -> list[str]:
    # The anchor's list serves where the state does not have the component under its present name.
    made = remembered.get("stored", remembered.get("generated", ()))
    return sorted(set(made).difference(wanted.get("generated", ())))


_MAX_EXPLAINED = 20


class Loss(NamedTuple):
    name: str
    """What `allow_removal` has to match."""
    reason: str


def find_losses(
    remembered: Remembered, wanted: Wanted, live: Live, secrets: Ownership
) -> Iterator[Loss]:
    seen, unselected = live.get("secrets", {}), set(wanted.get("unselected", ()))
    for secret in secrets.deleted:
        if secret in unselected:
            yield Loss(secret, 'its manifest is still in the files, but "tags" does not select it')
        if foreign := _foreign_keys(seen.get(secret), secrets.ours[secret]["keys"]):
            yield Loss(secret, f"it would be deleted with the keys that others added: {foreign}")
    for secret, declared in wanted["secrets"].items():
        if record := secrets.ours.get(secret):
            named_before = remembered.get("named", {}).get(secret, ())
            yield from _in_a_secret(record, declared, seen.get(secret) or {}, named_before)
    for name in lost_values(remembered, wanted):
        reason = "this value is no longer declared; a renamed value or provider makes a new one"
        yield Loss(f"generated:{name}", reason)
    yield from _newer_than_the_state(remembered, wanted, live)


def _in_a_secret(
    record: Record, declared: WantedSecret, seen: Sighting, named_before: Sequence[str]
) -> Iterator[Loss]:
    secret, keys, named = record["secret"], declared["keys"], declared["named"]
    replaced = record["type"] not in ("", declared["type"])
    if replaced and (foreign := _foreign_keys(seen, [*record["keys"], *(keys or ())])):
        yield Loss(secret, f"a new type replaces it, without the keys that others added: {foreign}")
    if keys is not None and named is not None:
        for key in sorted(set(record["keys"]).difference(keys, named, named_before)):
            yield Loss(f"{secret}/{key}", '"all" no longer finds this key')
    if declared["changes"] is not False:
        for key in seen.get("emptied", ()):
            yield Loss(f"{secret}/{key}", "its live value would become empty")


def _foreign_keys(seen: Sighting | None, ours: Sequence[str]) -> str:
    """List, for a message, the live keys that are not among `ours`."""
    foreign = sorted(set((seen or {}).get("keys", ())).difference(ours))
    return listing(foreign) if foreign else ""


def _newer_than_the_state(remembered: Remembered, wanted: Wanted, live: Live) -> Iterator[Loss]:
    known, holders = wanted.get("serials", {}), {}
    for secret, seen in live.get("secrets", {}).items():
        if seen and seen.get("mark") == remembered.get("owner"):
            for name, serial in seen.get("serials", {}).items():
                if serial > known.get(name, serial):
                    holders[name] = secret
    for name, secret in sorted(holders.items()):
        yield Loss(
            f"generated:{name}",
            f"the stack's state is older than the cluster: {quote(secret)} has a newer value\n"
            '    to keep that value, import a newer state, or run `pulumi up` once with "adopt"\n'
            "    (adopt needs it unchanged in a key, not only in a template)",
        )


def is_allowed(loss: Loss, wanted: Wanted) -> bool:
    # Of fnmatch's special characters, only the star is one here.
    patterns = (re.sub(r"[?\[]", r"[\g<0>]", each) for each in wanted["allowRemoval"])
    return any(fnmatchcase(loss.name, pattern) for pattern in patterns)


def refusal(losses: Sequence[Loss], wanted: Wanted) -> str:
    lines = ["this would lose what no edit of the files plainly asks to remove"]
    lines += [f"{loss.name}: {loss.reason}" for loss in losses[:_MAX_EXPLAINED]]
    if len(losses) > _MAX_EXPLAINED:
        lines.append(f"and {count(len(losses) - _MAX_EXPLAINED, 'more name')}")
    names = list(dict.fromkeys([*wanted["allowRemoval"], *(loss.name for loss in losses)]))
    setting = {
        "python": f"give the component allow_removal={json.dumps(names)}",
        "package": f"give the component allowRemoval: {json.dumps(names)}",
        "config": f"run: pulumi config set allowRemoval {shlex.quote(','.join(names))}",
    }[wanted["spelling"]]
    lines.append(f"if the loss is meant, {setting}")
    if wanted["action"] == "destroy":
        lines.append("and then run `pulumi up` with the component, so that the state has that")
    return "\n  ".join(lines)
