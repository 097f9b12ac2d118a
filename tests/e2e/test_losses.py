"""Losses that no edit of the files plainly asks for, and consent to them."""

from tests.support import CANARY, items, output


def refused(project, live):
    """The refusal, which a preview and an update both give, with nothing changed."""
    before = live.all()
    texts = project.preview(fails=True), project.up("--continue-on-error", fails=True)
    assert live.all() == before
    assert all("no edit of the files plainly asks to remove" in text for text in texts)
    return texts[1]


def test_narrowing_the_tags(project, live):
    for name in ("app", "db", "old"):
        project.manifest(name, static={"A": "1"}, entry={"tags": [name]})
    project.up()
    project.config("tags", "app")
    project.remove("old")
    refusal = refused(project, live)
    assert f"{live.name}/db: its manifest is still in the files" in refusal
    assert f"{live.name}/old: its" not in refusal
    project.set_as_told(refusal)
    assert f'as allowed, this removes "{live.name}/db"' in project.pulumi("up", "--yes")
    assert set(live.all()) == {"app"}


def test_a_key_that_all_no_longer_finds(project, live):
    optional = {"MAYBE": {"mapTo": "MAYBE", "optional": True}}
    project.write("secrets.env", f"A=1\nFOUND={CANARY}\nNAMED=3\nMAYBE=4\n")
    project.manifest("app", secrets=[{"items": items("NAMED") | optional, "all": True}])
    project.up()

    project.write("secrets.env", f"A=1\nFOUND={CANARY}\n")
    project.manifest("app", secrets=[{"items": optional, "all": True}])
    project.pulumi("up", "--yes")
    assert set(live.data()) == {"A", "FOUND"}

    project.write("secrets.env", "A=1\n")
    assert f'{live.name}/app/FOUND: "all" no longer finds this key' in refused(project, live)
    assert "no longer finds" in project.up("--target=**Secret::**", fails=True)
    project.config("allowRemoval", "*/FOUND")
    project.up()
    assert live.data() == {"A": "1"}


def test_a_value_that_would_become_empty_also_when_it_comes_late(project, live):
    project.provider("stack", "pulumi")
    project.manifest("app", provider="stack", verbatim=True, secrets=[{"items": items("TOKEN")}])
    program = 'TazunaSecrets("app", inputs={{"stack": {{"TOKEN": {}}}}}, {})'
    project.program(program.format(repr(CANARY), ""))
    project.up()

    allowed = [f"{live.name}/app/TOKEN"]
    for empty in ('""', 'pulumi.Output.from_input("")'):
        project.program(program.format(empty, ""))
        refusal = refused(project, live)
        assert "its live value would become empty" in refusal
        assert f"give the component {project.in_code('allow_removal', allowed)}" in refusal
    project.program(program.format(empty, f"allow_removal={allowed}"))
    project.up()
    assert live.data() == {"TOKEN": ""}
    project.program(program.format(empty, ""))
    project.pulumi("up", "--yes")


def test_keys_that_others_added(project, live):
    project.values(TOKEN=CANARY)
    project.manifest("other", static={"A": "1"})
    project.up()
    live.edit("app", THEIRS=CANARY)

    retyped = output("app", live.name, type="example.com/other")
    project.manifest("app", secrets=[{"items": items("TOKEN")}], outputs=[retyped])
    assert 'replaces it, without the keys that others added: "THEIRS"' in refused(project, live)
    project.remove("app")
    assert 'deleted with the keys that others added: "THEIRS"' in refused(project, live)
    refusal = project.destroy(fails=True)
    assert set(live.all()) == {"app", "other"}

    project.set_as_told(refusal)
    project.values(TOKEN=CANARY)
    project.up()
    project.destroy()
    assert live.all() == {}
