"""Going back to the previous `rotation` of a generated value, on the real engine."""

import json
import re

import pytest

from tests.support import items, wait_until
from tests.workloads import env, workload

PREVIOUS = {"db.previous": {"mapTo": "OLD", "optional": True}}
BOTH_WAYS = 'give "rotation" a text that it has not had\n *to bring the previous value back, '


def declare(project, **recipe):
    project.provider("random", "generated", values={"db": recipe})


def swapped(data):
    return {"PASSWORD": data["OLD"], "OLD": data["PASSWORD"]}


@pytest.fixture
def project(project):
    declare(project)
    project.manifest("app", provider="random", secrets=[{"items": items(db="PASSWORD") | PREVIOUS}])
    return project


@pytest.fixture
def rotated(project, live):
    """Deploys a value without a rotation, then the rotation "2", and gives the live data."""
    project.up()
    declare(project, rotation="2", length=20)
    project.up()
    return project.learn(live)


def test_a_revert_is_refused_until_restore_brings_the_value_back(project, live, rotated):
    project.config("restart", "true")
    live.add(workload("deployment/web", env("PASSWORD")))
    before = live.all(), project.urn(":GeneratedValue", "tazuna/random/db")
    declare(project)
    for run in project.preview, project.up:
        said = run(fails=True)
        assert re.search(r'tazuna\.yaml:\d+:\d+: error: generated:random/db: .* "2" to ""', said)
        assert re.search(f'{BOTH_WAYS}add "restore: true"', said)
    assert live.all() == before[0]

    declare(project, restore=True)
    said = project.pulumi("up", "--yes", "--diff")
    assert "this restores the previous value of generated:random/db" in said
    assert "other settings" not in said
    assert live.data() == project.outputs()["values"]["app"] == swapped(rotated)
    project.pulumi("up", "--yes", "--expect-no-changes")

    declare(project, rotation="2", restore=True)
    assert '"restore" is left over' in project.up(fails=True)
    declare(project, rotation="3", restore=True)
    said = project.up(fails=True)
    assert "has no value to restore" in said
    assert "other settings" not in said
    declare(project)
    project.up("--expect-no-changes")
    assert (live.data(), live.restarts()) == (swapped(rotated), {"deployment/web": 1})

    # The restore is undone, and the value comes back with the length that it was made with.
    declare(project, rotation="2", restore=True)
    assert "was made with other settings" in project.up("--replace", before[1])
    assert live.data() == rotated

    declare(project, rotation="3")
    project.up()
    assert project.learn(live)["OLD"] == rotated["PASSWORD"]
    declare(project)
    assert "whose value is gone" in project.up(fails=True)


def test_a_refusal_stops_the_deletes_and_only_leaves_other_values_alone(project, live):
    project.manifest("other", static={"A": "1"})
    project.manifest("dropped", static={"A": "1"})
    project.up()
    declare(project, rotation="2")
    project.up()
    rotated = project.learn(live)

    declare(project, restore=True)
    project.up("--config=only=other")
    assert live.data() == rotated
    project.up("--config=only=app")
    assert live.data() == swapped(rotated)
    project.pulumi("config", "rm", "only")

    before = live.all()
    declare(project, rotation="2")
    project.remove("dropped")
    assert re.search(f"{BOTH_WAYS}first run", project.up("--continue-on-error", fails=True))
    assert live.all() == before


def test_a_new_stack_and_one_that_never_rotated_work_with_the_same_file(project, live):
    declare(project, rotation="2", restore=True)
    project.up()
    only = project.learn(live)
    project.up("--expect-no-changes")

    # This stack began with the rotation that the files now undo.
    declare(project, rotation="1", restore=True)
    assert "has had only one value in this stack, and keeps it" in project.up()
    declare(project, rotation="1")
    project.up("--expect-no-changes")
    assert live.data() == only


def test_a_restore_that_fails_halfway_is_finished_by_the_next_up(project, live, rotated):
    def admits():
        path = f"/api/v1/namespaces/{live.name}/secrets/app?dryRun=All"
        patch = {"stringData": {"PASSWORD": "another"}}
        return live.api.request("PATCH", path, patch, "application/merge-patch+json")[0] == 200

    head = {"apiVersion": "admissionregistration.k8s.io/v1", "metadata": {"name": live.name}}
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["secrets"]}
    elsewhere = f"request.namespace != '{live.name}'"
    policy = {
        "matchConstraints": {"resourceRules": [rule | {"operations": ["UPDATE"]}]},
        "validations": [{"expression": f"{elsewhere} || object.data == oldObject.data"}],
    }
    binding = {"policyName": live.name, "validationActions": ["Deny"]}
    for kind, spec in (("Policy", policy), ("PolicyBinding", binding)):
        body = head | {"kind": f"ValidatingAdmission{kind}", "spec": spec}
        live.kubectl("create", "-f", "-", stdin=json.dumps(body))
    wait_until(lambda: not admits())

    declare(project, restore=True)
    said = project.up(fails=True)
    assert "this restores" in said
    assert live.data() == rotated
    live.kubectl("delete", "validatingadmissionpolicybinding", live.name)
    wait_until(admits)
    assert "this restores" not in project.up()
    assert live.data() == swapped(rotated)


def test_a_state_from_before_a_restore_is_older_and_adopt_catches_up(project, live, rotated):
    project.write("old.json", project.pulumi("stack", "export"))
    declare(project, restore=True)
    project.up()
    project.pulumi("stack", "import", "--file=old.json")
    assert "the stack's state is older than the cluster" in project.up(fails=True)
    project.up("--config=adopt=true")
    assert live.data() == project.outputs()["values"]["app"] == swapped(rotated)

    declare(project, rotation="2", restore=True)
    assert '"restore" is left over' in project.up(fails=True)


def test_a_value_that_an_alias_hides_does_not_go_back_unexamined(project, live, rotated):
    project.needs_aliases()
    project.component(f"opts=ResourceOptions(aliases=[{project.urn(':Secrets', 'tazuna')!r}])")
    declare(project)
    assert "an alias hides this value from the checks" in project.up(fails=True)
    assert live.data() == rotated

    project.component('opts=ResourceOptions(aliases=[pulumi.Alias(name="app")])', name="tazuna")
    assert re.search(BOTH_WAYS, project.up(fails=True))
    declare(project, restore=True)
    project.up()
    assert live.data() == swapped(rotated)
