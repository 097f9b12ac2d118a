"""Updates that are killed, lose their API server or wait for a source that hangs."""

import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from devtools.cluster import Cluster
from tests.e2e.harness import Namespace
from tests.support import CANARY, is_running, items, wait_until
from tests.workloads import env, workload


@pytest.fixture
def environment():
    """The ordinary one, in which a program is a descendant of the CLI."""
    return Path(sys.prefix)


def kill_with_descendants(pid, *, spare=()):
    """SIGKILL for a process that the test started, and for all that it started."""
    rows = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            _, parent, group = stat.read_text().rpartition(")")[2].split()[:3]
            rows.append((int(stat.parent.name), int(parent), int(group)))
    spared_groups = {group for each, _, group in rows if each in spare}
    family = [pid]
    for parent in family:
        family += [
            each for each, ppid, group in rows if ppid == parent and group not in spared_groups
        ]
    for each in family:
        with suppress(ProcessLookupError):
            os.kill(each, signal.SIGKILL)


def test_an_update_that_is_killed_midway_converges(project, live, tmp_path):
    for number in range(30):
        project.manifest(f"s{number}", static={"A": CANARY})
    update = project.start("up", "--yes", "--skip-preview", "--parallel=4")
    wait_until(lambda: len(live.all()) >= 3, seconds=120)
    kill_with_descendants(update.pid)
    update.communicate()
    created = {name: each["metadata"]["uid"] for name, each in live.all().items()}
    assert len(created) < 30

    # A kill in the middle of a checkpoint empties these, so the test always starts from there.
    sidecars = list(tmp_path.glob("backend/.pulumi/stacks/*/*.attrs"))
    assert sidecars
    for each in sidecars:
        each.write_text("")
    assert "failed to load checkpoint: EOF" in project.pulumi("cancel", "--yes", fails=True)
    for each in sidecars:
        each.unlink()

    project.pulumi("cancel", "--yes")
    project.pulumi("refresh", "--yes", "--skip-preview", "--clear-pending-creates")
    project.config("adopt", "true")
    project.up()

    assert len(live.all()) == 30
    assert {name: live.uid(name) for name in created} == created
    project.destroy()
    assert live.all() == {}


@pytest.mark.once("only the warm environment can patch the plugin")
def test_the_restarts_of_an_update_that_is_killed_after_its_writes_are_made_up_for(project, live):
    project.values(TOKEN=CANARY)
    project.component("restart=True")
    project.up()
    live.add(workload("deployment/web", env("TOKEN")))
    reached = project.folder / "reached"
    project.patch(f"""
        import pathlib, time
        from tazuna_pulumi.kube.workloads import WorkloadsApi
        WorkloadsApi.restart = lambda *_: (pathlib.Path({str(reached)!r}).touch(), time.sleep(600))
    """)
    project.component("restart=True")
    project.values(TOKEN="rotated")
    update = project.start("up", "--yes", "--skip-preview")
    wait_until(reached.exists, seconds=120)
    kill_with_descendants(update.pid)
    update.communicate()
    assert (live.data(), live.restarts()) == ({"TOKEN": "rotated"}, {})

    project.patch("")
    project.pulumi("cancel", "--yes")
    project.pulumi("refresh", "--yes")
    for _ in range(2):
        project.up()
        assert live.restarts() == {"deployment/web": 1}


def test_an_update_without_its_api_server_publishes_nothing_and_converges(project, tmp_path):
    with Cluster(tmp_path / "own", os.environ, "own").running() as cluster:
        live = Namespace(cluster, project.namespace)
        project.env["KUBECONFIG"] = str(cluster.kubeconfig)
        project.values(TOKEN=CANARY)
        project.up()
        uid, outputs = live.uid(), project.outputs()

        cluster.stop_api_server()
        project.values(TOKEN="rotated")
        assert "could not be examined: cannot reach" in project.up(fails=True)
        assert project.outputs() == outputs

        cluster.start_api_server()
        project.up()
        assert (live.data(), live.uid()) == ({"TOKEN": "rotated"}, uid)


@pytest.mark.parametrize("end", ["timeout", "kill"])
def test_a_hanging_op_is_not_left_behind(project, live, op, end):
    op.item("db", {"password": CANARY})
    project.manifest(
        "app", provider="", secrets=[{"uri": "op://h/prod/db", "items": items("password")}]
    )
    op.fail(hang=True)
    if end == "timeout":
        project.env["TAZUNA_PULUMI_TIMEOUT"] = "3"
        assert '"op" timed out after 3 s' in project.up(fails=True)
        del project.env["TAZUNA_PULUMI_TIMEOUT"]
    else:
        update = project.start("up", "--yes", "--skip-preview")
        wait_until(op.calls, seconds=120)
        kill_with_descendants(update.pid, spare=[op.calls()[0]["pid"]])
        update.communicate()
        project.pulumi("cancel", "--yes")
    (call,) = op.calls()
    wait_until(lambda: not is_running(call["pid"]))

    op.recover()
    project.up()
    assert live.data() == {"password": CANARY}
