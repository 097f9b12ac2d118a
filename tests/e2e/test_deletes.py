"""Deletes that nobody meant: after a typo, and under `destroy`."""

import json

from tests.support import CANARY


def test_a_typo_removes_nothing(project, live):
    project.values(TOKEN=CANARY)
    project.manifest("other", static={"A": "1"}, entry={"tags": ["on"]})
    project.manifests["app"]["tags"] = ["on"]
    project.save()
    project.component('tags=["on"]')
    project.up()
    before = live.all()

    for file, right, wrong in [
        ("app.yaml", "secrets:", "secret:"),
        ("tazuna.yaml", "tags:", "tag:"),
    ]:
        text = (project.folder / file).read_text()
        project.write(file, text.replace(right, wrong, 1))
        assert f'unknown field "{wrong[:-1]}"' in project.up("--continue-on-error", fails=True)
        assert live.all() == before
        project.write(file, text)


def test_a_doubt_about_what_arrives_late_removes_no_key_and_writes_no_value(project, live):
    project.provider("stack", "pulumi")
    project.manifest("app", provider="stack", static={"A": "1"}, secrets=[{"all": True}])
    program = 'TazunaSecrets("app", inputs={{"stack": pulumi.Output.from_input({})}})'
    project.program(program.format({"TOKEN": "late"}))
    project.up()
    project.program(program.format({}))
    assert '"all" finds no field' in project.up(fails=True)
    project.program("import asyncio\n" + program.format("asyncio.sleep(3, {})"))
    assert '"all" finds no field' in project.preview(fails=True)
    project.program(program.format({"TOKEN": "op://vault/item/field"}))
    assert "a 1Password reference" in project.up(fails=True)
    assert live.data() == {"A": "1", "TOKEN": "late"}


def test_the_guard_stops_a_destroy_in_another_cluster(project, live, elsewhere):
    elsewhere.create("app", {"TOKEN": "a stranger's"})
    project.values(TOKEN=CANARY)
    project.kubeconfig(live.cluster.config("prod"), current="prod")
    project.pulumi("up", "--yes")
    before = live.all(), elsewhere.all()

    project.kubeconfig(elsewhere.cluster.config("prod"), current="prod")
    for flags in ((), ("--continue-on-error",)):
        assert f"now points at {elsewhere.cluster.server}" in project.destroy(*flags, fails=True)
    project.env["KUBECONFIG"] = "missing"
    assert "pulumi state delete" in project.destroy(fails=True)
    project.preview()
    assert (live.all(), elsewhere.all()) == before

    project.kubeconfig(live.cluster.config("prod"), elsewhere.cluster.config(), current="b")
    project.destroy()
    assert (live.all(), elsewhere.all()) == ({}, before[1])


def test_the_guard_stops_the_deletion_of_another_stacks_secret(project, take_over, live):
    project.values(TOKEN=CANARY)
    project.manifest("other", static={"A": "1"})
    kubeconfig = json.dumps(live.cluster.config() | {"preferences": {}, "x-note": CANARY})
    project.component(f"kubeconfig={kubeconfig!r}")
    project.up()
    take_over()
    before = live.all()

    assert "belongs to another stack or component" in project.destroy(fails=True)
    # Newer engines interrupt a program after any failed delete, and this one has no component to
    # keep Python's traceback away.
    project.program("import signal; signal.signal(signal.SIGINT, signal.SIG_DFL)")
    assert "nothing was deleted" in project.up("--continue-on-error", fails=True)
    assert live.all() == before

    for urn in (project.urn("DeleteGuard"), project.urn(":Secret", f"app/{live.name}/app")):
        project.pulumi("state", "delete", "--yes", urn)
    project.destroy()
    assert live.all() == {"app": before["app"]}


def test_turning_the_guard_on_and_off_deletes_nothing(project, live):
    project.values(TOKEN=CANARY)
    project.manifest("other", static={"A": "1"})
    project.component("guard_deletes=False")
    project.up()
    before = live.all()

    project.component()
    project.up()
    project.preview("--expect-no-changes")
    assert live.all() == before

    project.remove("other")
    project.up()
    guard = project.resources()[project.own_type("DeleteGuard"), "app"]
    assert guard["outputs"]["secrets"] == [f"{live.name}/app"]

    project.component("guard_deletes=False")
    project.up()
    assert live.all() == {"app": before["app"]}
    assert not any("DeleteGuard" in kind for kind, _ in project.resources())
