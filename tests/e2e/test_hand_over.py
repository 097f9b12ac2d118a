"""Secrets that leave a stack, and stay in the cluster."""

from tests.e2e.harness import OWNER
from tests.support import CANARY, assert_no_warning, items, output


def test_one_update_lets_go_and_one_adopts(new_project, live):
    old, new = (new_project(name).init(name) for name in ("old", "new"))
    for project in (old, new):
        project.provider("random", "generated", values={"db": {}})
        project.manifest("app", provider="random", secrets=[{"items": items(db="PASSWORD")}])
    old.manifest("stays", static={"A": "1"}, entry={"dependsOn": ["app"]})
    old.up()
    data, before, events = old.learn(live), live.all(), live.watch()
    new.config("adopt", "true")
    assert f'run `pulumi up` there with "{live.name}/app" in "handOver"' in new.up(fails=True)

    old.config("handOver", f"{live.name}/app")
    assert f'can now take "{live.name}/app"' in old.preview()
    assert live.all() == before
    assert_no_warning(old.up())
    assert OWNER not in live.get()["metadata"].get("annotations", {})
    assert list(old.outputs()["secrets"]) == [f"{live.name}/stays"]

    new.up()
    old.destroy()
    assert (live.data(), live.uid()) == (data, before["app"]["metadata"]["uid"])
    assert list(live.all()) == ["app"]
    assert events().count("DELETED") == 1


def test_a_hand_over_that_fails_halfway_is_completed(project, live):
    outputs = [output(name, live.name) for name in ("app", "copy")]
    project.manifest("app", static={"TOKEN": CANARY}, outputs=outputs)
    project.manifest("stays", static={"A": "1"})
    project.up()
    events = live.watch()

    project.remove("app")
    project.component('hand_over=["*/ap", "*/copy"]', name="tazuna")
    assert f'would delete "{live.name}/app"' in project.up("--continue-on-error", fails=True)

    project.patch("""
        import pulumi
        from tazuna_pulumi.infra.steps import write

        async def fail(*_):
            raise pulumi.RunError("the update ends here")

        write.write_secrets = fail
    """)
    project.component('hand_over=["*/app", "*/copy"]', name="tazuna")
    assert "the update ends here" in project.up("--continue-on-error", fails=True)
    project.write("patch.py", "")
    project.up()

    project.component(name="tazuna")
    project.up()
    secrets = [name for kind, name in project.resources() if kind.endswith(":Secret")]
    assert secrets == [f"tazuna/{live.name}/stays"]
    marked = [name for name, each in live.all().items() if "annotations" in each["metadata"]]
    assert (marked, live.data("copy")) == (["stays"], {"TOKEN": CANARY})
    assert "DELETED" not in events()
