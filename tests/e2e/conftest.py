import os
import uuid

import pytest

from devtools.cluster import Cluster
from tests.e2e.harness import Namespace, Project
from tests.support import ROOT, assert_no_canary


@pytest.fixture(scope="session")
def cluster(servers, tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("a") / "cluster", os.environ, "a").running() as running:
        yield running


@pytest.fixture(scope="session")
def second_cluster(servers, tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("b") / "cluster", os.environ, "b").running() as running:
        yield running


@pytest.fixture
def live(cluster):
    return Namespace(cluster, f"test-{uuid.uuid4().hex[:8]}")


@pytest.fixture
def elsewhere(second_cluster, live):
    """The namespace of the same name in a second cluster."""
    return Namespace(second_cluster, live.name)


@pytest.fixture
def new_project(tmp_path, live):
    """Makes projects that share one backend."""
    backend = tmp_path / "backend"
    backend.mkdir()
    yield lambda name, source=ROOT: Project(tmp_path / name, backend, live, source)
    for path in backend.rglob("*"):
        if path.is_file():
            assert_no_canary(path.read_text(errors="replace"))


@pytest.fixture
def project(new_project):
    return new_project("project").init()


@pytest.fixture
def take_over(new_project, live):
    """Deletes the Secret "app" by hand, and gives another stack that has created it again."""

    def run():
        live.delete("app")
        theirs = new_project("theirs").init("theirs")
        theirs.values(TOKEN="theirs")
        theirs.up()
        return theirs

    return run
