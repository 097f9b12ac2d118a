"""The caller's resource options, and the shape of the state."""

from tests.e2e.harness import Namespace
from tests.support import CANARY

SECRET = "kubernetes:core/v1:Secret"


def test_options_and_dependencies_reach_the_secrets(project, cluster):
    project.namespace += "-new"
    live = Namespace(cluster, project.namespace, create=False)
    project.manifest("last", static={"A": CANARY}, entry={"dependsOn": ["chart"]})
    project.manifests["chart"] = {"name": "chart", "type": "helmfile", "dependsOn": ["first"]}
    project.manifest("first", static={"A": CANARY})
    project.program(f"""
        namespace = k8s.core.v1.Namespace("ns", metadata={{"name": {live.name!r}}})
        options = ResourceOptions(depends_on=[namespace], protect=True, retain_on_delete=True)
        TazunaSecrets("app", opts=options)
    """)
    project.pulumi("up", "--yes")
    assert set(live.all()) == {"first", "last"}

    resources = project.resources()
    component, anchor, provider, namespace, first, last = (
        resources[key]
        for key in [
            ("tazuna:index:Secrets", "app"),
            (project.own_type("Anchor"), "app"),
            ("pulumi:providers:kubernetes", "app"),
            ("kubernetes:core/v1:Namespace", "ns"),
            (SECRET, f"app/{live.name}/first"),
            (SECRET, f"app/{live.name}/last"),
        ]
    )
    assert {each["parent"] for each in (anchor, provider, first, last)} == {component["urn"]}
    assert provider["dependencies"] == [anchor["urn"]]
    assert set(first["dependencies"]) == {anchor["urn"], namespace["urn"]}
    assert set(last["dependencies"]) == {anchor["urn"], namespace["urn"], first["urn"]}
    assert (last["protect"], last["retainOnDelete"]) == (True, True)
    assert "ciphertext" in anchor["outputs"]["key"]
    assert "ciphertext" in last["outputs"]["metadata"]

    assert "protect" in project.destroy(fails=True)
    assert set(live.all()) == {"first", "last"}
