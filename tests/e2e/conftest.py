import os
import shutil
from importlib.metadata import version

import pytest

from devtools.cluster import Cluster
from tests.e2e.harness import OFFLINE, Namespace, Project
from tests.support import CANARY, ROOT, assert_no_canary


@pytest.fixture(scope="session")
def second_cluster(servers, tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("b") / "cluster", os.environ, "b").running() as running:
        yield running


@pytest.fixture
def elsewhere(second_cluster, live):
    """The namespace of the same name in a second cluster."""
    return Namespace(second_cluster, live.name)


@pytest.fixture
def new_project(tmp_path, live):
    """Makes projects that share one backend."""
    backend = tmp_path / "backend"
    backend.mkdir()
    projects = []

    def make(name, source=ROOT):
        projects.append(Project(tmp_path / name, backend, live, source))
        return projects[-1]

    yield make
    texts = [path.read_text(errors="replace") for path in backend.rglob("*") if path.is_file()]
    texts += [text for project in projects for text in project.printed]
    for canary in {CANARY}.union(*(project.canaries for project in projects)):
        assert_no_canary("\n".join(texts), canary)


@pytest.fixture
def example(new_project):
    """Makes a project from a whole folder of examples/."""

    def make(folder):
        project = new_project(folder.name, folder)
        ignore = shutil.ignore_patterns(".venv")
        shutil.copytree(folder, project.folder, dirs_exist_ok=True, ignore=ignore)
        return project

    return make


@pytest.fixture
def project(new_project):
    return new_project("project").init()


@pytest.fixture
def offline_install(tmp_path_factory):
    """Variables under which `pulumi install` has nothing to download."""
    home, name = tmp_path_factory.mktemp("home"), "pulumi-resource-kubernetes"
    plugin = home / "plugins" / f"resource-kubernetes-v{version('pulumi-kubernetes')}"
    plugin.mkdir(parents=True)
    (plugin / name).symlink_to(shutil.which(name))
    return OFFLINE | {"PULUMI_HOME": str(home)}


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
