"""Update plans, whose violations the engine prints. The harness looks for values in all output."""

import pytest

from tests.support import CANARY, items

LATE = """
    token = pulumi.Output.secret(open("token").read())
    TazunaSecrets("app", inputs={"stack": {"TOKEN": token}}).export()
"""


@pytest.fixture
def project(project):
    project.env["PULUMI_EXPERIMENTAL"] = "true"
    return project


def follow_the_plan(project, change, *flags, fails=False):
    project.pulumi("preview", "--save-plan=plan.json", *flags)
    change()
    said = project.up("--plan=plan.json", *flags, fails=fails)
    assert ("violates plan" in said) == fails


def test_a_changed_value_is_not_printed(project, live):
    def nothing():
        pass

    def change(**values):
        text = "".join(f"{key}={value}\n" for key, value in values.items())
        return lambda: project.write("secrets.env", text)

    project.manifest("app", secrets=[{"all": True}])
    project.manifest("exported", secrets=[{"all": True}], outputs=[])
    change(TOKEN=CANARY)()
    follow_the_plan(project, change(TOKEN=CANARY, MORE=CANARY), fails=True)
    assert live.all() == {}
    project.init("second")
    # A first preview has no key for its digests, so its plan holds no value at all.
    follow_the_plan(project, change(TOKEN=f"{CANARY}1", MORE=CANARY))
    before = live.all(), project.outputs()
    assert live.data()["TOKEN"] == f"{CANARY}1"

    follow_the_plan(project, change(TOKEN=f"{CANARY}2", MORE=CANARY), fails=True)
    targets = "--target=**Secret::**"
    follow_the_plan(project, change(TOKEN=f"{CANARY}3", MORE=CANARY), targets, fails=True)
    assert (live.all(), project.outputs()) == before
    follow_the_plan(project, nothing)
    assert live.data()["TOKEN"] == f"{CANARY}3"


def test_nor_is_one_that_comes_late_or_is_generated(project, live):
    project.provider("stack", "pulumi")
    project.provider("random", "generated", values={"db": {}})
    previous = {"db.previous": {"mapTo": "OLD", "optional": True}}
    project.manifest("app", provider="stack", secrets=[{"items": items("TOKEN")}])
    project.manifest("db", provider="random", secrets=[{"items": items("db") | previous}])
    project.program(LATE)
    project.write("token", CANARY)
    follow_the_plan(project, lambda: None)
    first = project.learn(live, "db")

    follow_the_plan(project, lambda: project.write("token", f"{CANARY}2"), fails=True)
    assert live.data() == {"TOKEN": CANARY}
    project.provider("random", "generated", values={"db": {"rotation": "2"}})
    follow_the_plan(project, lambda: None)
    assert project.learn(live, "db")["OLD"] == first["db"]
    assert live.data() == {"TOKEN": f"{CANARY}2"}


def test_nor_is_one_under_strict(project, live):
    project.needs("up", "--strict")
    project.values(TOKEN=CANARY)
    project.program("""
        def change_the_value(_):
            text = open("secrets.env").read()
            open("secrets.env", "w").write(text.replace("'\\n", "x'\\n"))

        app = TazunaSecrets("app")
        app.export()
        if pulumi.runtime.is_dry_run():
            app.urn.apply(change_the_value)
    """)
    project.pulumi("up", "--yes", "--strict")
    before = live.all()
    assert "violates plan" in project.pulumi("up", "--yes", "--strict", fails=True)
    assert live.all() == before
