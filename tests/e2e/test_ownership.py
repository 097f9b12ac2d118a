"""Adoption, hand-overs and renamed components."""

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


@pytest.mark.parametrize("state", ["handed over", "lost"])
def test_retain_release_adopt(project, live, state):
    project.values(**VALUES)
    project.up()
    uid, events = live.uid(), live.watch()
    if state == "handed over":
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

    # Whether an engine still honours the late alias depends on its version.
    project.component(f"adopt=True, {alias}", name="new")
    late = project.start("up", "--yes", "--skip-preview")
    late.communicate()
    assert live.all() == before

    if late.returncode:
        project.component(name="old")
        project.up()
        project.component(alias, name="new")
        project.up("--expect-no-changes")
        assert live.all() == before


def test_changing_to_the_own_provider_with_adopt_is_refused(project, live):
    provider = 'mine = k8s.Provider("mine", enable_secret_mutable=True)\n'
    project.values(**VALUES)
    project.program(provider + 'TazunaSecrets("app", opts=ResourceOptions(provider=mine))')
    project.up()
    before = live.all()
    project.program(provider + 'TazunaSecrets("app", context="a", adopt=True)')
    assert "was deployed with the caller's Kubernetes provider" in project.up(fails=True)
    assert live.all() == before
