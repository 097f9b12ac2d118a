"""`diff`: the files and their sources beside the live Secrets, without Pulumi or its state."""

import base64
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Set
from typing import NamedTuple

from ..contract import Run
from ..core.desired import METADATA_MAPS, DesiredSecret, Object
from ..core.problems import NOWHERE, ProblemError, Report, count, listing, quote
from ..core.values import UNKNOWN
from ..core.workloads import User
from ..kube.client import read_secrets
from ..kube.workloads import WorkloadsApi
from ..resolve.cluster_sources import refuse_other_cluster, refuse_own_outputs
from ..resolve.resolution import Resolution
from ..resolve.resolved import Resolved
from ..safety.compare import (
    data_differences,
    describe_live,
    extra_keys,
    marked_keys,
    owner_mark,
)
from .selection import in_the_cluster, selected_plan
from .terminal import show_problems, show_progress

_DIFFERENT = 3


class _Finding(NamedTuple):
    secret: str
    state: str
    differences: Sequence[str] = ()
    unknown: str = ""
    notes: Sequence[str] = ()
    keys: Sequence[str] = ()
    """The keys whose values differ, or that are only on one side."""


def main(arguments: Namespace, report: Report) -> int:
    run = Run(arguments.file_path)
    # These types answer "later", as in a program, and the answer is never waited for.
    run.supplied = {"pulumi": UNKNOWN, "generated": lambda *_: UNKNOWN}
    plan = selected_plan(arguments, run, report)
    plan, api = in_the_cluster(plan, arguments, report)
    refuse_other_cluster(plan, connection := api.connection)
    refuse_own_outputs(plan, report)
    with Resolution(plan, run, report) as resolution:
        with report.collecting():
            wanted = [t.id for each in plan.definitions for t in each.targets]
            live = {} if report.failed else read_secrets(api, wanted)
        results = resolution.finish(show_progress)
    report.raise_errors()
    findings = sorted(_findings(results, live))
    differing = {each.secret for each in findings if each.keys}
    targets = (t for each in plan.definitions for t in each.targets if t.id in differing)
    users = {}
    try:
        users = WorkloadsApi(api.transport).users_of(targets, report)
    except ProblemError as raised:
        report.warning(NOWHERE, f"the workloads were not examined: {raised.problems[0].message}")
    show_problems(report)

    for secret, state, differences, unknown, notes, keys in findings:
        lines = [*differences, *_users(keys, users.get(secret, ())), *filter(None, [unknown])]
        lines += [f"note: {note}" for note in notes]
        if lines or state != "equal":
            print(f"{secret}: {state}", *lines, sep="\n  ")
    states = Counter(each.state for each in findings)
    totals = [f"{states[state]} {state}" for state in ("equal", "different", "missing")]
    if partly := sum(bool(each.unknown) for each in findings):
        totals.append(f"{partly} not compared in full")
    print(f"{count(len(findings), 'Secret')} in {connection.describe()}: {', '.join(totals)}")
    noted = arguments.strict and any(each.notes for each in findings)
    return _DIFFERENT if noted or states["equal"] < len(findings) else 0


def _findings(results: Sequence[Resolved], live: Mapping[str, Object | None]) -> Iterator[_Finding]:
    whole = (t.id for each in results for t in each.definition.targets if not t.merge)
    usual = _usual_mark({secret: live[secret] for secret in whole})
    for result in results:
        entries = result.definition.entries
        optional = {item.map_to for e in entries for item in e.items.values() if item.optional}
        for desired in result.desired_secrets():
            if (found := live[desired.id]) is None:
                yield _Finding(desired.id, "missing", keys=list(desired.data))
                continue
            differences = list(_differences(desired, found, optional))
            notes = [*_ownership_notes(desired, found, usual), *_expiry_notes(desired, found)]
            state = "different" if differences else "equal"
            keys = _differing_keys(desired, found, optional)
            yield _Finding(desired.id, state, differences, _unknown(desired), notes, keys)


