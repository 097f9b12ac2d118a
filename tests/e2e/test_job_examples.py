"""The examples of `merge`, `namespaceSelector` and a template with `range`."""

import json

import pytest
import yaml

from tests.e2e.harness import Namespace
from tests.support import CANARY, ROOT, assert_no_warning

pytestmark = pytest.mark.once("test_merge.py and test_selectors.py cover the package")


def test_a_key_in_argo_cds_secret(example, cluster):
    project = example(ROOT / "examples" / "merge").init()
    argocd = Namespace(cluster, "argocd")
    argocd.create("argocd-secret", {"server.secretkey": CANARY})
    assert_no_warning(project.pulumi("up", "--yes"))
    expected = {"server.secretkey": CANARY, "oidc.clientSecret": "made-up-client-secret"}
    assert argocd.data("argocd-secret") == expected


def test_a_pull_secret_by_label(example, live):
    project = example(ROOT / "examples" / "selector").init()
    live.kubectl("label", "namespace", live.name, "pull=true")
    assert_no_warning(project.pulumi("up", "--yes"))
    live.kubectl("label", "namespace", live.name, "pull-")
    assert list(project.outputs()["secrets"]) == [f"{live.name}/pull"]
    logins = json.loads(live.data("pull")[".dockerconfigjson"])["auths"]
    assert logins["registry.example.com"]["password"] == "made-up-token"


def test_receivers_from_a_list(example, cluster):
    project = example(ROOT / "examples" / "alertmanager").init()
    assert_no_warning(project.pulumi("up", "--yes"))
    live = Namespace(cluster, "default", create=False)
    config = yaml.safe_load(live.data("alertmanager")["alertmanager.yaml"])
    live.delete("alertmanager")
    assert [each["name"] for each in config["receivers"]] == ["on-call", "silent"]
