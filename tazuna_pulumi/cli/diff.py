"""`diff`: the files and their sources beside the live Secrets, without Pulumi or its state."""

from argparse import Namespace
from collections.abc import Iterator, Mapping, Sequence

from ..contract import Run
from ..core.desired import Object
from ..core.problems import NOWHERE, ProblemError, Report
from ..core.values import UNKNOWN
from ..core.workloads import User
from ..kube.client import read_secrets
from ..kube.workloads import WorkloadsApi
from ..resolve.cluster_sources import refuse_other_cluster, refuse_own_outputs
from ..resolve.locking import mention_lock
from ..resolve.resolution import Resolution
from ..resolve.resolved import Resolved
from .diff_expiry import ExpiryCheck
from .diff_findings import Comparison, Level, compare_secret, usual_owner_mark
from .diff_output import Outcome, as_json, as_text
from .selection import in_the_cluster, selected_plan
from .terminal import show_problems, show_progress

_DIFFERENT = 3


def main(arguments: Namespace, report: Report) -> int:
    expiry = ExpiryCheck(arguments.expires_within)
    run = Run(arguments.file_path)
    run.wants_expiries = expiry.requested
    # These types answer "later", as in a program, and the answer is never waited for.
    run.supplied = {"pulumi": UNKNOWN, "generated": lambda *_: UNKNOWN}
    plan = selected_plan(arguments, run, report)
    plan, api = in_the_cluster(plan, arguments, report)
    refuse_other_cluster(plan, api.connection)
    refuse_own_outputs(plan, report)
    with Resolution(plan, run, report) as resolution:
        with report.collecting():
            wanted = [t.id for each in plan.definitions for t in each.targets]
            live = {} if report.failed else read_secrets(api, wanted)
        results = resolution.finish(show_progress)
    report.raise_errors()
    mention_lock(plan, report)
    comparisons = sorted(_compare(results, live, expiry), key=lambda each: each.desired.id)
    users, all_users_known = _find_users(comparisons, WorkloadsApi(api.transport), report)
    show_problems(report)

    # What was not compared never fails: a generated value would raise an alarm on every run.
    failing: list[Level] = ["difference", "expiry"]
    if arguments.strict:
        failing.append("note")
    passed = not any(each.has(level) for each in comparisons for level in failing)
    deadline = expiry.deadline if expiry.requested else None
    outcome = Outcome(api.connection, comparisons, users, all_users_known, deadline, passed)
    print(as_json(outcome) if arguments.format == "json" else as_text(outcome))
    return 0 if passed else _DIFFERENT


def _compare(
    results: Sequence[Resolved], live: Mapping[str, Object | None], expiry: ExpiryCheck
) -> Iterator[Comparison]:
    whole = (t.id for each in results for t in each.definition.targets if not t.merge)
    usual_mark = usual_owner_mark(live[secret] for secret in whole)
    for result in results:
        entries = result.definition.entries
        optional = {item.map_to for e in entries for item in e.items.values() if item.optional}
        ending_items = expiry.of_items(result.expiries)
        for desired in result.desired_secrets():
            findings = [
                *compare_secret(desired, live[desired.id], optional, usual_mark),
                *expiry.of_certificates(desired, live[desired.id]),
                *ending_items,
            ]
            yield Comparison(desired, result.definition.name, findings)


def _find_users(
    comparisons: Sequence[Comparison], workloads: WorkloadsApi, report: Report
) -> tuple[Mapping[str, Sequence[User]], bool]:
    """Find the users of the Secrets whose keys differ, and tell whether those are all of them."""
    targets = (each.desired.target for each in comparisons if each.differing_keys)
    try:
        return workloads.users_of(targets, report), not workloads.forbidden
    except ProblemError as raised:
        report.warning(NOWHERE, f"the workloads were not examined: {raised.problems[0].message}")
        return {}, False
