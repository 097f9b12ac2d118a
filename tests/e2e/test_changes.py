"""Rotation, removal, reorganised files, rollouts and drift."""

import json

from tests.e2e.harness import Namespace
from tests.support import CANARY, ROOT, assert_no_warning, items, output


def test_a_changed_value_is_updated_in_place(project, live):
    project.values(TOKEN=f"{CANARY}1", KEPT=CANARY)
    project.up()
    uid, revision, events = live.uid(), project.revision(), live.watch()

    project.values(TOKEN=f"{CANARY}2", KEPT=CANARY)
    (step,) = project.plan()[0].values()
    assert (step["op"], list(step["detailedDiff"])) == ("update", ["data.TOKEN"])
    assert "TOKEN" in project.preview()
    project.up("--diff")

    assert live.data() == {"TOKEN": f"{CANARY}2", "KEPT": CANARY}
    assert live.uid() == uid
    assert set(events()) == {"MODIFIED"}
    assert project.revision() != revision


def test_only_what_is_removed_goes(project, live):
    outputs = [output("app", live.name), output("copy", live.name)]
    project.manifest("app", static={"A": "1", "B": "2"}, outputs=outputs)
    project.manifest("other", static={"C": "3"})
    project.manifest("kept", static={"D": "4"})
    project.up()
    before = live.all()

    project.manifest("app", static={"A": "1"})
    project.remove("other")
    project.up()

    assert set(live.all()) == {"app", "kept"}
    assert (live.data(), live.uid()) == ({"A": "1"}, before["app"]["metadata"]["uid"])
    assert live.get("kept") == before["kept"]


def test_reorganising_manifests_changes_no_secret_and_no_revision(project, live):
    outputs = [output("one", live.name), output("two", live.name)]
    project.manifest("both", static={"A": CANARY, "B": "2"}, outputs=outputs)
    project.manifest("last", static={"C": "3"})
    project.up()
    before, summaries = live.all(), project.outputs()["secrets"]

    project.remove("both")
    project.manifest("second", static={"B": "2", "A": CANARY}, outputs=outputs[1:])
    project.manifest("first", static={"A": CANARY, "B": "2"}, outputs=outputs[:1])
    project.write("moved/here.yaml", (project.folder / "last.yaml").read_text())
    project.manifests["last"] |= {"name": "renamed", "path": "moved/here.yaml"}
    project.save()
    assert project.plan()[0] == {}
    project.up()

    assert live.all() == before
    revisions = {secret: each["revision"] for secret, each in project.outputs()["secrets"].items()}
    assert revisions == {secret: each["revision"] for secret, each in summaries.items()}


def test_the_rollout_example_restarts_a_workload_exactly_when_the_data_changes(example, cluster):
    project = example(ROOT / "examples" / "rollout").init()
    live = Namespace(cluster, "rollout-example", create=False)

    def deployment():
        return live.api.request("GET", f"/apis/apps/v1/namespaces/{live.name}/deployments/app")[1]

    def annotation(resource):
        return resource["spec"]["template"]["metadata"]["annotations"][
            "example.com/secret-revision"
        ]

    project.preview()
    assert_no_warning(project.up())
    first = annotation(deployment())

    manifest = project.folder / "app-config.yaml"
    manifest.write_text(manifest.read_text() + "        labels: {only: metadata}\n")
    assert list(project.plan()[0]) == ["app/rollout-example/app-config"]

    project.write("example.env", f"API_TOKEN={CANARY}\n")
    planned = annotation(project.plan()[0]["app"]["newState"]["inputs"])
    project.up()
    assert annotation(deployment()) == planned != first
    written = [
        each["metadata"]["resourceVersion"] for each in (live.get("app-config"), deployment())
    ]
    assert int(written[0]) < int(written[1])


def test_equal_data_in_two_stacks_has_different_revisions(project, live):
    project.values(TOKEN="weak")
    project.up()
    first = project.revision()
    live.delete("app")
    project.init("second").up()
    assert project.revision() != first


def test_drift_is_detected_and_repaired(project, live):
    project.values(TOKEN=CANARY)
    project.up()
    project.preview("--refresh", "--expect-no-changes")

    for damage in (lambda: live.edit("app", TOKEN=f"{CANARY}-edited"), lambda: live.delete("app")):
        damage()
        assert "no changes were expected" in project.preview(
            "--refresh", "--expect-no-changes", fails=True
        )
        project.up("--refresh")
        assert live.data() == {"TOKEN": CANARY}

    live.delete("app")
    project.values(TOKEN=f"{CANARY}-rotated")
    project.up("--refresh")
    assert live.data() == {"TOKEN": f"{CANARY}-rotated"}
    project.preview("--refresh", "--expect-no-changes")


def test_a_refresh_keeps_last_applied_out_of_the_state(project, live):
    project.values(TOKEN=CANARY)
    project.up()
    live.kubectl_apply("app", {"TOKEN": f"{CANARY}-by-kubectl"})
    assert CANARY in json.dumps(live.get()["metadata"]["annotations"])

    project.pulumi("refresh", "--yes", "--diff")
    project.pulumi("stack", "export")
    project.pulumi("up", "--yes", "--diff")
    assert live.data() == {"TOKEN": CANARY}


def test_a_preview_without_credentials_shows_added_and_removed_secrets(project, live, op):
    op.item("db", {"password": CANARY})
    entry = {"uri": "op://h/prod/db", "items": items("password")}
    for name in ("kept", "removed"):
        project.manifest(name, provider="", secrets=[entry])
    project.up()

    op.fail("You are not currently signed in.")
    project.remove("removed")
    project.manifest("added", provider="", secrets=[entry | {"all": True}])
    assert "not signed in" in project.preview(fails=True)

    project.config("fetchInPreview", "false")
    calls = len(op.calls())
    steps = {name.rpartition("/")[2]: step["op"] for name, step in project.plan()[0].items()}
    guard = {"tazuna": "update"}
    assert steps == {"added": "create", "removed": "delete", "kept": "update", **guard}
    assert len(op.calls()) == calls

    assert "not signed in" in project.pulumi("up", "--yes", fails=True)
    assert set(live.all()) == {"kept", "removed"}


def test_a_change_of_type_replaces_the_secret_and_keeps_it_with_adopt_on(project, live):
    project.config("adopt", "true")
    for kind in ("Opaque", "example.com/other"):
        project.manifest("app", static={"A": CANARY}, outputs=[output("app", live.name, type=kind)])
        project.pulumi("up", "--yes")
        assert (live.get()["type"], live.data()) == (kind, {"A": CANARY})