def _differences(desired: DesiredSecret, live: Object, optional: Set[str]) -> Iterator[str]:
    live_data, metadata = live.get("data", {}), desired.body()["metadata"]
    # A key whose value only Pulumi knows must still be there.
    lacking = {k: "" for k, v in desired.data.items() if v is UNKNOWN and k not in live_data}
    expected = {**desired.data, **{k: v for k, v in lacking.items() if k not in optional}}
    yield from data_differences(desired._replace(data=expected), live)
    if extra := extra_keys(desired, live):
        yield f"keys only in the cluster: {listing(extra)}"
    for kind in METADATA_MAPS:
        ours, theirs = metadata.get(kind, {}), live["metadata"].get(kind, {})
        if names := [name for name, text in ours.items() if theirs.get(name) != text]:
            yield f"{kind} that are missing or have another value: {listing(names)}"
    if describe_live(live).get("deleting"):
        yield "it is being deleted"


def _differing_keys(desired: DesiredSecret, live: Object, optional: Set[str]) -> list[str]:
    live_data = live.get("data", {})
    differing = extra_keys(desired, live)
    for key, value in desired.data.items():
        is_lacking = key not in live_data and key not in optional
        if is_lacking if value is UNKNOWN else live_data.get(key) != value:
            differing.append(key)
    return differing


def _users(keys: Sequence[str], users: Sequence[User]) -> Iterator[str]:
    """Name the workloads that use these keys. Keys with the same users share a line."""
    by_users: dict[str, list[str]] = {}
    for key in sorted(keys) if users else ():
        ways: dict[str, dict[str, None]] = {}
        for workload, use in users:
            if use.takes(key):
                ways.setdefault(workload.id, {})[use.how] = None
        named = (f"{workload} ({', '.join(hows)})" for workload, hows in ways.items())
        by_users.setdefault(", ".join(named), []).append(key)
    for workloads, used in by_users.items():
        if workloads:
            yield f"{listing(used)}: used by {workloads}"


def _unknown(desired: DesiredSecret) -> str:
    if desired.known:
        return ""
    keys = [key for key, value in desired.data.items() if value is UNKNOWN]
    what = f"the values of {listing(keys)}" if desired.complete else "its keys and values"
    return f"not compared, as only Pulumi knows them: {what}"


def _usual_mark(live: Mapping[str, Object | None]) -> str | None:
    """Return the owner mark that more Secrets have than any other, if there is one.

    Only the state says which mark is the stack's. But the Secrets of one component share it.
    """
    marks = Counter(mark for each in live.values() if each and (mark := owner_mark(each)))
    leaders = marks.most_common(2)
    tied = len(leaders) == 2 and leaders[0][1] == leaders[1][1]
    return leaders[0][0] if leaders and not tied else None


def _ownership_notes(desired: DesiredSecret, live: Object, usual_mark: str | None) -> Iterator[str]:
    if desired.target.merge:
        present = desired.data.keys() & live.get("data", {}).keys()
        if unmarked := sorted(present - marked_keys(live)):
            yield f"no stack has marked {listing(unmarked)} as merged by it"
        return
    described = describe_live(live)
    if owners := described.get("owners"):
        yield f"it is owned by {listing(owners)}, and would be deleted with its owner"
    if not (mark := described["mark"]):
        yield "it has no owner mark, so no stack has adopted it, or it has lost the mark"
    elif mark != usual_mark:
        yield f"its owner mark, {quote(mark)}, is not that of the other Secrets"


def _expiry_notes(desired: DesiredSecret, live: Object) -> Iterator[str]:
    for key, text in live.get("data", {}).items():
        if desired.target.merge and key not in desired.data:
            continue
        if b"-----BEGIN CERTIFICATE-----" in (data := base64.b64decode(text)):
            from ..resolve.tls import expiry

            if caution := expiry(data):
                yield f"the live {quote(key)} {caution.message}"
