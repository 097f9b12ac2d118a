"""Signing in as the Kubernetes plugin does, with few rights, and namespaces that are missing."""

import base64
import json

import pytest

from tests.e2e.harness import OWNER, Namespace, role
from tests.support import CANARY, output


def test_the_manuals_roles_suffice(project, live):
    def use(name):
        project.kubeconfig(live.user(rules=role(name)), current="a")

    live.create("old", {"A": "1"})
    project.values(TOKEN=CANARY, OLD="1")
    project.manifest("old", static={"A": "1"})
    project.component("adopt=True")
    use("secrets-preview")
    texts = [project.preview()]
    use("secrets-deploy")
    texts.append(project.up())

    project.values(TOKEN="rotated")
    project.remove("old")
    project.component()
    use("secrets-preview")
    texts.append(project.preview("--refresh"))
    use("secrets-deploy")
    texts.append(project.up())
    assert (set(live.all()), live.data()) == ({"app"}, {"TOKEN": "rotated"})
    assert not any("examin" in text or "forbidden to" in text for text in texts)
    project.destroy()
    assert live.all() == {}


def test_the_checks_need_no_right_to_list(project, live):
    project.kubeconfig(live.user("get", "create", "patch"), current="a")
    project.values(TOKEN=CANARY)
    project.up()
    live.kubectl("annotate", "--overwrite", "secret", "app", f"{OWNER}=another")
    assert "belongs to another stack" in project.up(fails=True)


@pytest.mark.parametrize("trouble", ["missing", "forbidden"])
def test_one_bad_namespace_stops_every_write(project, live, trouble):
    second = Namespace(live.cluster, f"{live.name}-2", create=trouble == "forbidden")
    if trouble == "forbidden":
        project.kubeconfig(live.user(rules=role("secrets-deploy")), current="a")
    project.values(TOKEN=CANARY)
    project.manifest("second", static={"A": "1"}, outputs=[output("second", second.name)])
    project.patch("""
        import tazuna_pulumi.infra.steps.waiting
        tazuna_pulumi.infra.steps.waiting.WAIT_SECONDS = 1
    """)
    project.component()
    message = {
        "missing": f'the namespace "{second.name}" does not exist',
        "forbidden": f'forbidden to get the Secrets "{second.name}/second"',
    }[trouble]
    refusal = project.up(fails=True)
    assert live.all() == {}
    assert message in refusal
    assert message in project.preview()


def test_a_namespace_that_the_same_update_creates_needs_no_dependency(project, live):
    second = Namespace(live.cluster, f"{live.name}-2", create=False)
    project.manifest("app", static={"A": "1"}, outputs=[output("app", second.name)])
    project.program(f"""
        import asyncio
        name = pulumi.Output.from_input(asyncio.sleep(4, {second.name!r}))
        k8s.core.v1.Namespace("slow", metadata={{"name": name}})
        TazunaSecrets("app")
    """)
    project.up()
    assert second.data() == {"A": "1"}


def test_impersonation_is_honoured(project, live):
    live.create("app", {"TOKEN": CANARY})
    before = live.all()
    project.values(TOKEN=CANARY)
    project.component("adopt=True")
    project.kubeconfig(live.user("get"), current="a")
    text = project.up(fails=True)
    assert live.all() == before
    assert "forbidden to patch" in text


def test_a_kubeconfigs_paths_start_from_its_folder(project, live):
    config = live.cluster.config()
    cluster, user = config["clusters"][0]["cluster"], config["users"][0]["user"]
    project.write("kube/ca.crt", base64.b64decode(cluster.pop("certificate-authority-data")))
    cluster["certificate-authority"] = "ca.crt"
    version = "client.authentication.k8s.io/v1"
    reply = {
        "apiVersion": version,
        "kind": "ExecCredential",
        "status": {"token": user.pop("token")},
    }
    project.write("kube/bin/sign-in", f"#!/bin/sh\necho '{json.dumps(reply)}'\n").chmod(0o755)
    user["exec"] = {"apiVersion": version, "command": "./bin/sign-in", "interactiveMode": "Never"}
    project.kubeconfig(config, current="a", name="kube/config")

    live.create("app", {"TOKEN": CANARY})
    project.values(TOKEN=CANARY)
    project.component("adopt=True")
    assert "adopt takes over 1 existing Secret" in project.up()
