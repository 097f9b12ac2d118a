"""Generated values on the real engine: what keeps them, what changes them, and adoption."""

import re

import pytest

from tests.e2e.harness import OWNER
from tests.support import CANARY, items

PREVIOUS = {"db.previous": {"mapTo": "OLD", "optional": True}}


def declare(project, **values):
    project.provider("random", "generated", values=values)


def use(project, name="app", **more):
    entries = [{"items": items(db="PASSWORD") | PREVIOUS}]
    project.manifest(name, provider="random", secrets=entries, **more)


def made(project):
    return {name for kind, name in project.resources() if kind.endswith(":GeneratedValue")}


@pytest.fixture
def project(project):
    declare(project, db={})
    use(project)
    project.component()
    return project


def test_only_a_change_of_rotation_makes_a_new_value(project, live):
    use(project, "copy")
    project.pulumi("up", "--yes", "--diff", "--debug")
    first = project.learn(live)
    assert re.fullmatch("[A-Za-z0-9]{32}", *first.values())
    assert live.data("copy") == project.outputs()["values"]["app"] == first
    project.pulumi("up", "--yes", "--refresh", "--expect-no-changes", "--debug")

    declare(project, db={"length": 20})
    project.manifests["app"]["name"] = "renamed"
    project.save()
    assert "was made with other settings, and stays as it is\n" in project.up()
    assert live.data() == first

    declare(project, db={"length": 20, "rotation": "2"})
    steps, _ = project.plan()
    assert {name: step["op"] for name, step in steps.items()} == dict.fromkeys(
        ["app/random/db", f"app/{live.name}/app", f"app/{live.name}/copy"], "update"
    )
    assert "other settings" not in project.up("--diff", "--debug")
    second = project.learn(live)
    assert (len(second["PASSWORD"]), second["OLD"]) == (20, first["PASSWORD"])

    declare(project, db={"length": 20, "rotaton": "2"})
    assert 'unknown field "rotaton"' in project.up(fails=True)
    declare(project, db={"length": 20, "rotation": "2"})
    project.up("--replace", project.urn(":GeneratedValue", "app/random/db"))
    assert live.data() == live.data("copy") == second


def test_a_rename_with_an_alias_and_a_move_keep_it(project, live, elsewhere):
    project.needs_aliases()
    configs = live.cluster.config(), elsewhere.cluster.config()
    project.kubeconfig(*configs, current="a")
    project.up()
    declare(project, db={"rotation": "2"})
    project.manifest("app", provider="random", secrets=[{"items": items("db", "db.previous")}])
    project.up()
    before = project.learn(live)

    project.component('opts=ResourceOptions(aliases=[pulumi.Alias(name="app")])', name="new")
    project.pulumi("up", "--yes")
    assert (live.data(), made(project)) == (before, {"new/random/db"})

    # A refused update rotates nothing.
    project.kubeconfig(*configs, current="b")
    declare(project, db={"rotation": "3"})
    assert "the kubeconfig now points at" in project.up(fails=True)
    declare(project, db={"rotation": "2"})

    project.component(f"move_to_cluster={elsewhere.cluster.server!r}", name="new")
    project.pulumi("up", "--yes")
    assert elsewhere.data() == before


def test_a_rename_that_is_refused_at_first_keeps_it_and_may_come_with_a_move(
    project, live, elsewhere
):
    project.needs_aliases()
    configs = live.cluster.config(), elsewhere.cluster.config()
    project.kubeconfig(*configs, current="a")
    project.up()
    project.kubeconfig(*configs, current="b")
    alias = 'opts=ResourceOptions(aliases=[pulumi.Alias(name="app")])'
    project.component(alias, name="new")
    assert "the kubeconfig now points at" in project.up(fails=True)
    project.component(f"move_to_cluster={elsewhere.cluster.server!r}, {alias}", name="new")
    project.up()
    assert elsewhere.data() == project.learn(live)
    assert made(project) == {"new/random/db"}


def test_a_value_that_an_alias_hides_from_the_checks_is_never_replaced(project, live, elsewhere):
    project.needs_aliases()
    configs = live.cluster.config(), elsewhere.cluster.config()
    project.kubeconfig(*configs, current="a")
    project.up()
    project.kubeconfig(*configs, current="b")
    move = f"move_to_cluster={elsewhere.cluster.server!r}"
    by_urn = f"opts=ResourceOptions(aliases=[{project.urn(':Secrets')!r}])"
    project.component(f"{move}, {by_urn}", name="new")
    assert "an alias hid it" in project.up(fails=True)
    assert "this stack has it as" in project.up(fails=True)
    assert elsewhere.all() == {}

    project.component(f'{move}, opts=ResourceOptions(aliases=[pulumi.Alias(name="new")])')
    project.up()
    assert elsewhere.data() == project.learn(live)


