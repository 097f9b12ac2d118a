"""Some keys of a Secret that someone else owns."""

import json
import threading
import time

import pytest

from tests.e2e.harness import OWNER
from tests.support import CANARY, items, output
from tests.workloads import env, workload

THEIRS = f"{CANARY}-of-the-owner"


def merge(project, name="app", *, on=True, **values):
    """Make the files put exactly these keys into the Secret "app"."""
    project.write(f"{name}.env", "".join(f"{key}='{text}'\n" for key, text in values.items()))
    project.provider(name, "envfile", path=f"{name}.env")
    outputs = [output("app", project.namespace, merge=on)]
    project.manifest(name, provider=name, secrets=[{"items": items(*values)}], outputs=outputs)


def without_versions(secret):
    ignored = dict.fromkeys(("resourceVersion", "managedFields"))
    return secret | {"metadata": secret["metadata"] | ignored}


def test_only_our_keys_are_written_repaired_and_removed(project, live):
    live.create("app", {"THEIRS": THEIRS}, kind="example.com/theirs", labels={"a": "b"})
    before = live.get()
    merge(project, TOKEN=CANARY, __ODD="1", OLD="2")
    assert "TOKEN" in project.preview()
    assert live.get() == before
    project.up()
    assert live.data() == {"THEIRS": THEIRS, "TOKEN": CANARY, "__ODD": "1", "OLD": "2"}
    project.preview("--expect-no-changes")

    live.edit("app", THEIRS=f"{THEIRS}-2")
    project.up("--refresh", "--expect-no-changes")
    state = project.pulumi("stack", "export", "--show-secrets")
    assert "TOKEN" in state
    assert "THEIRS" not in state
    live.edit("app", THEIRS=THEIRS, TOKEN="overwritten")
    live.kubectl("patch", "secret", "app", "-p", '{"data": {"__ODD": null}}')
    assert f'written again: "{live.name}/app/TOKEN", "{live.name}/app/__ODD"' in project.preview()
    project.up()
    assert live.data() == {"THEIRS": THEIRS, "TOKEN": CANARY, "__ODD": "1", "OLD": "2"}

    revision = project.revision()
    merge(project, TOKEN=f"{CANARY}-2")
    project.pulumi("up", "--yes")
    assert live.data() == {"THEIRS": THEIRS, "TOKEN": f"{CANARY}-2"}
    assert project.revision() != revision
    project.destroy()
    assert without_versions(live.get()) == without_versions(before)


def test_a_key_that_someone_else_has_needs_adopt_or_consent(project, live):
    live.kubectl_apply("app", {"SAME": CANARY, "OTHER": THEIRS}, "--server-side")
    before = live.get()
    merge(project, SAME=CANARY, OTHER="ours")
    for run in (project.preview, project.up):
        assert 'someone else has "SAME"' in run(fails=True)
    project.config("adopt", "true")
    refusal = project.up("--continue-on-error", fails=True)
    assert f"{live.name}/app/OTHER: someone else has this key" in refusal
    assert live.get() == before

    project.set_as_told(refusal)
    project.pulumi("up", "--yes")
    live.kubectl_apply("app", {"NEW": "1"}, "--server-side")
    assert live.data() == {"SAME": CANARY, "OTHER": "ours", "NEW": "1"}

    live.edit("app", OTHER=THEIRS)
    project.remove("app")
    project.manifest("other", static={"A": "1"})
    assert 'left "OTHER" in the Secret' in project.up()
    assert live.data() == {"OTHER": THEIRS, "NEW": "1"}


def test_two_stacks_never_share_a_key_with_each_other_or_the_owner(new_project, live):
    owner, first, second = (new_project(name).init(name) for name in ("owner", "first", "second"))
    merge(owner, on=False, BASE=CANARY)
    merge(first, A="1")
    merge(second, B="2")
    for project in (owner, first, second):
        project.up()

    merge(second, B="2", A="1", BASE=CANARY)
    refusal = second.up("--config=adopt=true", "--config=allowRemoval=*", fails=True)
    assert 'another stack or component has "A"' in refusal
    assert 'another stack or component has "BASE"' in refusal
    merge(owner, on=False, BASE=CANARY, A="3")
    assert 'another stack or component has "A"' in owner.up(fails=True)
    merge(owner, on=False, BASE="rotated")
    owner.up()
    first.destroy()
    assert live.data() == {"BASE": "rotated", "B": "2"}


