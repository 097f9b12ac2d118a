"""Finding the context and the server as the Kubernetes plugin does."""

import json

import pytest

from tazuna_pulumi.kube.kubeconfig import find_connection, normal_address
from tests.support import CANARY, assert_no_canary


def config(name, server, current=None):
    return {
        "current-context": current,
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        "clusters": [{"name": name, "cluster": {"server": server, "certificate-authority": "ca"}}],
        "users": [{"name": name, "user": {"token": CANARY}}],
    }


def where(connection):
    return connection.context, connection.server


def test_the_first_file_of_a_list_that_sets_something_wins(repo, monkeypatch):
    repo.write("sub/1", config("a", "https://first"))
    repo.write("2", config("a", "https://second", current="a"))
    repo.write("3", config("b", "https://third", current="b"))
    monkeypatch.setenv("KUBECONFIG", "missing::sub/1:2:3")
    found = find_connection(None, None, None)
    assert where(found) == ("a", "https://first")
    assert found.cluster["certificate-authority"] == str(repo.folder / "sub" / "ca")
    assert where(find_connection("", "b", None)) == ("b", "https://third")
    assert where(find_connection("", "a", "b")) == ("a", "https://third")
    assert where(find_connection("3", None, None)) == ("b", "https://third")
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
    monkeypatch.setattr("tazuna_pulumi.kube.kubeconfig._POD_TOKEN", str(repo.write("token", "x")))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "kubernetes.invalid")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", "443")
    assert where(find_connection(None, None, None)) == (None, "https://kubernetes.invalid")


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
    found = find_connection(kubeconfig, context, None)
    assert (found.server, found.obstacle) == (None, obstacle)


@pytest.mark.parametrize(
    "server", ["https://Api.Example/x", "https://u:p@api.example:443/x/", "api.example/x"]
)
def test_spellings_of_one_address_are_equal(server):
    assert normal_address(server) == "https://api.example/x"


def test_a_server_with_no_scheme_keeps_the_name_that_states_hold_for_it():
    found = find_connection(json.dumps(config("a", "localhost:443", current="a")), None, None)
    assert (found.server, found.address) == ("https://localhost", "http://localhost:443")
