"""Outputs on the real engine: those that go into the component, and those that come out."""

import re

import pytest

from tests.support import CANARY, ROOT, items


def test_the_mappings_export_as_mappings_and_secrets_stay_secret(project, live):
    project.values(TOKEN=CANARY)
    project.manifest("echoed", static={"A": "1"}, outputs=[])
    project.program(f"""
        app = TazunaSecrets("app")
        for name in ("names", "revisions", "values"):
            pulumi.export(name, getattr(app, name))
        pulumi.export("manifest", app.values["app"])
        pulumi.export("through", Later("consumer", app.values["echoed"]).text)
        pulumi.export("revision", app.revisions["{live.name}/app"])
    """)
    project.pulumi("up", "--yes", "--diff")
    secret, outputs, values = f"{live.name}/app", project.outputs(), {"TOKEN": CANARY}
    assert outputs["names"] == {secret: "app"}
    assert outputs["revisions"] == {secret: outputs["revision"]}
    assert outputs["values"] == {"app": values, "echoed": {"A": "1"}}
    assert (outputs["manifest"], outputs["through"]) == (values, {"A": "1"})
    consumer = project.resources()["pulumi-python:dynamic:Resource", "consumer"]
    assert "ciphertext" in consumer["inputs"]["seed"]


def test_every_wrong_input_is_reported_before_a_secret_is_written(project, live):
    project.provider("stack", "pulumi")
    for key in ("one", "two"):
        item = {key: {"mapTo": "KEY", "decode": "base64"}}
        project.manifest(key, provider="stack", secrets=[{"items": item}])
    project.component('inputs={"stack": {"one": Later("good", "MQ==").text, "two": "Mg=="}}')
    project.up()
    before = live.all(), project.outputs()

    bad = f'Later("bad", "x").text.apply(lambda _: "{CANARY}!")'
    # Beside an Output, a second one; then a plain value, whose error is found first.
    for other in ('Later("worse", "!").text', '"!"'):
        project.component(f'inputs={{"stack": {{"one": {bad}, "two": {other}}}}}')
        text = project.up(fails=True)
        for key in ("one", "two"):
            assert f'{key}.yaml:9:7: error: "{key}" in inputs["stack"] is not valid base64' in text
        assert (live.all(), project.outputs()) == before


def test_an_unknown_input_does_not_preview_as_a_deletion(project, live):
    project.provider("stack", "pulumi")
    project.manifest("app", provider="stack", secrets=[{"items": items("host", "token")}])
    project.manifest("whole", provider="stack", secrets=[{"all": True}])
    project.component(f'inputs={{"stack": {{"host": "h", "token": "{CANARY}"}}}}')
    project.up()
    uid = live.uid()

    later = 'Later("new", "t").text'
    project.component(f'inputs={{"stack": {{"host": "{CANARY}", "token": {later}}}}}')
    steps, said = project.plan()
    step = steps[f"app/{live.name}/app"]
    assert step["op"] == "update"
    assert {change["kind"] for change in step["detailedDiff"].values()} == {"update"}
    assert "not known yet" not in said

    # Not even the keys are known, so the plugin can only show them as removed.
    project.component(f'inputs={{"stack": {later}.apply(lambda t: dict(host="h", token=t))}}')
    steps, _ = project.plan()
    changes = steps[f"app/{live.name}/whole"]["detailedDiff"]
    assert {path: change["kind"] for path, change in changes.items()} == {
        "data.host": "delete",
        "data.token": "delete",
    }
    assert f'the keys of "{live.name}/whole" are not known yet' in project.preview()

    project.up()
    assert live.data() == live.data("whole") == {"host": "h", "token": "t"}
    assert live.uid() == uid


def test_a_reference_that_cannot_decrypt_says_so(project, new_project, live):
    project.values(TOKEN=CANARY)
    project.up()
    consumer = new_project("consumer", ROOT / "examples" / "consumer")
    consumer.env["PULUMI_CONFIG_PASSPHRASE"] = "another"
    consumer.init()
    reference = 'TazunaSecretsReference("organization/tazuna-pulumi/test")'

    consumer.program(f'pulumi.export("x", {reference}.value("app", "TOKEN"))')
    text = consumer.preview(fails=True)
    assert "has no manifest" not in text
    if "Preview failed: failed to decrypt: incorrect passphrase" in text:
        return  # Older engines refuse the whole reference themselves.
    assert 'cannot decrypt the output "values"' in text
    assert "give both stacks the same" in text

    consumer.program(f'pulumi.export("x", {reference}.name("{live.name}/app"))')
    consumer.up()
    assert consumer.outputs() == {"x": "app"}


@pytest.mark.once("the reference is a Python class")
def test_the_names_by_which_a_reference_finds_its_stack(project, new_project):
    project.program(f'pulumi.export("values", pulumi.Output.secret({{"a": {{"A": "{CANARY}"}}}}))')
    project.up()
    consumer = new_project("consumer", ROOT / "examples" / "consumer").init()
    consumer.program("""
        for name in ("tazuna-pulumi/test", "organization/tazuna-pulumi/test"):
            pulumi.export(name, TazunaSecretsReference(name).value("a", "A"))
    """)
    consumer.up("--debug")
    assert list(consumer.outputs().values()) == [CANARY, CANARY]
    state = consumer.pulumi("stack", "export")
    assert re.findall(r'"urn": ".*StackReference::(.*)"', state) == [
        "tazuna/organization/tazuna-pulumi/test"
    ]

    consumer.program("""
        for name in ("tazuna-pulumi/absent", "mine/tazuna-pulumi/test", "a/b/c/d", "a b"):
            try:
                TazunaSecretsReference(name)
            except pulumi.RunError as failure:
                print(" ".join(str(failure).split()))
    """)
    text = consumer.up(fails=True)
    form = 'write "organization/<project>/<stack>"'
    assert f'the stack "tazuna-pulumi/absent" is not found in this stack\'s backend {form}' in text
    assert 'than this one: write "organization/tazuna-pulumi/test"' in text
    assert f'"a/b/c/d" is not the name of a stack {form}' in text
    assert f'"a b" is not the name of a stack {form}' in text
    assert len(consumer.outputs()) == 2


@pytest.mark.once("only a Python program's stack can be given options")
def test_a_preview_shows_a_change_without_every_summary(project, live):
    if project.cli_version() < (3, 200):
        pytest.skip("this Pulumi CLI cannot hide a diff")
    project.values(TOKEN=CANARY)
    project.manifest("other", static={"UNCHANGED": "1"})
    assert "UNCHANGED" in project.preview()
    project.up()
    assert "(hidden)" not in project.preview("--expect-no-changes")

    revision = project.revision()
    project.values(TOKEN=f"{CANARY}-2")
    text = project.preview()
    assert ("TOKEN" in text, "secrets (hidden)" in text, "UNCHANGED" in text) == (True, True, False)
    project.up()
    assert project.revision() != revision

    project.manifest("new", static={"A": "1"})
    assert "UNCHANGED" not in project.preview()


@pytest.mark.once("the SDK's log is the same in both")
def test_a_secret_is_stored_without_a_call_stack_and_logged_without_progress(project, live):
    project.values(TOKEN=CANARY)
    text = project.up("--debug")
    assert "registering resource: ty=pulumi:providers:kubernetes" in text
    assert "ty=kubernetes:core/v1:Secret" not in text
    stored = project.resources()["kubernetes:core/v1:Secret", f"tazuna/{live.name}/app"]
    assert not stored.keys() & {"stackTrace", "sourcePosition"}