def test_a_missing_secret_is_waited_for_and_never_created(project, live):
    project.patch("from tazuna_pulumi.infra.steps import waiting\nwaiting.WAIT_SECONDS = 1")
    project.component()
    merge(project, TOKEN=CANARY)
    missing = f'the Secret "{live.name}/app" to merge into does not exist'
    assert missing in project.preview()
    assert missing in project.up(fails=True)
    assert live.all() == {}

    project.patch("")
    project.program(f"""
        TazunaSecrets("app")
        slow = Later("slow", "app").text.apply(lambda text: __import__("time").sleep(1) or text)
        options = ResourceOptions(retain_on_delete=True)
        metadata = {{"namespace": "{live.name}", "name": slow}}
        k8s.core.v1.Secret("theirs", metadata=metadata, string_data={{"A": "1"}}, opts=options)
    """)
    project.up()
    assert live.data() == {"A": "1", "TOKEN": CANARY}
    live.delete("app")
    project.destroy()
    assert live.all() == {}


def test_turning_it_on_and_off_deletes_nothing(project, live):
    merge(project, on=False, TOKEN=CANARY, LEFT="1")
    project.up()
    live.edit("app", THEIRS="2")
    uid, data = live.uid(), live.data()

    merge(project, TOKEN=CANARY)
    assert "without --target" in project.up("--target=**Secret::**", fails=True)
    assert "lets go of" in project.pulumi("up", "--yes")
    assert OWNER not in live.get()["metadata"]["annotations"]
    project.up()
    project.preview("--expect-no-changes")
    assert (live.uid(), live.data()) == (uid, data)
    assert not any(kind.endswith(":Secret") for kind, _ in project.resources())

    merge(project, on=False, **data)
    assert "already exists" in project.up("--continue-on-error", fails=True)
    project.pulumi("up", "--yes", "--config=adopt=true")
    assert (live.uid(), live.data()) == (uid, data)
    assert list(live.get()["metadata"]["annotations"]) == [OWNER]

    merge(project, **data)
    project.up()
    project.destroy()
    assert (live.uid(), live.get().get("data")) == (uid, None)


@pytest.mark.once("the engine decides this")
def test_an_update_that_leaves_out_the_old_secret_does_not_doom_it(project, live):
    merge(project, on=False, TOKEN=CANARY)
    project.up()
    uid = live.uid()
    merge(project, TOKEN=CANARY)
    # Older engines fail at such an update, and newer ones do not.
    targets = ("--target=**Anchor::**", "--target=**MergedKeys::**")
    project.start("up", "--yes", "--skip-preview", *targets).communicate()
    assert live.get()["metadata"]["annotations"].get(OWNER) is None
    for _ in range(2):
        project.up()
    assert (live.uid(), live.data()) == (uid, {"TOKEN": CANARY})


def test_beside_a_second_writer(project, live):
    live.create("app", {"COUNT": "0"})
    stop, written = threading.Event(), []

    def count():
        while not stop.is_set():
            written.append(str(len(written)))
            live.edit("app", **{"COUNT": written[-1], f"K{written[-1]}": "1"})
            time.sleep(0.05)

    writer = threading.Thread(target=count)
    writer.start()
    try:
        for text in (CANARY, f"{CANARY}-2"):
            merge(project, TOKEN=text)
            project.up()
            assert live.data()["TOKEN"] == text
        project.destroy()
    finally:
        stop.set()
        writer.join()
    assert live.data() == {"COUNT": written[-1], **{f"K{each}": "1" for each in written}}


