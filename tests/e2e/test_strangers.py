"""What other people and other stacks do to a deployed Secret."""

import re

import pytest

from tests.e2e.harness import OWNER
from tests.support import CANARY, assert_no_warning, items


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
    project.set_as_told(texts[-1])
    project.up()
    assert (live.get(), live.data("other")) == (before["app"], {"A": "2"})


@pytest.mark.parametrize("way_out", ["adopt", "leave"])
def test_another_secret_of_the_same_name_is_not_ours(project, live, way_out):
    project.values(TOKEN=CANARY)
    project.manifest("other", static={"A": "1"})
    project.up()
    live.delete("app")
    live.create("app", {"TOKEN": "by helm"}, manager="helm")
    before = live.all()

    project.values(TOKEN="rotated")
    texts = [project.preview(fails=True), project.up(fails=True), project.destroy(fails=True)]
    # This copies the other UID into the state.
    texts += [project.up("--refresh", fails=True), project.destroy(fails=True)]
    project.remove("app")
    texts.append(project.up("--continue-on-error", fails=True))
    assert live.all() == before
    assert all("has no owner mark, and not the UID that this stack wrote" in t for t in texts)

    if way_out == "leave":
        project.set_as_told(texts[-1])
    else:
        project.values(TOKEN="by helm")
        project.up("--config=adopt=true")
        project.values(TOKEN="rotated")
    project.up("--config=adopt=false")
    assert live.uid() == before["app"]["metadata"]["uid"]
    assert live.data() == {"TOKEN": "rotated" if way_out == "adopt" else "by helm"}
    project.destroy()
    assert set(live.all()) == ({"app"} if way_out == "leave" else set())


def test_a_secret_that_has_only_lost_its_mark_is_ours(project, live):
    project.values(TOKEN=CANARY)
    project.up()
    mark = live.get()["metadata"]["annotations"][OWNER]
    live.kubectl("annotate", "secret", "app", f"{OWNER}-")
    assert "have lost their owner mark" in project.up("--refresh")
    assert live.get()["metadata"]["annotations"][OWNER] == mark
    live.kubectl("annotate", "secret", "app", f"{OWNER}-")
    project.destroy()
    assert live.all() == {}


def test_a_cluster_that_was_restored_from_a_backup_goes_on_working(project, live):
    project.values(TOKEN=CANARY)
    project.manifest("other", static={"A": "1"})
    project.up()
    for name, backup in live.all().items():
        data = live.data(name)
        live.delete(name)
        live.create(name, data, manager="velero", annotations=backup["metadata"]["annotations"])

    project.values(TOKEN="rotated")
    project.remove("other")
    assert_no_warning(project.pulumi("up", "--yes"))
    assert (set(live.all()), live.data()) == ({"app"}, {"TOKEN": "rotated"})
    project.destroy()
    assert live.all() == {}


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


@pytest.mark.once("the package gets all of its inputs before the first check, so it never waits")
def test_a_key_that_is_added_while_the_update_waits_stays(project, live):
    project.provider("stack", "pulumi")
    project.manifest("app", provider="stack", secrets=[{"items": items("TOKEN")}])
    project.program('TazunaSecrets("app", inputs={"stack": {"TOKEN": "first"}})')
    project.up()
    patch = ["-n", live.name, "patch", "secret", "app", "-p", '{"stringData":{"THEIRS":"1"}}']
    project.program(f"""
        import asyncio, subprocess

        async def after_the_check():
            await asyncio.sleep(0)
            await app._children.anchor.urn.future()
            subprocess.run(["kubectl", *{patch}], check=True)
            return "second"

        app = TazunaSecrets("app", inputs={{"stack": {{"TOKEN": after_the_check()}}}})
    """)
    project.up()
    assert live.data() == {"TOKEN": "second", "THEIRS": "1"}


@pytest.mark.parametrize("value", ["same", "rotated"])
def test_a_missing_secret_is_created_again(project, live, value):
    project.provider("stack", "pulumi")
    project.manifest("late", provider="stack", secrets=[{"items": items("TOKEN")}])
    program = 'TazunaSecrets("app", inputs={{"stack": {{"TOKEN": pulumi.Output.secret({!r})}}}})'
    project.values(TOKEN="same")
    project.program(program.format("same"))
    project.up()
    marks = live.get()["metadata"]["annotations"]
    live.delete("app")
    live.delete("late")

    project.values(TOKEN=value)
    project.program(program.format(value))
    assert "missing from the cluster, and so created again" in project.preview()
    assert live.all() == {}
    project.up()
    assert live.data() == live.data("late") == {"TOKEN": value}
    assert live.get()["metadata"]["annotations"] == marks

    project.values(NEXT="1")
    assert_no_warning(project.up())
    assert live.data() == {"NEXT": "1"}
    project.destroy()
    assert live.all() == {}
