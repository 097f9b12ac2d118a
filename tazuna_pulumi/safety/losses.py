"""Finds what a run would lose although no edit plainly asks for it, or a workload needs it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..core.arguments import how_to_set, matches
from ..core.problems import listing, quote, shortened
from .facts import Desired, DesiredSummary, Facts, LiveSecret, Remembered, StoredSecret
from .ownership import Ownership


class Loss(NamedTuple):
    name: str
    """What `allow_removal` has to match."""
    reason: str
    is_in_use: bool = False


def kept_values(remembered: Remembered, desired: Desired) -> list[str]:
    """List the generated values to keep: each is made at its first use, and kept while declared."""
    made = {*remembered.get("generated", ()), *remembered.get("storedValues", ())}
    declared = desired.get("generated", {}).items()
    return sorted(name for name, use in declared if use != "unused" or name in made)


def lost_values(remembered: Remembered, desired: Desired) -> list[str]:
    # The anchor's list serves where the state does not have the component under its present name.
    made = remembered.get("storedValues", remembered.get("generated", ()))
    return sorted(set(made).difference(desired.get("generated", ())))


def find_losses(facts: Facts, ownership: Ownership) -> Iterator[Loss]:
    remembered, desired, live = facts
    found, unselected = live.get("secrets", {}), set(desired.get("unselected", ()))
    left = set(ownership.left)
    for secret in ownership.deleted:
        deployed = ownership.ours[secret]
        if secret in unselected:
            yield Loss(secret, 'its manifest is still in the files, but "tags" does not select it')
        elif secret in left and found.get(secret, {}) is not None:
            yield Loss(secret, 'its namespace has left: "namespaceSelector" no longer matches it')
        if deployed.get("merge"):
            continue
        if foreign := _foreign_keys(found.get(secret), deployed["keys"]):
            yield Loss(secret, f"it would be deleted with the keys that others added: {foreign}")
    for secret, summary in desired["secrets"].items():
        if stored := ownership.ours.get(secret):
            named_before = remembered.get("named", {}).get(secret, ())
            yield from _in_a_secret(stored, summary, found.get(secret) or {}, named_before)
    for name, workloads in still_named(facts, ownership, in_this_stack=False).items():
        yield Loss(name, f"it is still named by {listing(workloads)}", is_in_use=True)
    for name in lost_values(remembered, desired):
        reason = "this value is no longer declared; a renamed value or provider makes a new one"
        yield Loss(f"generated:{name}", reason)
    yield from _newer_than_the_state(facts)


def still_named(facts: Facts, ownership: Ownership, *, in_this_stack: bool) -> dict[str, list[str]]:
    """List the workloads that need each Secret or key that the run removes, by the loss's name."""
    deleted = set(ownership.deleted)
    found: dict[str, set[str]] = {}
    for need in facts.live.get("needs", ()):
        secret, summary = need["secret"], facts.desired["secrets"].get(need["secret"])
        if need["inThisStack"] != in_this_stack or secret not in ownership.ours:
            continue
        stored, removed = ownership.ours[secret], set()
        if summary and summary["keys"] is not None:
            removed = set(stored["keys"]).difference(summary["keys"])
        elif secret in deleted:
            removed = set(stored["keys"])
        names = [f"{secret}/{key}" for key in need["keys"] if key in removed]
        if secret in deleted and not stored.get("merge"):
            names = [secret]
        for name in names:
            found.setdefault(name, set()).add(need["workload"])
    return {name: sorted(workloads) for name, workloads in found.items()}


def _in_a_secret(
    stored: StoredSecret, summary: DesiredSummary, live: LiveSecret, named_before: Sequence[str]
) -> Iterator[Loss]:
    secret, keys, named = stored["secret"], summary["keys"], summary["named"]
    replaced = stored["type"] not in ("", summary["type"]) and not summary.get("merge")
    if replaced and (foreign := _foreign_keys(live, [*stored["keys"], *(keys or ())])):
        yield Loss(secret, f"a new type replaces it, without the keys that others added: {foreign}")
    if keys is not None and named is not None:
        for key in sorted(set(stored["keys"]).difference(keys, named, named_before)):
            yield Loss(f"{secret}/{key}", '"all" no longer finds this key')
    if summary["changes"] is not False:
        for key in live.get("emptied", ()):
            yield Loss(f"{secret}/{key}", "its live value would become empty")


def _foreign_keys(live: LiveSecret | None, ours: Sequence[str]) -> str:
    """List, for a message, the live keys that are not among `ours`."""
    foreign = sorted(set((live or {}).get("keys", ())).difference(ours))
    return listing(foreign) if foreign else ""


def _newer_than_the_state(facts: Facts) -> Iterator[Loss]:
    remembered, desired, live = facts
    known, holders = desired.get("serials", {}), {}
    for secret, found in live.get("secrets", {}).items():
        for name, serial in _own_serials(found or {}, remembered.get("owner")).items():
            if serial > known.get(name, serial):
                holders[name] = secret
    for name, secret in sorted(holders.items()):
        yield Loss(
            f"generated:{name}",
            f"the stack's state is older than the cluster: {quote(secret)} has a newer value\n"
            '    to keep that value, import a newer state, or run `pulumi up` once with "adopt"\n'
            "    (adopt needs it unchanged in a key, not only in a template)",
        )


def _own_serials(live: LiveSecret, owner: str | None) -> dict[str, int]:
    if mark := live.get("merged", {}).get(owner or ""):
        return mark["generated"]
    return live.get("serials", {}) if live.get("mark") == owner else {}


def is_allowed(name: str, desired: Desired) -> bool:
    return matches(name, desired["allowRemoval"])


def how_to_allow(names: Sequence[str], desired: Desired) -> str:
    """Spell the setting that allows these losses, and all that are allowed already."""
    every = list(dict.fromkeys([*desired["allowRemoval"], *names]))
    return how_to_set("allow_removal", every, desired["spelling"])


def refuse_losses(losses: Sequence[Loss], desired: Desired) -> str:
    lines = ["this would lose what no edit of the files plainly asks to remove"]
    if all(loss.is_in_use for loss in losses):
        lines = ["this would remove what is still in use"]
    lines += shortened([f"{loss.name}: {loss.reason}" for loss in losses], "name")
    setting = how_to_allow([loss.name for loss in losses], desired)
    lines.append(f"if the loss is meant, {setting}")
    if desired["operation"] == "destroy":
        lines.append("and then run `pulumi up` with the component, so that the state has that")
    return "\n  ".join(lines)
