"""Inline Automation API programs, whose environment is not that of the plugins."""

import json
import os
import subprocess
import sys

import pytest

from tests.support import CANARY, assert_no_canary

pytestmark = pytest.mark.once("inline Python programs")

SCRIPT = """
    import json, sys
    from pulumi import automation
    from tazuna_pulumi import TazunaSecrets

    arguments, env_vars, options = json.loads(sys.argv[1])

    def program():
        TazunaSecrets("app", **arguments)

    stack = automation.create_or_select_stack(
        "inline", "inline", program, opts=automation.LocalWorkspaceOptions(env_vars=env_vars)
    )
    try:
        stack.up(**options)
    except automation.CommandError as failure:
        sys.exit(str(failure))
"""


@pytest.fixture
def inline(new_project):
    project = new_project("project")
    project.values(TOKEN=CANARY)
    script = project.write("deploy.py", SCRIPT)

    def up(arguments, env_vars, *, fails=False, **options):
        done = subprocess.run(
            [sys.executable, script, json.dumps([arguments, env_vars, options])],
            cwd=project.folder,
            env=os.environ | project.env,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert bool(done.returncode) == fails, done.stderr
        assert_no_canary(done.stdout + done.stderr)
        return done.stderr

    project.up = up
    return project


def test_a_kubeconfig_in_env_vars_cannot_redirect_the_write(inline, live, elsewhere):
    elsewhere.create("app", {"TOKEN": "a stranger's"})
    before = elsewhere.all()
    inline.kubeconfig(live.cluster.config("prod"), current="prod")
    env_vars = {"KUBECONFIG": str(inline.write("other", elsewhere.cluster.config("prod")))}
    text = inline.up({"adopt": True}, env_vars, fails=True)
    assert f"but that of the Kubernetes plugin at {elsewhere.cluster.server}" in text
    assert (live.all(), elsewhere.all()) == ({}, before)

    inline.up({}, {})
    inline.values(TOKEN="rotated")
    assert "cannot verify" in inline.up({}, env_vars, fails=True, target=["**Secret::**"])
    inline.up({"kubeconfig": inline.env["KUBECONFIG"]}, env_vars)
    assert (live.data(), elsewhere.all()) == ({"TOKEN": "rotated"}, before)


def test_outside_an_activated_environment_the_cli_must_be_told_the_python(inline, live):
    folders = os.environ["PATH"].split(os.pathsep)
    others = [each for each in folders if each != os.path.dirname(sys.executable)]
    inline.env["PATH"] = os.pathsep.join(others)
    inline.up({}, {"PULUMI_PYTHON_CMD": sys.executable})
    assert live.data() == {"TOKEN": CANARY}


LEFT_BEHIND = """
    import gc, json, os, threading
    from pulumi import automation
    from tazuna_pulumi import TazunaSecrets
    from tazuna_pulumi.core.values import Value

    def sockets():
        links = (os.path.realpath(f"/proc/self/fd/{fd}") for fd in os.listdir("/proc/self/fd"))
        return sum("socket:" in link for link in links)

    def after(program):
        stack = automation.create_or_select_stack("inline", "inline", program)
        stack.preview()
        stack.up()
        for _ in range(200):
            gc.collect()
            if threading.active_count() == 1:
                break
            threading.Event().wait(0.05)
        kept = [each for each in gc.get_objects() if type(each) in (TazunaSecrets, Value)]
        return {"threads": threading.active_count(), "sockets": sockets(), "objects": len(kept)}

    print(json.dumps([after(lambda: None), after(lambda: TazunaSecrets("app").export())]))
"""


def test_a_run_leaves_no_thread_socket_or_value_behind(inline, live):
    done = subprocess.run(
        [sys.executable, inline.write("count.py", LEFT_BEHIND)],
        cwd=inline.folder,
        env=os.environ | inline.env,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert live.data() == {"TOKEN": CANARY}, done.stderr
    empty, ours = json.loads(done.stdout)
    assert ours == empty
