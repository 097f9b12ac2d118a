"""Adoption, and renamed components."""

import pytest

from tests.e2e.harness import OWNER
from tests.support import CANARY, items

VALUES = {"TOKEN": CANARY, "OLD": "to be removed"}
KEEP = {"helm.sh/resource-policy": "keep"}
CREATORS = {
    "tazuna": lambda live: live.create("app", VALUES),
    "helm": lambda live: live.create("app", VALUES, manager="helm", annotations=KEEP),
    "kubectl": lambda live: live.kubectl_apply("app", VALUES),
    "server-side": lambda live: live.kubectl_apply(
        "app", VALUES, "--server-side", "--field-manager=x"
    ),
}


def test_an_existing_secret_is_left_alone_without_adopt(project, live):
    before = live.create("app", VALUES)
    project.values(**VALUES)
    assert "already exists" in project.up(fails=True)
    project.destroy()
    assert live.get()["metadata"] == before["metadata"]


@pytest.mark.parametrize("creator", CREATORS)
def test_adoption_then_rotation_then_removal_of_a_key(project, live, creator):
    CREATORS[creator](live)
    before, events = live.get(), live.watch()
    project.values(**VALUES)
    project.component("adopt=True")
    project.preview()
    assert live.get() == before

    project.up("--diff")
    assert live.data() == VALUES
    assert set(live.get()["metadata"]["annotations"]) == {
        OWNER,
        *(KEEP if creator == "helm" else ()),
    }

    project.values(TOKEN=f"{CANARY}2")
    project.component("adopt=True" if creator == "tazuna" else "")
    project.up()
    assert live.data() == {"TOKEN": f"{CANARY}2"}
    assert live.uid() == before["metadata"]["uid"]
    assert "DELETED" not in events()
    assert creator != "helm" or KEEP.items() <= live.get()["metadata"]["annotations"].items()


def test_adoption_refuses_differences_in_the_preview_and_writes_nothing(project, live):
    live.create("app", {"TOKEN": f"{CANARY}-live", "THEIRS": "1"}, kind="example.com/other")
    live.create("equal", {"A": "1"})
    before = live.all()
    project.values(TOKEN=CANARY, OURS="1")
    project.manifest("equal", static={"A": "1"})
    project.manifest("new", static={"A": "1"})
    project.config("adopt", "true")

    for text in (project.preview(fails=True), project.up(fails=True)):
        assert f'app.yaml:6:13: error: the Secret "{live.name}/app" cannot be adopted' in text
        assert 'keys with another value: "TOKEN"' in text
        assert 'keys only in the cluster: "THEIRS"' in text
        assert 'keys only in the files: "OURS"' in text
        assert 'type: "example.com/other" there, "Opaque" in the files' in text
    assert live.all() == before


def test_adoption_writes_nothing_when_an_update_lacks_an_input(project, live):
    live.create("app", VALUES)
    before = live.all()
    project.provider("stack", "pulumi")
    project.manifest("app", provider="stack", secrets=[{"items": items(*VALUES)}])
    # So are the outputs of a resource that failed under --continue-on-error.
    project.program("""
        from tazuna_pulumi.infra.sdk import unknown
        TazunaSecrets("app", inputs={"stack": unknown()}, adopt=True)
    """)
    update = project.start("up", "--yes", "--skip-preview")
    text = "".join(update.communicate())
    assert live.all() == before
    assert update.returncode
    assert "are not known in this update" in text


def test_another_owner_is_refused_even_with_adopt(project, live):
    project.values(**VALUES)
    project.component()
    project.up()
    before = live.all()

    project.program('TazunaSecrets("app")\nTazunaSecrets("rival", adopt=True)')
    assert "belongs to another stack or component" in project.up(fails=True)

    project.init("second").component("adopt=True")
    assert "belongs to another stack or component" in project.preview(fails=True)
    assert "belongs to another stack or component" in project.up(fails=True)
    project.destroy()
    assert live.all() == before


@pytest.mark.parametrize("state", ["retained", "lost"])
def test_retain_release_adopt(project, live, state):
    project.values(**VALUES)
    project.up()
    uid, events = live.uid(), live.watch()
    if state == "retained":
        project.config("retainOnDelete", "true")
        project.up()
        project.destroy()

    live.kubectl("annotate", "secret", "app", f"{OWNER}-")
    project.init("second").component("adopt=True")
    project.up()
    project.values(TOKEN="last")
    project.up()

    assert (live.data(), live.uid()) == ({"TOKEN": "last"}, uid)
    assert "DELETED" not in events()


def test_a_rename_with_an_alias_changes_nothing(project, live):
    project.needs_aliases()
    project.values(**VALUES)
    project.component(name="old")
    project.up()
    before = live.all(), project.outputs()
    project.component('opts=ResourceOptions(aliases=[pulumi.Alias(name="old")])', name="new")
    project.up("--expect-no-changes")
    assert (live.all(), project.outputs()) == before


@pytest.mark.parametrize("adopt", [False, True])
def test_a_rename_without_an_alias_fails_and_the_secret_survives(project, live, adopt):
    alias = 'opts=ResourceOptions(aliases=[pulumi.Alias(name="old")])'
    project.values(**VALUES)
    project.component(f"adopt={adopt}", name="old")
    project.up()
    before = live.all()

    project.component(f"adopt={adopt}", name="new")
    project.up(fails=True)
    assert live.all() == before

    project.needs_aliases()
    project.component(f"adopt={adopt}, {alias}", name="new")
    project.up()
    assert live.all() == before
    kinds = ("tazuna:", "pulumi-python:dynamic/tazuna:")
    ours = [name for kind, name in project.resources() if kind.startswith(kinds)]
    assert {name.partition("/")[0] for name in ours} == {"new"}


