"""`init`."""

import json
import subprocess
import tomllib
from importlib.metadata import PackageNotFoundError
from unittest import mock

import pytest
import yaml

from tazuna_pulumi import __version__
from tazuna_pulumi.providers.registry import BUILT_IN, built_in
from tests.mocks import run
from tests.support import ROOT


def read(repo, name):
    return (repo.folder / name).read_text()


def deployed(repo, **config):
    config = {f"project:{name}": value for name, value in config.items()}
    _, registered = run(lambda: exec(read(repo, "__main__.py"), {}), config=config)
    return {kind.rpartition(":")[2]: inputs for (kind, _), inputs in registered.items()}


def test_the_default_project_keeps_its_values_out_of_git(repo):
    result = repo.run("init")
    assert (result.code, result.err) == (0, "")
    assert "pulumi install\n" in result.out
    assert deployed(repo).keys() >= {"Secret", "DeleteGuard"}
    assert (repo.folder / "secrets.env").stat().st_mode & 0o077 == 0
    subprocess.run(["git", "init", "--quiet"], check=True)
    seen = subprocess.check_output(["git", "ls-files", "--others", "--exclude-standard"], text=True)
    assert seen.split() == [
        ".gitignore",
        "Pulumi.yaml",
        "__main__.py",
        "requirements.txt",
        "tazuna.yaml",
    ]


@pytest.mark.parametrize("source", BUILT_IN)
def test_every_source_gives_valid_files(repo, source):
    assert repo.run("init", "--source", source).code == 0
    assert repo.warnings("check", "--strict") == ""
    (row,) = json.loads(repo.run("list", "--format=json").out)
    assert (row["provider"], row["key"]) == (source, "password")
    extra = f"[{source}]" if source in ("aws", "azure", "gcp") else ""
    assert read(repo, "requirements.txt") == f"tazuna-pulumi{extra} @ {ROOT.as_uri()}\n"
    if source in ("file", "generated", "pulumi"):
        assert "password" in deployed(repo, password="x")["Secret"]["data"]["value"]


def test_each_declared_extra_exists():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    declared = {built_in(source).pip_extra for source in BUILT_IN} - {""}
    assert declared == set(project["optional-dependencies"])


def test_an_unknown_source(repo):
    assert 'did you mean "vault"?' in repo.errors("init", "--source", "valt")
    assert list(repo.folder.iterdir()) == []


def test_files_in_the_way_are_named_and_nothing_is_written(repo):
    repo.write("tazuna.yaml", "mine")
    (repo.folder / "secrets.env").symlink_to("nowhere")
    errors = repo.errors("init")
    assert '"tazuna.yaml" is in the way' in errors
    assert '"secrets.env" is in the way' in errors
    assert "tazuna-pulumi init . -f tazuna.yaml" in errors
    assert sorted(path.name for path in repo.folder.iterdir()) == ["secrets.env", "tazuna.yaml"]


def test_a_write_that_fails_halfway_leaves_no_file(repo):
    with mock.patch("pathlib.Path.mkdir", side_effect=[None, None, OSError(28, "No space")]):
        assert 'cannot write "requirements.txt": No space' in repo.errors("init")
    assert list(repo.folder.iterdir()) == []


def test_a_project_for_a_file_that_exists(repo):
    repo.spec = {"environments": {"staging": {}}}
    repo.provider("cloud", "aws")
    repo.values(A="1")
    out = repo.run("init", "it's new", "-f", "tazuna.yaml").out
    assert "cd 'it'\"'\"'s new'\n" in out
    assert 'A stack gets the environment of its name: "staging".' in out
    assert "pulumi stack init <environment>\n" in out
    assert "config set environment" not in out
    assert 'path="../tazuna.yaml"' in read(repo, "it's new/__main__.py")
    assert read(repo, "it's new/requirements.txt").startswith("tazuna-pulumi[aws] @ ")
    assert "cannot read absent.yaml" in repo.errors("init", "other", "-f", "absent.yaml")


@pytest.mark.parametrize(
    ("folder", "name"),
    [
        ("My App: 1", "My-App-1"),
        ("秘密", "secrets"),
        ("1.10", "1.10"),
        ("pulumi", "pulumi-secrets"),
    ],
)
def test_the_projects_name(repo, folder, name):
    repo.run("init", folder)
    assert yaml.safe_load(read(repo, f"{folder}/Pulumi.yaml"))["name"] == name


GIT = {"url": "https://git.example/t.git", "vcs_info": {"vcs": "git", "commit_id": "abc"}}


@pytest.mark.parametrize(
    ("origin", "line", "warning"),
    [
        (GIT | {"subdirectory": "s"}, " @ git+https://git.example/t.git@abc#subdirectory=s", ""),
        (
            {"url": "file:///no/a%20b.whl"},
            " @ file:///no/a%20b.whl",
            '"/no/a b.whl", which is gone',
        ),
        (None, f"=={__version__}", "on PyPI is not this project"),
    ],
)
def test_the_requirement_names_where_this_copy_came_from(repo, origin, line, warning):
    with mock.patch("tazuna_pulumi.onboarding.init.distribution") as distribution:
        distribution().read_text.return_value = origin and json.dumps(origin)
        result = repo.run("init")
    assert read(repo, "requirements.txt") == f"tazuna-pulumi{line}\n"
    assert warning in result.err
    assert bool(warning) == bool(result.err)


def test_a_copy_that_is_not_installed_names_its_folder(repo):
    with mock.patch("tazuna_pulumi.onboarding.init.distribution", side_effect=PackageNotFoundError):
        repo.run("init")
    assert read(repo, "requirements.txt") == f"tazuna-pulumi @ {ROOT.as_uri()}\n"
