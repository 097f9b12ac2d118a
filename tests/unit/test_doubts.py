"""Which warnings stop an update that would remove something."""

import pytest

from tazuna_pulumi.contract import Run
from tazuna_pulumi.formats.tazuna.plan import read_plan
from tazuna_pulumi.problems import Report
from tests.support import items

CHILD = {"name": "child", "type": "genesissecret", "path": "app.yaml"}


def warnings(repo, tags=None):
    report = Report()
    read_plan(Run(repo.folder / "tazuna.yaml"), None, tags, report)
    report.raise_errors()
    return {problem.message: problem.doubt for problem in report.problems("warning")}


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        (
            {"secret": [{"items": items("A")}]},
            {'unknown field "secret" is ignored': True, "this GenesisSecret has no keys": True},
        ),
        ({"secrets": [{"uri": ""}]}, {"this entry takes no field": True}),
        ({"static": {}}, {"this GenesisSecret has no keys": False}),
    ],
)
def test_in_a_genesis_secret(repo, spec, expected):
    repo.manifest("app", **spec)
    assert expected.items() <= warnings(repo).items()


@pytest.mark.parametrize(
    ("text", "doubted"),
    [("spec:\n  manifests:\n", True), ("spec: {}\n", True), ("spec:\n  manifests: []\n", False)],
)
def test_an_included_file_without_manifests(repo, text, doubted):
    repo.manifests["more"] = {"name": "more", "includes": [{"path": "more.yaml"}]}
    repo.manifest("app", static={"A": "1"})
    repo.write("more.yaml", text)
    assert warnings(repo) == ({'this included file has no "manifests"': True} if doubted else {})


@pytest.mark.parametrize(
    ("entry", "messages"),
    [
        (
            {"type": "parallel", "children": [CHILD]},
            ['unknown field "children" is ignored', "this parallel block has no children"],
        ),
        (
            {"type": "kustomize", "path": "x", "parallel": {"children": [CHILD]}},
            ["these children are ignored"],
        ),
        ({"type": "parallel", "parallel": {"children": []}}, []),
    ],
)
def test_misplaced_children(repo, entry, messages):
    repo.manifests["group"] = {"name": "group", **entry}
    repo.manifest("app", static={"A": "1"})
    assert warnings(repo) == dict.fromkeys(messages, True)


def test_a_tag_that_no_manifest_has(repo):
    repo.manifest("app", static={"A": "1"}, entry={"tags": ["core"]})
    assert warnings(repo, ["core", "cor"]) == {'no manifest has the tag "cor"': True}
