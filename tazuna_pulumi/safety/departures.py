"""Sorts the Secrets that leave a component's state by what becomes of them in the cluster."""

from collections.abc import Mapping
from typing import NamedTuple

from ..core.arguments import matches
from .facts import Facts, StoredSecret, former_cluster


class Departures(NamedTuple):
    left: list[str]
    """Those whose namespace a selector no longer matches."""
    dropped: list[str]
    """Those that the run no longer declares, and that may still be in its cluster."""
    deleted: list[str]
    """Those of the dropped ones that Pulumi will delete, or take the merged keys out of."""
    forgotten: dict[str, str]
    """The URN of each whole Secret that has to leave the state without being deleted."""
    handed_over: list[str]
    """Those of the forgotten ones that `hand_over` names."""


def find_departures(facts: Facts, ours: Mapping[str, StoredSecret]) -> Departures:
    remembered, desired, live = facts
    whole = (secret for secret, stored in ours.items() if not stored.get("merge"))
    handed_over = [secret for secret in whole if matches(secret, desired.get("handOver", ()))]
    staying = {*desired["secrets"], *handed_over}
    undeclared = [secret for secret in ours if secret not in staying]
    selectors = set(desired.get("selectors", ()))
    left = [secret for secret in undeclared if secret.partition("/")[2] in selectors]

    # These went with their namespace, or stay behind in the cluster that the stack leaves.
    moves = desired["moving"] and former_cluster(remembered, desired)
    gone = set(desired.get("deletedNamespaces", ()))
    beyond_reach = {secret for secret in left if moves or secret.partition("/")[0] in gone}
    dropped = [secret for secret in undeclared if secret not in beyond_reach]
    retained = set(remembered.get("secrets", ()) if remembered.get("retained") else ())

    to_forget = {secret for secret, each in desired["secrets"].items() if each.get("merge")}
    to_forget.update(handed_over)
    # A deleted namespace takes its RoleBindings with it, so Pulumi's delete could be forbidden.
    to_forget |= {each for each in beyond_reach if moves or each in live.get("forbidden", {})}
    forgotten = {
        secret: stored["urn"]
        for secret, stored in ours.items()
        if secret in to_forget and stored["urn"] and not stored.get("merge")
    }
    deleted = [each for each in dropped if each not in retained]
    return Departures(left, dropped, deleted, forgotten, handed_over)