def test_a_rename_without_an_alias_deletes_nothing_under_continue_on_error(project, live):
    project.values(**VALUES)
    project.component(name="old")
    project.up()
    before = live.all()
    project.component(name="new")
    text = project.up("--continue-on-error", fails=True)
    assert live.all() == before
    assert "rename it with an alias" in text


def test_splitting_a_component_is_refused_with_steps_that_work(project, live):
    project.manifest("a", static={"A": "1"}, entry={"tags": ["a"]})
    project.manifest("b", static={"B": "2"}, entry={"tags": ["b"]})
    # Without this consent both components refuse, and the engine shows whichever comes first.
    split = """
        TazunaSecrets("app", tags=["a"], allow_removal=["*/b"])
        TazunaSecrets("new", tags=["b"], adopt=True)
    """
    project.component()
    project.up()
    uid, events = live.uid("b"), live.watch()

    project.program(split)
    live.kubectl("annotate", "secret", "b", f"{OWNER}-")
    text = project.up("--continue-on-error", fails=True)
    assert f"1. give its old component {project.in_code('hand_over', [f'{live.name}/b'])}" in text

    project.component(f'hand_over=["{live.name}/b"]')
    project.up()
    project.program(split)
    project.up()
    assert (live.uid("b"), live.data("b")) == (uid, {"B": "2"})
    assert len({each["metadata"]["annotations"][OWNER] for each in live.all().values()}) == 2
    assert "DELETED" not in events()


def test_a_hand_written_secret_of_the_same_stack_is_not_adopted_and_then_deleted(project, live):
    project.program(f"""
        metadata = {{"namespace": {live.name!r}, "name": "app"}}
        k8s.core.v1.Secret("plain", metadata=metadata, data={{"A": "MQ=="}})
    """)
    project.up()
    before = live.all()
    project.values(A="1")
    project.component("adopt=True")
    retain = project.in_code("retain_on_delete", True)
    assert f"1. give the old resource {retain}" in project.up(fails=True)
    assert live.all() == before


@pytest.mark.parametrize("exists", [True, False])
def test_two_components_cannot_adopt_one_secret(project, live, exists):
    if exists:
        live.create("app", VALUES)
    project.values(**VALUES)
    project.program('TazunaSecrets("one", adopt=True)\nTazunaSecrets("two", adopt=True)')
    assert "is also declared by the component" in project.up(fails=True)
    assert sum(kind.endswith(":Secret") for kind, _ in project.resources()) <= 1


@pytest.mark.parametrize("exists", [True, False])
def test_of_two_stacks_that_adopt_at_the_same_moment_one_is_refused(
    new_project, live, tmp_path, exists
):
    if exists:
        live.create("app", VALUES)
    stacks = [new_project(name).init(name) for name in ("one", "two")]
    for each in stacks:
        each.values(**VALUES)
        # Neither writes before both have looked.
        each.patch(f"""
            import pathlib, time
            from tazuna_pulumi.infra.steps import write

            def perform(*arguments, original=write.perform):
                folder = pathlib.Path({str(tmp_path)!r})
                (folder / "{each.stack}.looked").touch()
                while len(list(folder.glob("*.looked"))) < 2:
                    time.sleep(0.05)
                original(*arguments)

            write.perform = perform
        """)
        each.component("adopt=True")
    updates = [each.start("up", "--yes", "--skip-preview") for each in stacks]
    texts = ["".join(update.communicate(timeout=300)) for update in updates]
    failed = [bool(update.returncode) for update in updates]
    assert sorted(failed) == [False, True], texts
    assert "perhaps another stack" in texts[failed.index(True)]

    loser, winner = stacks[failed.index(True)], stacks[failed.index(False)]
    assert live.get()["metadata"]["annotations"][OWNER] in winner.pulumi("stack", "export")
    loser.destroy()
    assert live.data() == VALUES


def test_a_secret_that_a_controller_owns_or_that_is_being_deleted_is_not_adopted(project, live):
    owner = live.create("controller", {})["metadata"]
    reference = {"apiVersion": "v1", "kind": "Secret", "name": "controller", "uid": owner["uid"]}
    live.create("app", VALUES, ownerReferences=[reference])
    live.create("leaving", {"A": "1"}, finalizers=["example.com/hold"])
    live.delete("leaving")
    before = live.all()
    project.values(**VALUES)
    project.manifest("leaving", static={"A": "1"})
    project.component("adopt=True")
    text = project.up(fails=True)
    assert live.all() == before
    assert f'"{live.name}/leaving" is being deleted' in text
    assert f'"{live.name}/app" is owned by "Secret/controller"' in text
    assert f"kubectl -n {live.name} delete secret/controller --cascade=orphan" in text

    live.kubectl("delete", "secret/controller", "--cascade=orphan")
    project.remove("leaving")
    project.up()
    assert (live.data(), live.uid()) == (VALUES, before["app"]["metadata"]["uid"])


def test_adoption_warns_of_foreign_labels_and_does_not_advise_losing_foreign_keys(project, live):
    live.create("app", VALUES | {"server.secretkey": "theirs"}, labels={"part-of": "argocd"})
    project.values(**VALUES)
    project.component("adopt=True")
    text = project.preview(fails=True)
    assert "a key that later leaves the files is deleted" in text
    assert "change them afterwards" not in text

    project.manifest("app", static={"server.secretkey": "theirs"}, secrets=[{"all": True}])
    text = project.preview()
    assert "adopt takes over 1 existing Secret" in text
    assert text.count("would be lost if the Secret were recreated") == 1
    assert f'"{live.name}/app": "part-of"' in text
