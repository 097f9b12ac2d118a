"""Pulumi's less common commands, flags and settings."""

import pytest

from tests.support import CANARY


def test_a_refresh_that_runs_the_program_adopts_nothing(project, live):
    project.needs("refresh", "--run-program")
    project.values(TOKEN=CANARY)
    project.component("adopt=True")
    project.up()
    live.kubectl_apply("theirs", {"A": "1"})
    live.kubectl("label", "secret", "app", "team=shop")
    project.manifest("theirs", static={"A": "1"})
    project.manifest("new", static={"A": "1"})
    before = live.all()
    project.pulumi("refresh", "--yes", "--skip-preview", "--run-program")
    assert live.all() == before

    project.destroy("--run-program")
    assert live.all() == {"theirs": before["theirs"]}


def test_an_update_of_another_resource_adopts_nothing(project, live):
    program = 'Later("other", "1")\nTazunaSecrets("app", adopt=True)'
    live.create("app", {"TOKEN": CANARY})
    before = live.all()
    project.values(TOKEN=CANARY)
    project.program('Later("other", "0")')
    project.up()
    project.program(program)
    assert "not specified in --target list" in project.up("--target=**::other", fails=True)
    assert live.all() == before

    project.up()
    live.create("theirs", {"A": "1"})
    before = live.all()
    project.manifest("theirs", static={"A": "1"})
    assert "only `pulumi up` without --target adopts" in project.up("--target=**::other")
    assert live.all() == before


@pytest.mark.parametrize("kind", [":Secret", "providers:kubernetes"])
def test_replace_recreates_the_secret(project, live, kind):
    project.values(TOKEN=CANARY)
    project.component()
    project.up()
    uid, name = live.uid(), f"app/{live.name}/app" if kind == ":Secret" else "app"
    project.pulumi("up", "--yes", f"--replace={project.urn(kind, name)}")
    assert live.data() == {"TOKEN": CANARY}
    assert kind != ":Secret" or live.uid() != uid
    project.preview("--expect-no-changes")


def test_default_providers_can_be_disabled(project, live):
    project.values(TOKEN=CANARY)
    project.component()
    project.up()
    before = live.all()
    project.config("--path", "pulumi:disable-default-providers[0]", "*")
    if project.front == "package":
        project.component('opts=ResourceOptions(provider=pulumi.ProviderResource("tazuna", "own"))')
    project.pulumi("up", "--yes")
    assert live.all() == before
    project.destroy()
    project.up()
    assert live.data() == {"TOKEN": CANARY}


def test_strict_mode_works_with_an_explicit_kubeconfig(project, live):
    project.values(TOKEN=CANARY)
    project.config("kubernetes:strictMode", "true")
    project.config("kubernetes:kubeconfig", project.env["KUBECONFIG"])
    project.up()
    assert live.data() == {"TOKEN": CANARY}


def test_state_move_fails_and_changes_nothing(project):
    project.values(TOKEN=CANARY)
    project.component()
    project.up()
    before, urn = project.resources(), project.urn("index:Secrets")
    project.init("second").pulumi("stack", "select", "test")
    project.pulumi("state", "move", "--yes", "--dest=second", urn, fails=True)
    assert project.resources() == before
    assert "urn:" not in project.pulumi("stack", "export", "--stack=second")
