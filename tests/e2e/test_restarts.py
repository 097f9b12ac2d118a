"""Restarting the workloads that would keep an old value."""

import json

import pytest

from tests.support import CANARY, assert_no_canary, items, output, wait_until
from tests.workloads import env, env_from, rows, sub_path, volume, workload

WEB = {"deployment/web": 1}


@pytest.fixture
def deployed(project, live):
    """Deploys "app" with `restart` on, and adds deployment/web, which uses its TOKEN."""
    project.values(TOKEN=CANARY, OTHER="1")
    project.config("restart", "true")
    project.up()
    live.add(workload("deployment/web", env("TOKEN")))


def test_the_deployment_controller_rolls_once_for_two_changed_secrets(project, live):
    def replica_sets():
        _, reply = live.api.request("GET", f"/apis/apps/v1/namespaces/{live.name}/replicasets")
        return len(reply["items"])

    def has_caught_up():
        web = live.workload("deployment/web")
        return web["status"].get("observedGeneration") == web["metadata"]["generation"]

    def declare(value):
        project.values(TOKEN=value)
        project.manifest("db", secrets=[{"items": items("TOKEN")}], entry={"dependsOn": ["app"]})

    declare(CANARY)
    project.config("restart", "true")
    project.up()
    live.add(workload("deployment/web", env("TOKEN"), sub_path("TOKEN", "db")))
    with live.cluster.controllers("deployment"):
        wait_until(has_caught_up)
        declare(f"{CANARY}2")
        assert rows(project.preview()).count("deployment/web env will be restarted") == 1
        assert replica_sets() == 1
        assert project.pulumi("up", "--yes").count(f"restarted deployment/web in {live.name}")
        project.pulumi("up", "--yes", "--expect-no-changes")
        wait_until(has_caught_up)
        assert replica_sets() == 2

    web = live.workload("deployment/web")
    versions = {name: each["metadata"]["resourceVersion"] for name, each in live.all().items()}
    # These are the versions after the writes, so the restart came after both.
    assert web["spec"]["template"]["metadata"]["annotations"] == {
        "tazuna-pulumi/restarted-for": f"app@{versions['app']},db@{versions['db']}"
    }
    assert "tazuna-pulumi-restart" in [each["manager"] for each in web["metadata"]["managedFields"]]
    assert_no_canary(json.dumps(web))


@pytest.mark.usefixtures("deployed")
def test_exactly_those_that_would_keep_an_old_value_are_restarted(project, live):
    on_delete = {"type": "OnDelete"}
    live.add(
        workload("statefulset/search", sub_path("TOKEN")),
        workload("daemonset/agent", env_from()),
        workload("deployment/paused", env("TOKEN"), paused=True),
        workload("statefulset/manual", env("TOKEN"), updateStrategy=on_delete),
        workload("deployment/files", volume()),
        workload("deployment/other", env("OTHER")),
        workload("cronjob/report", env("TOKEN")),
        workload("job/migrate", env("TOKEN")),
    )
    project.values(TOKEN="rotated", OTHER="1")
    printed = "\n".join(rows(project.up()))
    assert "deployment/paused env is paused" in printed
    assert "statefulset/manual env has the strategy OnDelete" in printed
    held = ["deployment/paused", "statefulset/manual"]
    restarted = ["deployment/web", "statefulset/search", "daemonset/agent", *held]
    assert live.restarts() == dict.fromkeys(restarted, 1)


@pytest.mark.usefixtures("deployed")
def test_a_workload_whose_new_pods_could_not_start_is_not_restarted(project, live):
    live.create("theirs", {"A": "1"})
    live.edit("app", ADDED="1")
    live.add(
        workload("deployment/whole", env("TOKEN"), env("ADDED"), env_from("theirs")),
        workload("deployment/lenient", env("TOKEN"), env_from("gone", optional=True)),
        workload("deployment/no-secret", env("TOKEN"), env_from("gone")),
        workload("deployment/no-key", env("TOKEN"), env("GONE")),
    )
    project.values(TOKEN="rotated", OTHER="1")
    spared = f"env is not restarted, as new pods could not start without {live.name}"
    for printed in (project.preview(), project.up()):
        assert f"deployment/no-secret {spared}/gone" in rows(printed)
        assert f"deployment/no-key {spared}/app/GONE" in rows(printed)
    assert live.restarts() == WEB | {"deployment/whole": 1, "deployment/lenient": 1}


