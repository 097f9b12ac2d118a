"""`only`: one manifest is rotated while the others' source is down."""

import pytest

from tests.support import CANARY, items, output


@pytest.fixture
def deployed(project, live):
    """The manifest "app" has an envfile of its own. The others' is gone after the first update."""
    project.values(TOKEN="one")
    project.provider("down", "envfile", path="down.env")
    project.provider("random", "generated", values={"db": {}})
    project.write("down.env", f"A={CANARY}\nB=/wA=\nEMPTY=\n")
    entry = {"all": {"keepEmpty": True}, "items": {"B": {"decode": "base64"}}}
    twins = [output(name, live.name, labels={"l": "1"}) for name in ("twin-a", "twin-b")]
    common = {"provider": "down", "secrets": [entry]}
    project.manifest("twins", **common, templates={"hash": "{{ bcrypt .A }}"}, outputs=twins)
    project.manifest("exported", **common, outputs=[])
    project.manifest("random", provider="random", secrets=[{"items": items("db")}])
    project.up()
    project.learn(live, "random")
    (project.folder / "down.env").unlink()
    project.values(TOKEN=CANARY)
    project.config("only", "app")
    return project


def test_the_others_keep_their_data_values_and_revisions(deployed, live):
    project, outputs, secrets = deployed, deployed.outputs(), live.all()
    project.provider("random", "generated", values={"db": {"rotation": "2"}})
    labelled = [output("random", live.name, labels={"new": "1"})]
    project.manifest(
        "random", provider="random", secrets=[{"items": items("db")}], outputs=labelled
    )
    steps, said = project.plan()
    assert list(steps) == [f"tazuna/{live.name}/app"]
    assert '"only" is on' in said
    assert '"only" is on' in project.up()

    assert live.data() == {"TOKEN": CANARY}
    assert live.all() | {"app": None} == secrets | {"app": None}
    now, rotated = project.outputs(), f"{live.name}/app"
    assert now["values"] == outputs["values"] | {"app": {"TOKEN": CANARY}}
    assert now["secrets"].pop(rotated)["revision"] != outputs["secrets"].pop(rotated)["revision"]
    assert now["secrets"] == outputs["secrets"]

    project.config("only", "random")
    project.up()
    assert project.learn(live, "random") != outputs["values"]["random"]
    assert live.get("random")["metadata"]["labels"] == {"new": "1"}


def test_what_cannot_be_kept_is_refused(deployed, live):
    project, secrets, outputs = deployed, live.all(), deployed.outputs()
    manifests = dict(project.manifests)

    def refused():
        said = project.up("--continue-on-error", fails=True)
        assert live.all() == secrets
        project.manifests = dict(manifests)
        project.values(TOKEN=CANARY)
        return said

    project.manifest("new", static={"A": "1"})
    project.manifest("loose", static={"A": "1"}, outputs=[])
    project.manifest(
        "app", static={"A": "1"}, outputs=[output("app", live.name, type="a.example/b")]
    )
    project.remove("exported")
    said = refused()
    assert f'cannot keep "new": the state has no Secret "{live.name}/new"' in said
    assert 'cannot keep "loose": it has no Secret and no exported values' in said
    assert f'a new type would replace "{live.name}/app"' in said
    assert 'the manifest "exported" is gone' in said

    project.manifest("app", static={"A": "1"}, outputs=[output("moved", live.name)])
    assert "no longer have the Secrets" in project.preview(fails=True)
    assert f'no longer have the Secrets "{live.name}/app"' in refused()
    assert project.outputs() == outputs

    live.edit("twin-b", A="edited")
    secrets = live.all()
    project.pulumi("refresh", "--yes", "--skip-preview")
    assert 'cannot keep "twins": its data in the state is not what was exported' in refused()


def test_a_program_sees_the_kept_values_of_each_component(project, live):
    project.values(TOKEN="one")
    project.provider("down", "envfile", path="down.env")
    project.write("down.env", f"A={CANARY}\n")
    for name in ("x", "y"):
        entry, secrets = {"tags": [name]}, [{"items": items(A=name)}]
        project.manifest(name, provider="down", secrets=secrets, entry=entry)
        project.manifest(f"{name}-own", static={"A": name}, outputs=[], entry=entry)
    # Through the package, `values` is one Output, whose keys a program cannot list.
    keys = "part.values[tag]" if project.front == "class" else "[tag]"
    program = f"""
        for tag in "xy":
            part = TazunaSecrets(tag, tags=[tag], only=%s)
            part.export(prefix=tag, values=[tag + "-own"])
            for key in {keys}:
                pulumi.export("seen-" + key, part.values[tag][key])
        """
    project.program(program % "[tag]")
    assert "needs this component in the stack's state" in project.up(fails=True)
    assert live.all() == {}

    project.program(program % None)
    project.up()
    outputs = project.outputs()
    project.program(program % "[tag]")
    project.up()
    (project.folder / "down.env").unlink()
    project.program(program % "[tag + '-own']")
    project.up()
    assert project.outputs() == outputs
    assert outputs["seen-x"] == CANARY