def test_a_failed_up_keeps_the_value_that_the_program_has_used(project, live):
    program = f"""
        app = TazunaSecrets("app")
        password = app.values["app"]["PASSWORD"]
        database = k8s.core.v1.Secret(
            "database",
            metadata={{"namespace": {live.name!r}, "name": "database"}},
            string_data={{"PASSWORD": password}},
        )
        k8s.core.v1.Secret(
            "clash",
            metadata={{"namespace": {live.name!r}, "name": "clash"}},
            opts=ResourceOptions(depends_on=[database]),
        )
    """
    project.program(program)
    live.create("clash", {})
    assert "already exists" in project.up(fails=True)
    used = project.learn(live, "database")
    live.delete("clash")
    project.up()
    assert live.data() == live.data("database") == used


def test_a_value_lives_as_long_as_its_declaration_and_its_loss_needs_consent(project, live):
    declare(project, db={}, never={})
    project.manifest("other", static={"A": "1"})
    project.up()
    before = project.learn(live)
    assert made(project) == {"app/random/db"}

    project.remove("app")
    project.pulumi("up", "--yes")
    use(project)
    project.up()
    assert live.data() == before

    lost = "generated:random/db: this value is no longer declared"
    declare(project, database={})
    project.manifest("app", provider="random", secrets=[{"items": items(database="PASSWORD")}])
    assert lost in project.preview(fails=True)
    assert lost in project.up(fails=True)
    assert (live.data(), made(project)) == (before, {"app/random/db"})
    project.component('allow_removal=["generated:random/db"]')
    steps, _ = project.plan()
    assert (steps["app/random/db"]["op"], steps["app/random/database"]["op"]) == (
        "delete",
        "create",
    )

    project.providers.pop()
    project.manifest("app", static={"A": "1"})
    project.pulumi("up", "--yes")
    assert made(project) == set()


def test_adopt_starts_with_the_live_value(project, live):
    url = {"URL": "db://app:{{ .PASSWORD }}@host"}
    live.create("app", {"PASSWORD": CANARY, "URL": f"db://app:{CANARY}@elsewhere"})
    use(project, templates=url)
    use(project, "new")
    assert "already exists" in project.up(fails=True)
    project.component("adopt=True")
    for run in project.preview, project.up:
        assert 'keys with another value: "URL"' in run(fails=True)
    assert made(project) == set()

    live.edit("app", URL=f"db://app:{CANARY}@host")
    live.create("new", {"PASSWORD": "another"})
    assert f'it differs in "{live.name}/app", "{live.name}/new"' in project.up(fails=True)

    live.delete("new")
    uid = live.uid()
    project.pulumi("up", "--yes", "--diff")
    assert (live.data()["PASSWORD"], live.uid()) == (CANARY, uid)
    assert live.data("new") == project.outputs()["values"]["new"] == {"PASSWORD": CANARY}
    project.component()
    project.up()
    assert live.data()["PASSWORD"] == CANARY


def test_under_adopt_a_key_can_come_from_another_provider_unchanged(project, live):
    project.values(PASSWORD=CANARY)
    project.up()
    outputs = project.outputs()

    project.manifest("app", provider="random", secrets=[{"items": items("db.previous")}])
    assert "there is none before the first rotation" in project.up(fails=True)
    assert (made(project), project.outputs()) == (set(), outputs)

    use(project)
    project.component("adopt=True")
    project.up()
    assert (made(project), project.outputs()) == ({"app/random/db"}, outputs)
    assert live.data() == {"PASSWORD": CANARY}


def test_adopt_recovers_both_values_after_a_lost_state(project, live):
    project.up()
    declare(project, db={"rotation": "2"})
    project.up()
    before = project.learn(live)

    project.init("second")
    assert "belongs to another stack" in project.up(fails=True)
    live.kubectl("annotate", "secret", "app", f"{OWNER}-")
    project.component("adopt=True")
    project.up()
    assert live.data() == project.outputs()["values"]["app"] == before

    declare(project, db={"rotation": "3"})
    project.up()
    assert project.learn(live)["OLD"] == before["PASSWORD"]


def test_a_refused_destroy_keeps_a_value_that_is_only_exported(project, live, take_over):
    use(project, "exported", outputs=[])
    project.manifest("app", static={"A": "1"})
    project.component()
    project.up()
    take_over()
    assert "nothing was deleted" in project.destroy(fails=True)
    assert made(project) == {"app/random/db"}
