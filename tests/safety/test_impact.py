"""What a change does to each user of a Secret, and which of them are restarted."""

import pytest

from tazuna_pulumi.core.values import UNKNOWN
from tazuna_pulumi.core.workloads import Use, Workload, users_by_secret
from tazuna_pulumi.safety.impact import Change, Impact, changed_keys
from tests.workloads import rows

A = frozenset("A")
ENV, ALL, FILE = Use("app", "env", A), Use("app", "envFrom"), Use("app", "volume", A)
OLD, RESTARTED = "keeps the old value until it is restarted", "will be restarted"
CHANGED = Change("ns/app", {"A": "changes"})
RESTART = CHANGED._replace(restart=True)
REMOVED = Change("ns/app", {"A": "is removed"}, restart=True)


def user(*uses, kind="deployment", name="web", **more):
    return Workload(kind, "ns", name, uses, **more)


def impact(changes, *workloads):
    return Impact(changes, users_by_secret(workloads, {c.secret: c.restart for c in changes}))


EFFECTS = {
    "restart is off": (CHANGED, user(ENV), OLD, False),
    "a variable": (RESTART, user(ENV), RESTARTED, True),
    "a volume": (RESTART, user(FILE), "follows by itself", False),
    "a volume and a variable": (RESTART, user(FILE, ENV), RESTARTED, True),
    "a CronJob": (RESTART, user(ENV, kind="cronjob"), "from its next run", False),
    "a Pod": (RESTART, user(ENV, kind="pod"), OLD, False),
    "a driver's": (RESTART, user(Use("app", "storage")), "from its next mount", False),
    "paused": (RESTART, user(ENV, hold="paused"), "when it is resumed", True),
    "OnDelete": (RESTART, user(ENV, hold="OnDelete"), "until its pods are deleted", True),
    "a partition": (RESTART, user(ENV, hold="partition"), "below its partition", True),
    "a new key": (Change("ns/app", {"B": "is added"}), user(ALL), "lacks it until it is", False),
    "this Secret's revision": (
        RESTART._replace(revisions={"r1"}),
        user(ENV, revisions=frozenset({"r1"})),
        "rolls by its revision",
        False,
    ),
    "another's revision": (RESTART, user(ENV, revisions=frozenset({"r1"})), RESTARTED, True),
    "restarted by a run that failed later": (
        RESTART._replace(written_before="7"),
        user(ENV, restarted_for=("app@7",)),
        "was restarted already",
        False,
    ),
    "restarted for an older write": (
        RESTART._replace(written_before="7"),
        user(ENV, restarted_for=("app@6",)),
        RESTARTED,
        True,
    ),
    "listed": (CHANGED._replace(restart=("deployment/web",)), user(), RESTARTED, True),
    "not listed": (CHANGED._replace(restart=("deployment/other",)), user(ENV), OLD, False),
    "one of all keys goes": (REMOVED, user(ALL), RESTARTED, True),
    "an optional key goes": (REMOVED, user(ENV._replace(optional=True)), RESTARTED, True),
    "a named key goes": (REMOVED, user(ENV, ALL), "needs it to start its next pod", False),
    "the Secret goes": (Change("ns/app", None), user(ALL), "needs it to start", False),
    "a pull Secret goes": (Change("ns/app", None), user(Use("app", "pull")), "still names", False),
}


@pytest.mark.parametrize("case", EFFECTS)
def test_an_effect(case):
    change, workload, effect, is_restarted = EFFECTS[case]
    found = impact([change], workload)
    _, row = found.report()
    assert effect in row
    assert found.restarts == ({workload: {"ns/app"}} if is_restarted else {})


def test_a_key_that_nothing_uses_gives_no_line_and_no_restart():
    found = impact([Change("ns/app", {"B": "changes"}, restart=True)], user(ENV))
    assert (found.report(), found.restarts) == ([], {})


def test_a_workload_that_one_secret_breaks_is_not_restarted_for_another():
    web = user(ENV, Use("db", "envFrom"))
    db = RESTART._replace(secret="ns/db")
    assert impact([RESTART, db], web).restarts == {web: {"ns/app", "ns/db"}}
    broken = impact([REMOVED, db], web)
    assert broken.restarts == {}
    assert broken.report()[-1].endswith("new pods could not start without ns/app/A")


def test_keys_with_the_same_users_share_a_heading_and_the_columns_line_up():
    web = user(ENV, Use("app", "env", frozenset("B")))
    search = user(Use("app", "subPath", frozenset("C")), kind="statefulset", name="search")
    report = impact([Change("ns/app", dict.fromkeys("ABC", "changes"))], web, search).report()
    assert report == [
        "ns/app: A, B change",
        f"  deployment/web       env      {OLD}",
        "ns/app: C changes",
        f"  statefulset/search   subPath  {OLD}",
    ]
    assert rows("\n".join(impact([Change("ns/app", None)], web).report()))[0] == "ns/app is removed"


@pytest.mark.parametrize(
    ("before", "after", "complete", "expected"),
    [
        ([{"A": "1", "B": "1"}], {"A": "1", "B": "2"}, True, {"B": "changes"}),
        ([{"A": "1"}], {"B": "1"}, True, {"A": "is removed", "B": "is added"}),
        ([{"A": "1"}], {"A": UNKNOWN}, True, {"A": "may change"}),
        ([{"A": "1"}], {}, False, {"A": "may change"}),
        ([{"A": "1"}, {"A": "2"}], {"A": "1"}, True, {"A": "changes"}),
    ],
)
def test_changed_keys(before, after, complete, expected):
    snapshots = [{"revision": "", "digests": each} for each in before]
    assert changed_keys(snapshots, after, complete=complete) == expected
