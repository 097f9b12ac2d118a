"""The kubernetes provider, against a real API server."""

import itertools
import threading

import pytest

from tests.support import CANARY, items, output

DATA = {"A": CANARY.encode()}


@pytest.fixture
def ask(repo, live):
    def ask(*names, **settings):
        repo.provider("source", "kubernetes", **settings)
        entries = [{"uri": f"kubernetes://{live.name}/{n}", "items": items("A")} for n in names]
        repo.manifest("app", provider="source", secrets=entries)

    live.create("db", {"A": CANARY})
    return ask


def test_the_ambient_kubeconfig(repo, cluster, ask, monkeypatch):
    ask("db")
    assert "there is no cluster to read from" in repo.errors("build")
    monkeypatch.setenv("KUBECONFIG", str(cluster.kubeconfig))
    assert repo.data() == DATA


def test_a_kubeconfig_and_a_context_of_its_own(repo, cluster, ask, monkeypatch):
    repo.write("clusters/hub", cluster.config() | {"current-context": "another"})
    ask("db", kubeconfig="clusters/hub", context="a")
    assert repo.data() == DATA
    monkeypatch.setenv("HOME", str(repo.folder / "clusters"))
    ask("db", kubeconfig="~/hub", context="a")
    assert repo.data() == DATA
    ask("db", kubeconfig="clusters/hub", context="typo")
    assert '"typo"' in repo.errors("build")


def test_a_kubeconfig_that_is_absent_does_not_give_way_to_the_ambient_one(repo, ask, kube_proxy):
    ask("db", kubeconfig="gone")
    assert "there is no kubeconfig at gone" in repo.errors("build")
    assert kube_proxy.seen == []


def test_get_is_all_that_it_needs(repo, live, ask):
    ask("db", kubeconfig="config")
    repo.write("config", live.user("get"))
    assert repo.data() == DATA
    repo.write("config", live.user("list"))
    errors = repo.errors("build")
    assert f'access to the Secret "{live.name}/db" of the context "a" is denied' in errors
    assert 'a Role with the verb "get"' in errors


def test_signed_out(repo, cluster, ask):
    config = cluster.config()
    config["users"][0]["user"] = {"token": CANARY}
    repo.write("config", config)
    ask("db", kubeconfig="config")
    assert "is not signed in to its cluster (provider source)\n  sign in" in repo.errors("build")


def test_missing(repo, ask, kube_proxy):
    ask("gone")
    assert "does not exist (provider source)\n  check its name" in repo.errors("build")
    assert len(kube_proxy.seen) == 1


def test_throttling_is_retried_and_then_named(repo, ask, kube_proxy):
    ask("db")
    turn = itertools.count()
    kube_proxy.intercept = lambda _: (429, b"") if next(turn) < 2 else None
    assert repo.data() == DATA
    kube_proxy.intercept = lambda _: (429, b"")
    assert "the rate limit of the API server" in repo.errors("build")


def test_secrets_are_read_side_by_side(repo, live, ask, kube_proxy):
    live.create("other", {"A": CANARY})
    ask("db", "other")
    together = threading.Barrier(2, timeout=30)

    def once_both_have_come(_):
        together.wait()

    kube_proxy.intercept = once_both_have_come
    assert repo.data() == DATA
    assert len(kube_proxy.seen) == 2


def test_a_secret_without_data(repo, live, ask, kube_proxy):
    live.create("bare", {})
    ask("bare")
    assert '"A" is not in the Secret' in repo.errors("build")


@pytest.mark.parametrize("rest", ["", "db", "ns/db/key", "ns/..", "ns/db?watch=1", "NS/db"])
def test_check_refuses_a_bad_uri(repo, rest):
    repo.provider("source", "kubernetes")
    repo.manifest("app", provider="source", secrets=[{"uri": f"kubernetes://{rest}", "all": True}])
    assert "write kubernetes://<namespace>/<name>" in repo.errors()


def test_check_refuses_the_text_of_a_kubeconfig(repo):
    repo.provider("source", "kubernetes", kubeconfig=f"users:\n- token: {CANARY}\n")
    assert '"kubeconfig" must be a path' in repo.errors()


@pytest.mark.parametrize("command", ["check", "build"])
def test_reading_an_output_of_the_same_files_is_refused(repo, command):
    repo.provider("source", "kubernetes")
    repo.manifest("db", static={"A": "1"}, outputs=[output("db", "shop")])
    repo.manifest("app", provider="source", secrets=[{"uri": "kubernetes://shop/db", "all": True}])
    refusal = 'app.yaml:8:10: error: this reads the Secret "shop/db", which the same component'
    assert refusal in repo.errors(command)
    repo.provider("source", "kubernetes", context="hub")
    assert repo.warnings() == ""
