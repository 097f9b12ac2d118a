"""Secrets whose namespaces a label selector chooses."""

import json

import pytest

from tests.e2e.harness import Namespace, role
from tests.support import CANARY, output
from tests.workloads import env, workload


@pytest.fixture
def labelled(live):
    """Makes a namespace whose label is that of this test alone."""

    def make(suffix, value="yes", cluster=live.cluster):
        namespace = Namespace(cluster, f"{live.name}-{suffix}")
        label(namespace, f"{live.name}={value}")
        return namespace

    return make


def label(namespace, change):
    namespace.kubectl("label", "--overwrite", "namespace", namespace.name, change)


def select(project, name="app", value="yes", text=CANARY, **more):
    place = {"namespaceSelector": {"matchLabels": {project.namespace: value}}}
    project.write(f"{name}.env", f"TOKEN={text}\n")
    project.provider(name, "envfile", path=f"{name}.env")
    outputs = [{"kubernetesSecret": {"name": "app", **place}}]
    project.manifest(name, provider=name, secrets=[{"all": True}], outputs=outputs, **more)


def test_namespaces_join_leave_and_are_deleted(project, live, labelled):
    a, b, c = labelled("a"), labelled("b"), labelled("c", "no")
    listed = {"kubernetesSecret": {"name": "app", "namespaces": [a.name, b.name]}}
    project.write("secrets.env", f"TOKEN={CANARY}\n")
    project.manifest("app", secrets=[{"all": True}], outputs=[listed])
    project.up()
    before = a.all()
    select(project)
    project.up("--expect-no-changes")

    label(c, f"{live.name}=yes")
    assert f'namespaces that joined the selector of "app": "{c.name}"' in project.preview()
    project.up()
    assert c.data() == {"TOKEN": CANARY}
    assert set(project.outputs()["secrets"]) == {f"{each.name}/app" for each in (a, b, c)}

    # A finalizer keeps this one, and all that is in it, in the state of being deleted.
    b.edit("app", THEIRS="1")
    b.add(workload("deployment/web", env("TOKEN")))
    b.kubectl("create", "configmap", "slow")
    b.kubectl("patch", "configmap", "slow", "-p", '{"metadata": {"finalizers": ["a.b/c"]}}')
    b.kubectl("delete", "namespace", b.name, "--wait=false")
    assert f'namespaces that left the selector of "app": "{b.name}"' in project.up()

    label(c, f"{live.name}-")
    for run in (project.preview, project.up):
        refusal = run(fails=True)
        assert f'{c.name}/app: its namespace has left: "namespaceSelector"' in refusal
    assert c.data() == {"TOKEN": CANARY}
    project.set_as_told(refusal)
    project.up()
    assert (a.all(), c.all()) == (before, {})


def test_a_list_that_cannot_be_had_is_not_an_empty_one(project, live, labelled):
    a, b = labelled("a"), labelled("b", "other")
    select(project)
    select(project, "other", "other", text="2")
    project.config("allowRemoval", "*")
    project.up()
    before = a.all(), b.all()

    user = a.user("get", "list", "watch", "create", "patch", "delete")
    project.kubeconfig(user, current=user["current-context"])
    assert "forbidden to list namespaces" in project.up("--continue-on-error", fails=True)
    project.env["KUBECONFIG"] = str(project.folder / "missing")
    steps, said = project.plan()
    assert "this preview keeps the namespaces of the last update" in said
    assert not any(name.endswith("/app") for name in steps)
    assert "no cluster to deploy to" in project.up(fails=True)
    assert (a.all(), b.all()) == before


def test_a_deleted_namespace_that_took_the_users_rights_along(project, live, labelled):
    a, b = labelled("a"), labelled("b")
    user = a.user("get", "list", "watch", "create", "patch", "delete")
    name = user["users"][0]["user"]["as"]
    b.kubectl("create", "role", name, "--verb=*", "--resource=secrets")
    b.kubectl("create", "rolebinding", name, f"--role={name}", f"--user={name}")
    kind = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole"}
    body = kind | {"metadata": {"name": name}, "rules": role("namespaces-list")}
    a.kubectl("create", "-f", "-", stdin=json.dumps(body))
    a.kubectl("create", "clusterrolebinding", name, f"--clusterrole={name}", f"--user={name}")
    project.kubeconfig(user, current=user["current-context"])
    select(project)
    project.up()

    b.kubectl("delete", "namespace", b.name, "--timeout=120s")
    select(project, text="rotated")
    project.pulumi("up", "--yes")
    assert a.data() == {"TOKEN": "rotated"}
    project.destroy()
    assert a.all() == {}


def test_a_namespace_of_the_same_program_and_depends_on(project, live):
    select(project)
    last = {"static": {"A": "1"}, "outputs": [output("last", live.name)]}
    project.manifest("last", entry={"dependsOn": ["app"]}, **last)
    project.program(f"""
        metadata = {{"name": "{live.name}-new", "labels": {{"{live.name}": "yes"}}}}
        namespace = k8s.core.v1.Namespace("new", metadata=metadata)
        app = TazunaSecrets("app", opts=ResourceOptions(depends_on=[namespace]))
        pulumi.export("names", app.names)
    """)
    assert f"app/{live.name}-new/app" in project.plan()[0]
    project.up()
    assert Namespace(live.cluster, f"{live.name}-new", create=False).data() == {"TOKEN": CANARY}
    assert f"{live.name}-new/app" in project.outputs()["names"]
    last = project.resources()["kubernetes:core/v1:Secret", f"app/{live.name}/last"]
    assert project.urn(":Secret", f"app/{live.name}-new/app") in last["dependencies"]


def test_a_kubeconfig_that_the_same_update_makes(project, live, labelled):
    a = labelled("a")
    select(project)
    project.component(f'kubeconfig=Later("cluster", {str(live.cluster.kubeconfig)!r}).text')
    assert "the kubeconfig is not known yet" in project.pulumi("up", "--yes")
    assert a.data() == {"TOKEN": CANARY}


def test_only_a_move_and_generated_values(project, live, labelled, elsewhere):
    a = labelled("a")
    project.provider("random", "generated", values={"db": {}})
    place = {"namespaceSelector": {"matchLabels": {live.name: "yes"}}}
    outputs = [{"kubernetesSecret": {"name": "app", **place}}]
    project.manifest("app", provider="random", secrets=[{"all": True}], outputs=outputs)
    project.manifest("other", static={"A": "1"})
    project.up()
    data, b = project.learn(a), labelled("b")
    project.up("--config=only=other")
    assert b.all() == {}
    project.pulumi("config", "rm", "only")

    c = labelled("c", cluster=elsewhere.cluster)
    project.kubeconfig(elsewhere.cluster.config("b"), current="b")
    assert "now points at" in project.up(fails=True)
    project.up(f"--config=moveToCluster={elsewhere.cluster.server}")
    project.up()
    assert a.data() == c.data() == data
