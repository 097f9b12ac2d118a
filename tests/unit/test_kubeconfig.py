"""Finding the context and the server as the Kubernetes plugin does."""

import json

import pytest

from tazuna_pulumi.cluster.kubeconfig import find_connection, normal_address
from tests.support import CANARY, assert_no_canary


def config(name, server, current=None):
    return {
        "current-context": current,
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        "clusters": [{"name": name, "cluster": {"server": server, "certificate-authority": "ca"}}],
        "users": [{"name": name, "user": {"token": CANARY}}],
    }


def test_the_first_file_of_a_list_that_sets_something_wins(repo, monkeypatch):
    repo.write("sub/1", config("a", "https://first"))
    repo.write("2", config("a", "https://second", current="a"))
    repo.write("3", config("b", "https://third", current="b"))
    monkeypatch.setenv("KUBECONFIG", "missing::sub/1:2:3")
    found = find_connection(None, None, None)
    assert found[:2] == ("a", "https://first")
    assert found.cluster["certificate-authority"] == str(repo.folder / "sub" / "ca")
    assert find_connection("", "b", None)[:2] == ("b", "https://third")
    assert find_connection("", "a", "b")[:2] == ("a", "https://third")
    assert find_connection("3", None, None)[:2] == ("b", "https://third")
    assert_no_canary(repr(found))


def test_the_home_folder_is_the_last_resort_and_text_comes_first(repo, monkeypatch):
    monkeypatch.delenv("KUBECONFIG")
    monkeypatch.setenv("HOME", str(repo.folder))
    repo.write(".kube/config", config("home", "https://home", current="home"))
    assert find_connection(None, None, None).context == "home"
    assert (
        find_connection(json.dumps(config("t", "https://t", current="t")), None, None).context
        == "t"
    )


def test_only_ambient_files_have_paths_from_their_own_folder(repo, monkeypatch):
    document = config("a", "https://a", current="a")
    document["users"][0]["user"] = {"exec": {"command": "bin/login"}}
    monkeypatch.setenv("KUBECONFIG", str(repo.write("sub/config", document)))
    for kubeconfig, folder in ((None, repo.folder / "sub"), ("sub/config", repo.folder)):
        found = find_connection(kubeconfig, None, None)
        assert found.user["exec"]["command"] == str(folder / "bin/login")
        assert found.cluster["certificate-authority"] == str(folder / "ca")


def test_a_pod_has_a_server_but_no_context_name(repo, monkeypatch):
    monkeypatch.setattr(
        "tazuna_pulumi.cluster.kubeconfig._POD_TOKEN", str(repo.write("token", "x"))
    )
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "kubernetes.invalid")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", "443")
    assert find_connection(None, None, None)[:2] == (None, "https://kubernetes.invalid")


@pytest.mark.parametrize(
    ("kubeconfig", "context", "obstacle"),
    [
        ("missing", None, 'there is no kubeconfig at "missing"'),
        (json.dumps(config("a", "https://a")), None, "the kubeconfig has no current context"),
        (json.dumps(config("a", "https://a")), "b", 'the kubeconfig has no context "b", only "a"'),
        (f"token: '{CANARY}", None, "the kubeconfig cannot be read or is not valid"),
    ],
)
def test_obstacles(kubeconfig, context, obstacle):
    assert find_connection(kubeconfig, context, None)[1:3] == (None, obstacle)


@pytest.mark.parametrize(
    "server", ["https://Api.Example/x", "https://u:p@api.example:443/x/", "api.example/x"]
)
def test_spellings_of_one_address_are_equal(server):
    assert normal_address(server) == "https://api.example/x"