def test_workloads_and_generated_values(project, live):
    live.create("app", {"THEIRS": THEIRS})
    live.add(workload("deployment/web", env("PASSWORD")), workload("deployment/db", env("THEIRS")))
    outputs = [output("app", live.name, merge=True, restart=True)]
    project.provider("random", "generated", values={"db": {}})
    secrets = [{"items": items(db="PASSWORD")}]
    project.manifest("app", provider="random", secrets=secrets, outputs=outputs)
    project.pulumi("up", "--yes")
    first = project.learn(live)
    assert live.restarts() == {"deployment/web": 1}

    project.write("old.json", project.pulumi("stack", "export"))
    project.provider("random", "generated", values={"db": {"rotation": "2"}})
    project.up()
    assert project.learn(live)["PASSWORD"] != first["PASSWORD"]
    assert live.restarts() == {"deployment/web": 2}
    project.pulumi("stack", "import", "--file=old.json")
    assert "the stack's state is older than the cluster" in project.up(fails=True)

    second = live.data()
    project.up("--config=adopt=true")
    assert live.data() == second
    project.manifest("app", static={"A": "1"}, outputs=[])
    refusal = project.up(fails=True)
    assert f'{live.name}/app/PASSWORD: it is still named by "deployment/web"' in refusal


def test_destroy_and_removal_find_the_right_cluster(project, live, elsewhere):
    for namespace in (live, elsewhere):
        namespace.create("app", {"THEIRS": THEIRS})
    merge(project, TOKEN=CANARY)
    project.config("guardDeletes", "false")
    project.kubeconfig(live.cluster.config("a"), current="a")
    project.up()
    project.kubeconfig(elsewhere.cluster.config("a"), current="a")
    assert "make the context point there again" in project.destroy(fails=True)

    # The recorded context is gone, and the removal takes the route of its own run.
    project.kubeconfig(live.cluster.config("b"), current="b")
    text = json.dumps(live.cluster.config("b"))
    project.canaries.add(live.cluster.config()["users"][0]["user"]["token"])
    project.manifest("app", static={"A": "1"}, outputs=[])
    project.component(f"kubeconfig={text!r}", name="tazuna")
    project.up("--debug")
    assert live.data() == elsewhere.data() == {"THEIRS": THEIRS}

    merge(project, TOKEN=CANARY)
    project.pulumi("up", "--yes", "--diff")
    project.destroy()
    assert live.data() == {"THEIRS": THEIRS}


def test_replace_only_a_rename_and_a_late_value(project, live):
    live.create("app", {"THEIRS": THEIRS})
    project.provider("stack", "pulumi")
    outputs = [output("app", live.name, merge=True)]
    project.manifest("app", provider="stack", secrets=[{"all": True}], outputs=outputs)
    project.manifest("other", static={"A": "1"})
    late = f'inputs={{"stack": pulumi.Output.secret({{"TOKEN": {CANARY!r}}})}}'
    project.component(late)
    project.pulumi("up", "--yes")
    data = {"THEIRS": THEIRS, "TOKEN": CANARY}
    project.up(f"--target-replace={project.urn(':MergedKeys', f'app/{live.name}/app')}")
    assert live.data() == data
    project.component('only=["other"]')
    project.up()
    assert live.data() == data

    project.component(late.replace('"TOKEN"', '"TOKEN": "new", "THEIRS"'))
    assert "someone else has this key" in project.up(fails=True)
    project.component(late, name="new")
    assert 'another stack or component has "TOKEN"' in project.up("--continue-on-error", fails=True)
    assert live.data() == data
    project.needs_aliases()
    events = live.watch()
    project.component(f'{late}, opts=ResourceOptions(aliases=[pulumi.Alias("app")])', name="new")
    project.up()
    assert (live.data(), events()) == (data, [])


@pytest.mark.once("update plans are the engine's")
def test_an_update_plan_shows_no_value(project, live):
    project.env["PULUMI_EXPERIMENTAL"] = "true"
    live.create("app", {"THEIRS": THEIRS})
    for text in (CANARY, f"{CANARY}-2"):
        merge(project, TOKEN=text)
        project.preview("--save-plan=plan.json")
        project.up("--plan=plan.json")
    merge(project, TOKEN=f"{CANARY}-3")
    project.preview("--save-plan=plan.json")
    merge(project, TOKEN=f"{CANARY}-4")
    project.up("--plan=plan.json", fails=True)
    assert live.data()["TOKEN"] == f"{CANARY}-2"
