import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from devtools.cluster import Cluster
from devtools.servers import server
from tests.e2e import warm_python
from tests.e2e.harness import Namespace, Project
from tests.support import CANARY, ROOT, assert_no_canary


def pytest_configure(config):
    config.addinivalue_line("markers", "once(reason): not repeated through the package")


def pytest_generate_tests(metafunc):
    """Run each scenario with the class and through the package, unless it is marked `once`."""
    if once := metafunc.definition.get_closest_marker("once"):
        assert once.args, "say why this scenario runs once"
    elif "front" in metafunc.fixturenames:
        metafunc.parametrize("front", ["class", pytest.param("package", marks=pytest.mark.matrix)])


@pytest.fixture
def front():
    """What `TazunaSecrets` is in a test's Python programs: "class" or "package"."""
    return "class"


@pytest.fixture(scope="session")
def second_cluster(servers, tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("b") / "cluster", os.environ, "b").running() as running:
        yield running


@pytest.fixture
def elsewhere(second_cluster, live):
    """The namespace of the same name in a second cluster."""
    return Namespace(second_cluster, live.name)


@pytest.fixture(scope="session")
def warm_environment(servers):
    """A folder that Pulumi takes for a virtual environment, whose Python is `warm_python`."""
    # The path of a socket must be short.
    with tempfile.TemporaryDirectory() as name:
        folder, script = Path(name), warm_python.__file__
        address, packages = folder / "socket", folder / "packages"
        listing = [sys.executable, "-m", "pip", "list", "-v", "--format", "json"]
        packages.write_bytes(subprocess.check_output(listing))
        words = {
            "python": sys.executable,
            "script": script,
            "address": address,
            "packages": packages,
        }
        quoted = {key: shlex.quote(str(word)) for key, word in words.items()}
        launchers = {
            folder / "bin" / "python": warm_python.LAUNCHER,
            folder / "bin" / "pulumi-resource-tazuna": warm_python.PLUGIN_LAUNCHER,
        }
        (folder / "bin").mkdir()
        for path, text in launchers.items():
            path.write_text(text.format(**quoted))
            path.chmod(0o755)
        command = [sys.executable, "-u", script, "serve", str(address)]
        with server(command, os.environ, folder / "log", address.exists):
            yield folder


@pytest.fixture
def environment(warm_environment):
    """The Python environment of a test's projects."""
    return warm_environment


@pytest.fixture
def new_project(tmp_path, live, environment, front):
    """Makes projects that share one backend."""
    backend = tmp_path / "backend"
    backend.mkdir()
    projects = []

    def make(name, source=ROOT):
        projects.append(Project(tmp_path / name, backend, live, source, environment, front))
        return projects[-1]

    yield make
    texts = [path.read_text(errors="replace") for path in backend.rglob("*") if path.is_file()]
    texts += [text for project in projects for text in project.printed]
    for canary in {CANARY}.union(*(project.canaries for project in projects)):
        assert_no_canary("\n".join(texts), canary)


@pytest.fixture
def example(new_project, live):
    """Makes a project from a whole folder of examples/.

    The examples create namespaces with fixed names, so those are deleted for the other front.
    """

    def namespaces():
        _, reply = live.api.request("GET", "/api/v1/namespaces")
        return {each["metadata"]["name"] for each in reply["items"]}

    def make(folder):
        project = new_project(folder.name, folder)
        ignore = shutil.ignore_patterns(".venv", "__main__.py")
        shutil.copytree(folder, project.folder, dirs_exist_ok=True, ignore=ignore)
        return project

    before = namespaces()
    yield make
    if created := namespaces() - before:
        live.kubectl("delete", "namespace", "--timeout=120s", *created)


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