def test_nothing_restarts_without_a_change_of_data(project, live):
    live.create("app", {"TOKEN": CANARY})
    live.add(workload("deployment/web", env_from()))
    project.values(TOKEN=CANARY)
    project.component("adopt=True, restart=True")
    project.pulumi("up", "--yes")

    project.component()
    project.values(TOKEN="rotated while it was off")
    project.up()
    project.component("restart=True")
    project.pulumi("up", "--yes")
    project.pulumi("up", "--yes", "--expect-no-changes")

    labelled = output("app", live.name, labels={"a": "b"}, annotations={"c": "d"})
    project.manifest("app", secrets=[{"items": items("TOKEN")}], outputs=[labelled])
    project.pulumi("up", "--yes")
    live.edit("app", THEIRS="1")
    project.up("--refresh")

    project.values(TOKEN="not deployed")
    assert "will be restarted" in project.preview()
    project.pulumi("refresh", "--yes")
    assert live.restarts() == {}


@pytest.mark.usefixtures("deployed")
def test_a_refresh_that_runs_the_program_restarts_nothing(project, live):
    project.needs("refresh", "--run-program")
    live.edit("app", TOKEN="edited")
    project.values(TOKEN="not deployed", OTHER="1")
    project.pulumi("refresh", "--yes", "--run-program")
    assert (live.data()["TOKEN"], live.restarts()) == ("edited", {})
    project.up()
    assert (live.data()["TOKEN"], live.restarts()) == ("not deployed", WEB)


@pytest.mark.usefixtures("deployed")
def test_undoing_an_edit_restarts_the_pods_that_may_have_read_it(project, live):
    def undo(*flags):
        assert "deployment/web env will be restarted" in rows(project.preview(*flags))
        project.up(*flags)
        assert live.data()["TOKEN"] == CANARY
        return live.restarts()["deployment/web"]

    live.edit("app", TOKEN="edited")
    assert "restarted" not in project.pulumi("up", "--yes", "--expect-no-changes")
    assert undo("--refresh") == 1
    live.edit("app", TOKEN="edited")
    project.pulumi("refresh", "--yes")
    assert undo() == 2
    live.edit("app", TOKEN="edited")
    project.values(TOKEN=CANARY, OTHER="the plugin writes all keys when one changes")
    assert undo() == 3


def test_a_secrets_own_setting_wins(project, live):
    def declare(value, **settings):
        outputs = [output(name, live.name, restart=each) for name, each in settings.items()]
        project.manifest("app", static={"A": value}, outputs=outputs)

    settings = {"yes": True, "no": False, "some": ["deployment/grafana", "daemonset/gone"]}
    declare("1", **settings)
    project.up()
    live.add(*(workload(f"deployment/{name}", env("A", name)) for name in settings))
    live.add(workload("deployment/grafana"))

    for count, component in enumerate(("false", "true"), 1):
        project.config("restart", component)
        declare(component, **settings)
        printed = project.up()
        assert "deployment/grafana listed will be restarted" in rows(printed)
        assert f'warning: "{live.name}/some" lists daemonset/gone under "restart", but' in printed
        assert live.restarts() == {"deployment/yes": count, "deployment/grafana": count}


def test_a_workload_that_rolls_by_its_revision_is_left_to_that(project, live):
    metadata = {"namespace": live.name, "annotations": {"pulumi.com/skipAwait": "true"}}
    body = workload("deployment/web", env("TOKEN"), metadata=metadata)
    project.program(f"""
        app, spec = TazunaSecrets("app", restart=True), {body["spec"]}
        spec["template"]["metadata"]["annotations"] = {{"r": app.revisions["{live.name}/app"]}}
        k8s.apps.v1.Deployment("web", metadata={body["metadata"]}, spec=spec)
    """)
    project.values(TOKEN=CANARY)
    project.up()
    project.values(TOKEN="rotated")
    assert "deployment/web env rolls by its revision" in rows(project.preview())
    project.up()
    assert live.restarts() == WEB
    assert "restarted-for" not in json.dumps(live.workload("deployment/web"))


