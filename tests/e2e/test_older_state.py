"""A state that is older than the cluster, as after the import of an old export."""

import pytest

from tests.support import items

OLDER = "generated:random/db: the stack's state is older than the cluster"
PREVIOUS = {"db.previous": {"mapTo": "OLD", "optional": True}}


@pytest.fixture
def go_back(project, live):
    """Rotates a deployed value, imports the state from before that, and gives the live data."""

    def run(**manifest):
        project.provider("random", "generated", values={"db": {}})
        project.manifest("app", provider="random", **manifest)
        project.up()
        project.write("old.json", project.pulumi("stack", "export"))
        project.provider("random", "generated", values={"db": {"rotation": "2"}})
        project.up()
        project.pulumi("stack", "import", "--file=old.json")
        return project.learn(live)

    return run


def test_it_is_refused_and_adopt_keeps_the_live_value(project, live, go_back):
    second = go_back(secrets=[{"items": items(db="PASSWORD") | PREVIOUS}])
    before = live.all()
    assert OLDER in project.preview(fails=True)
    assert OLDER in project.up(fails=True)
    assert OLDER in project.up("--refresh", fails=True)
    assert live.all() == before

    project.pulumi("up", "--yes", "--config=adopt=true")
    assert live.data() == project.outputs()["values"]["app"] == second
    project.up("--config=adopt=false")
    assert live.data() == second

    project.provider("random", "generated", values={"db": {"rotation": "3"}})
    project.up()
    assert project.learn(live)["OLD"] == second["PASSWORD"]


def test_a_value_that_only_a_template_uses_is_replaced_only_with_consent(project, live, go_back):
    hidden = {"db": {"mapTo": "db", "emit": False}}
    second = go_back(secrets=[{"items": hidden}], templates={"URL": "db://app:{{ .db }}@host"})
    assert OLDER in project.up("--config=adopt=true", fails=True)
    assert live.data() == second
    project.up("--config=allowRemoval=generated:random/db")
    assert project.learn(live) != second
