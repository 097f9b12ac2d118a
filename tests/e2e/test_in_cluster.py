"""The manual's CronJob and Stack, with a service account's real token for Vault and the cluster.

No kubelet runs. The pod's command runs here, in a mount namespace that has the pod's token.
"""

import base64
import json
import os
import re
import shlex
import subprocess
import sys
from urllib.parse import urlsplit

import pytest
import yaml

from tests.e2e.harness import Namespace, role
from tests.e2e.manual import blocks, shell
from tests.e2e.runners import GIT
from tests.support import CANARY, Files, assert_no_canary, items

PAGE = "guides/in-cluster.md"
UNSHARE = "unshare --user --map-root-user --mount"
MOUNT = """
    mount -t tmpfs none /var/run
    mkdir -p /var/run/secrets/kubernetes.io
    cp -r "$ACCOUNT" /var/run/secrets/kubernetes.io/serviceaccount
    unset KUBECONFIG VAULT_TOKEN
"""


@pytest.fixture
def own(cluster, vault):
    """The namespace of the pod."""
    if subprocess.run(["sh", "-c", f"{UNSHARE} true"], capture_output=True).returncode:
        pytest.skip("needs a user namespace, to put a token where a pod has it")
    yield Namespace(cluster, "secrets")
    vault.sys.disable_auth_method("kubernetes")


def pod_variables(folder, cluster, own):
    """Write the files of the pod's service account, and return what leads to them."""
    admin = {"KUBECONFIG": str(cluster.kubeconfig)}
    token = shell(f"kubectl -n {own.name} create token deploy", folder, **admin).strip()
    account, config = Files(folder / "account"), cluster.config()
    account.write("token", token)
    account.write("ca.crt", (folder / "ca.crt").read_bytes())
    account.write("namespace", own.name)
    # The plugin's stand-in reads only kubeconfigs. The real one finds the token, as our code does.
    config["users"][0]["user"] = {"token": token}
    kubeconfig = Files(folder).write("for-the-stand-in", config)
    script = f'#!/bin/sh\nKUBECONFIG={kubeconfig} exec {sys.executable} "$@"\n'
    (launcher := Files(folder).write("python", script)).chmod(0o755)
    server = urlsplit(cluster.server)
    return {
        "ACCOUNT": str(account.folder),
        "KUBERNETES_SERVICE_HOST": server.hostname,
        "KUBERNETES_SERVICE_PORT": str(server.port),
        "STANDIN_PYTHON": str(launcher),
    }


def test_the_cronjob_and_the_stack(tmp_path, cluster, live, own, vault):
    account, root_file, cronjob, stack = blocks(PAGE, "yaml")
    administration, passphrase, run_now, _ = blocks(PAGE, "sh")
    admin = {"KUBECONFIG": str(cluster.kubeconfig)}
    rights = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role"}
    rights |= {"metadata": {"name": "secrets-deploy"}, "rules": role("secrets-deploy")}
    live.kubectl("apply", "-f", "-", stdin=json.dumps(rights))
    objects = f"{account}---\n{cronjob}".replace("namespace: shop", f"namespace: {live.name}")
    Files(tmp_path).write("objects.yaml", objects)
    shell(f"kubectl apply --validate=strict -f objects.yaml\n{run_now}", tmp_path, **admin)
    typed = os.environ["PULUMI_CONFIG_PASSPHRASE"]
    shell(f"echo {typed} | bash -ec {shlex.quote(passphrase)}", tmp_path, **admin)

    authority = cluster.config()["clusters"][0]["cluster"]["certificate-authority-data"]
    (tmp_path / "ca.crt").write_bytes(base64.b64decode(authority))
    shell(re.sub("^server=.*", f"server={cluster.server}", administration), tmp_path)
    vault.write_data("secret/data/shop/pod", data={"data": {"password": CANARY}})

    files, state = Files(tmp_path / "infrastructure", live.name), tmp_path.as_uri()
    entry = {"uri": "vault://secret/shop/pod", "items": items("password")}
    files.manifest("app", provider="vault", secrets=[entry])
    files.write("tazuna.yaml", root_file)
    set_up = f"""
        tazuna-pulumi init -f tazuna.yaml
        pulumi stack init production
        pulumi config set clusterId production-1
        git init -q; git add -A; {GIT} commit -qm Start
    """
    shell(set_up, files.folder, PULUMI_BACKEND_URL=state)

    (job,) = own.workload("job")["items"]
    pod = job["spec"]["template"]["spec"]
    assert pod["serviceAccountName"] == "deploy"
    (container,) = pod["containers"]
    ours = {"REPOSITORY": files.folder.as_uri(), "PULUMI_BACKEND_URL": state}
    ours["VAULT_ADDR"] = vault.url
    variables = {each["name"]: ours[each["name"]] for each in container["env"]}
    variables |= own.data(container["envFrom"][0]["secretRef"]["name"])
    variables |= pod_variables(tmp_path, cluster, own)

    def in_the_pod(command, folder):
        script = f"{MOUNT}exec {shlex.join(command)}"
        said = shell(f"{UNSHARE} sh -ec {shlex.quote(script)}", folder, **variables)
        assert_no_canary(said)
        return said

    link = f"ln -s {sys.prefix} .venv"
    in_the_pod([each.replace("pulumi install", link) for each in container["command"]], tmp_path)
    assert live.data() == {"password": CANARY}

    spec = yaml.safe_load(stack)["spec"]
    assert spec["serviceAccountName"] == "deploy"
    assert spec["envRefs"].keys() <= variables.keys()
    vault.write_data("secret/data/shop/pod", data={"data": {"password": f"{CANARY}-2"}})
    config = [f"--config={key}={value}" for key, value in spec["config"].items()]
    chosen, project = f"--stack={spec['stack']}", tmp_path / "project"
    in_the_pod(["pulumi", "up", "--yes", "--skip-preview", chosen, *config], project)
    assert live.data() == {"password": f"{CANARY}-2"}
    # The operator copies this into a Secret.
    outputs = in_the_pod(["pulumi", "stack", "output", chosen, "--show-secrets"], project)
    assert f"{live.name}/app" in outputs