@pytest.mark.usefixtures("deployed")
def test_a_patch_that_fails_fails_the_run_and_the_next_up_makes_up_for_it(project, live):
    def admits():
        patch = {"spec": {"template": {"metadata": {"annotations": {"a": "b"}}}}}
        path = live.path("deployment/frozen") + "?dryRun=All"
        return live.api.request("PATCH", path, patch, "application/merge-patch+json")[0] == 200

    live.add(workload("deployment/frozen", env("TOKEN")))
    head = {"apiVersion": "admissionregistration.k8s.io/v1", "metadata": {"name": live.name}}
    rule = {"apiGroups": ["apps"], "apiVersions": ["v1"], "resources": ["deployments"]}
    rule |= {"operations": ["UPDATE"], "resourceNames": ["frozen"]}
    policy = {
        "matchConstraints": {"resourceRules": [rule]},
        "validations": [{"expression": "object.spec == oldObject.spec"}],
    }
    binding = {"policyName": live.name, "validationActions": ["Deny"]}
    for kind, spec in (("Policy", policy), ("PolicyBinding", binding)):
        body = head | {"kind": f"ValidatingAdmission{kind}", "spec": spec}
        live.kubectl("create", "-f", "-", stdin=json.dumps(body))
    wait_until(lambda: not admits())

    project.values(TOKEN="rotated", OTHER="1")
    for flags in (["--target=**Secret::**"], []):
        failure = project.up(*flags, fails=True)
        assert "cannot restart deployment/frozen" in failure
        assert "the next `pulumi up` restarts them" in failure
        assert (live.data()["TOKEN"], live.restarts()) == ("rotated", WEB)

    live.kubectl("delete", "validatingadmissionpolicybinding", live.name)
    wait_until(admits)
    assert {
        f"{live.name}/app: TOKEN changed in an earlier update",
        "deployment/frozen env will be restarted",
        "deployment/web env was restarted already",
    } <= set(rows(project.preview()))
    project.pulumi("up", "--yes")
    assert live.restarts() == WEB | {"deployment/frozen": 1}

    live.add(workload("deployment/newer", env("TOKEN")))
    assert "restarted" not in project.pulumi("up", "--yes", "--expect-no-changes")
    assert live.restarts() == WEB | {"deployment/frozen": 1}


@pytest.mark.usefixtures("deployed")
def test_an_update_of_some_resources_restarts_only_for_what_it_writes(project, live):
    project.manifest("db", static={"A": "1"})
    project.up()
    live.add(workload("deployment/db", env("A", "db")))
    project.values(TOKEN="rotated", OTHER="1")
    project.manifest("db", static={"A": "2"})
    project.up(f"--target=**Secret::**/{live.name}/app")
    assert (live.data("db"), live.restarts()) == ({"A": "1"}, WEB)
    assert "deployment/db env will be restarted" in rows(project.preview())
    project.up()
    assert live.restarts() == WEB | {"deployment/db": 1}


@pytest.mark.usefixtures("deployed")
def test_an_update_plan_holds_for_a_rotation_with_restarts(project, live):
    project.env["PULUMI_EXPERIMENTAL"] = "true"
    project.values(TOKEN="rotated", OTHER="1")
    project.preview("--save-plan=plan.json")
    project.up("--plan=plan.json")
    assert live.restarts() == WEB


def test_generated_and_late_values_restart_too(project, live):
    def declare(rotation, late):
        values = {"db": {"rotation": rotation}}
        project.provider("random", "generated", values=values)
        made = [{"items": items("db")}]
        project.manifest("app", provider="random", secrets=made)
        project.provider("stack", "pulumi")
        project.manifest("late", provider="stack", secrets=[{"items": items("A")}])
        text = f"Later({late!r}, {late!r}).text"
        project.component(f'restart=True, inputs={{"stack": {{"A": {text}}}}}')

    declare("1", "first")
    project.up()
    live.add(workload("deployment/web", env_from()), workload("deployment/late", env_from("late")))
    assert "restarted" not in project.pulumi("up", "--yes")
    declare("2", "first")
    assert "deployment/web envFrom will be restarted" in rows(project.pulumi("up", "--yes"))
    assert live.restarts() == WEB
    declare("2", "second")
    assert "deployment/late envFrom will be restarted" in rows(project.preview())
    project.up()
    assert live.restarts() == WEB | {"deployment/late": 1}
