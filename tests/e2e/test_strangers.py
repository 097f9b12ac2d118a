"""What other people and other stacks do to a deployed Secret."""

import re

import pytest

from tests.e2e.harness import OWNER
from tests.support import CANARY


def test_a_secret_that_another_stack_has_taken_is_neither_rotated_nor_deleted(
    project, take_over, live
):
    project.values(TOKEN=CANARY)
    project.manifest("other", static={"A": "1"})
    project.up()
    theirs = take_over()
    before = live.all()

    project.values(TOKEN="rotated")
    project.manifest("other", static={"A": "2"})
    texts = [project.up(fails=True), project.preview(fails=True)]
    project.remove("app")
    texts.append(project.preview(fails=True))
    texts += [project.up("--continue-on-error", fails=True), project.up("--refresh", fails=True)]
    assert live.all() == before
    assert all("belongs to another stack or component" in text for text in texts)

    mark = re.search(r"grep -c (\w+)", texts[-1])[1]
    assert mark in theirs.pulumi("stack", "export")
    project.pulumi("state", "delete", "--yes", re.search(r"state delete '(.*?)'", texts[-1])[1])
    project.up()
    assert (live.get(), live.data("other")) == (before["app"], {"A": "2"})


def test_a_secret_without_an_owner_mark_is_drift(project, live):
    project.values(TOKEN=CANARY)
    project.up()
    mark = live.get()["metadata"]["annotations"][OWNER]
    live.delete("app")
    live.create("app", {"TOKEN": "by hand"})
    project.up("--refresh")
    assert live.data() == {"TOKEN": CANARY}
    assert live.get()["metadata"]["annotations"][OWNER] == mark


@pytest.mark.parametrize("adopted", [False, True])
def test_what_was_added_with_kubectl_outlasts_rotations(project, live, adopted):
    def add():
        live.kubectl("annotate", "secret", "app", "helm.sh/resource-policy=keep")
        live.kubectl("label", "secret", "app", "team=shop")
        live.kubectl("patch", "secret", "app", "-p", '{"metadata":{"finalizers":["a.example/b"]}}')

    project.values(TOKEN=CANARY, OLD="1")
    if adopted:
        live.kubectl_apply("app", {"TOKEN": CANARY, "OLD": "1"})
        add()
        project.config("adopt", "true")
    project.up()
    if not adopted:
        add()
    live.kubectl("patch", "secret", "app", "-p", '{"stringData":{"THEIRS":"1","OLD":"edited"}}')

    for token in ("second", "third"):
        project.values(TOKEN=token)
        project.up()
        metadata = live.get()["metadata"]
        assert live.data() == {"TOKEN": token, "THEIRS": "1"}
        assert metadata["annotations"]["helm.sh/resource-policy"] == "keep"
        assert (metadata["labels"], metadata["finalizers"]) == ({"team": "shop"}, ["a.example/b"])


def test_a_deleted_secret_whose_value_has_changed_points_to_refresh(project, live):
    project.values(TOKEN=CANARY)
    project.up()
    live.delete("app")
    project.values(TOKEN="rotated")
    assert "`pulumi up --refresh` repairs that" in project.pulumi("up", "--yes", fails=True)
    project.pulumi("up", "--yes", "--refresh")
    assert live.data() == {"TOKEN": "rotated"}
