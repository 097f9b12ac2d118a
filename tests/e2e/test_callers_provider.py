"""A Kubernetes provider that the caller passes, or that the component inherits."""

import json

import pytest

from tests.support import CANARY, assert_no_warning

WAYS = {
    "provider": "provider=mine",
    "providers": 'providers={"kubernetes": mine}',
    "parent": 'parent=pulumi.ComponentResource("x:y:Z", "up", None, '
    "ResourceOptions(providers=[mine]))",
}


def use(project, settings, arguments="", way="provider"):
    project.program(f"""
        mine = k8s.Provider("mine", {settings})
        TazunaSecrets("app", opts=ResourceOptions({WAYS[way]}), {arguments})
    """)


@pytest.mark.parametrize("way", WAYS)
def test_the_secrets_go_where_it_leads_and_rotate_in_place(project, live, elsewhere, way):
    project.kubeconfig(live.cluster.config(), elsewhere.cluster.config(), current="b")
    project.values(TOKEN=CANARY)
    use(project, 'context="a", kube_client_settings={"qps": 70}', way=way)
    assert_no_warning(project.pulumi("up", "--yes"))
    own = project.resources()["pulumi:providers:kubernetes", "app"]["inputs"]
    assert json.loads(own["kubeClientSettings"]) == {"qps": 70}

    uid = live.uid()
    project.values(TOKEN="rotated")
    project.up()
    assert (live.data(), live.uid(), elsewhere.all()) == ({"TOKEN": "rotated"}, uid, {})


def test_its_kubeconfig_may_be_unknown_in_a_preview(project, live):
    project.env["KUBECONFIG"] = "missing"
    project.values(TOKEN=CANARY)
    text = json.dumps(live.cluster.config())

    def made(name):
        use(project, f"kubeconfig=Later({name!r}, {text!r}).text")

    made("first")
    assert "the kubeconfig is not known yet" in project.preview()
    project.up()
    uid = live.uid()
    for kind in ("pulumi:providers:kubernetes", project.own_type("DeleteGuard")):
        assert "ciphertext" in project.resources()[kind, "app"]["outputs"]["kubeconfig"]

    made("second")
    project.values(TOKEN="rotated")
    assert project.plan()[0][f"app/{live.name}/app"]["op"] == "update"
    project.up()
    assert (live.data(), live.uid()) == ({"TOKEN": "rotated"}, uid)
    project.destroy()
    assert live.all() == {}


def test_one_that_renders_to_a_folder_is_refused(project, live):
    project.values(TOKEN=CANARY)
    use(project, 'render_yaml_to_directory="rendered"')
    for run in (project.preview, project.up):
        assert "would write the values to disk in clear" in run(fails=True)
    assert (live.all(), list(project.folder.glob("rendered/*/*"))) == ({}, [])


def test_adoption_a_refused_switch_and_a_move(project, live, elsewhere):
    live.create("app", {"TOKEN": CANARY})
    uid = live.uid()
    project.values(TOKEN=CANARY)
    project.kubeconfig(live.cluster.config(), elsewhere.cluster.config(), current="a")
    use(project, 'context="a"')
    assert 'set "adopt" to take it over' in project.preview(fails=True)
    use(project, 'context="a"', "adopt=True")
    project.up()
    before = live.all()
    assert live.uid() == uid

    use(project, 'context="b"')
    assert "now points at" in project.up(fails=True)
    own = project.resources()["pulumi:providers:kubernetes", "app"]["inputs"]
    assert own["context"] == "a"
    use(project, 'context="b"', f"move_to_cluster={elsewhere.cluster.server!r}")
    project.pulumi("up", "--yes")
    assert (live.all(), elsewhere.data()) == (before, {"TOKEN": CANARY})
