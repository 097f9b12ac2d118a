"""The context guard, the wrong cluster, and moves."""

import json
import os

from devtools.cluster import Cluster
from tests.e2e.harness import Namespace
from tests.support import CANARY, assert_no_warning, output


def guarded(project, *patterns):
    project.spec["context_matches"] = list(patterns)
    project.values(TOKEN=CANARY)


def test_the_guard_checks_the_context_that_the_secrets_go_to(project, live, cluster):
    guarded(project, "prod")
    refusal = 'the context "dev" does not match "prod"'
    configs = cluster.config("dev"), cluster.config("prod")
    project.kubeconfig(*configs, current="prod")

    project.component('context="dev"')
    assert refusal in project.up(fails=True)

    project.program("""
        mine = k8s.Provider("mine", context="dev")
        TazunaSecrets("app", opts=ResourceOptions(provider=mine))
    """)
    assert refusal in project.preview(fails=True)

    project.component()
    project.config("kubernetes:context", "dev")
    assert refusal in project.up(fails=True)
    project.pulumi("config", "rm", "kubernetes:context")

    project.kubeconfig(*configs, current="dev")
    project.program('TazunaSecrets("app", opts=ResourceOptions(providers=[k8s.Provider("mine")]))')
    assert refusal in project.preview(fails=True)
    assert refusal in project.up(fails=True)

    project.component()
    files = [project.write(f"{c['current-context']}.kubeconfig", c) for c in configs]
    project.env["KUBECONFIG"] = os.pathsep.join(map(str, ["missing", *files]))
    assert refusal in project.up(fails=True)
    assert live.all() == {}

    project.env["KUBECONFIG"] = os.pathsep.join(map(str, files[::-1]))
    project.up()
    assert live.data() == {"TOKEN": CANARY}


def test_a_secret_that_names_a_context_goes_to_no_other(project, live, cluster):
    project.manifest("app", static={"A": "1"}, outputs=[output("app", live.name, context="prod")])
    project.kubeconfig(cluster.config("dev"), cluster.config("prod"), current="dev")
    refusal = 'app.yaml:7:16: error: this Secret is for the context "prod", but would go to "dev"'
    assert refusal in project.up(fails=True)
    assert live.all() == {}
    project.config("kubernetes:context", "prod")
    assert_no_warning(project.up())
    assert live.data() == {"A": "1"}


def test_without_a_kubeconfig_a_preview_warns_and_an_update_fails_closed(project, live):
    guarded(project, "a")
    project.env["KUBECONFIG"] = "missing"
    assert "`pulumi up` checks the cluster and context_matches" in project.preview()
    assert "there is no kubeconfig context name to check" in project.up(fails=True)
    assert live.all() == {}


def test_a_kubeconfig_made_in_the_same_stack_is_checked_by_the_update(project, live, cluster):
    guarded(project, "prod")
    program = """
        made = Later({name!r}, pulumi.Output.secret({text!r}))
        TazunaSecrets("app", kubeconfig=pulumi.Output.unsecret(made.text))
    """

    def use(context):
        project.program(program.format(name=context, text=json.dumps(cluster.config(context))))

    project.env["KUBECONFIG"] = "missing"
    use("dev")
    assert "the kubeconfig is not known yet" in project.preview()
    assert 'the context "dev" does not match' in project.up(fails=True)
    assert live.all() == {}

    use("prod")
    project.pulumi("up", "--yes")
    assert live.data() == {"TOKEN": CANARY}
    provider = project.resources()["pulumi:providers:kubernetes", "app"]
    assert "ciphertext" in provider["inputs"]["kubeconfig"]
    assert "ciphertext" in provider["outputs"]["kubeconfig"]


def test_a_switch_to_another_cluster_is_refused_and_not_followed(project, live, elsewhere):
    configs = live.cluster.config(), elsewhere.cluster.config()
    stranger = elsewhere.create("app", {"TOKEN": "a stranger's"})
    project.values(TOKEN=CANARY)
    project.kubeconfig(*configs, current="a")
    project.up()
    outputs = project.outputs()

    project.kubeconfig(*configs, current="b")
    for text in (project.preview(fails=True), project.up(fails=True)):
        assert f"deployed to {live.cluster.server}" in text
        assert f"now points at {elsewhere.cluster.server}" in text
    assert project.outputs() == outputs

    project.config("moveToCluster", elsewhere.cluster.server)
    assert "already exists" in project.up(fails=True)
    project.pulumi("config", "rm", "moveToCluster")
    assert "now points at" in project.up(fails=True)

    project.pulumi("refresh", "--yes", "--skip-preview", "--expect-no-changes")
    assert "now points at" in project.up("--refresh", fails=True)
    project.destroy()
    assert live.all() == {}
    assert elsewhere.get()["metadata"] == stranger["metadata"]


def test_another_context_name_and_path_for_the_same_server_replace_nothing(project, live):
    project.values(TOKEN=CANARY)
    project.write("laptop.yaml", live.cluster.config("laptop"))
    project.component('kubeconfig="laptop.yaml"')
    project.up()
    before = live.all(), project.outputs()

    (project.folder / "laptop.yaml").unlink()
    project.write("ci.yaml", live.cluster.config("ci"))
    project.component('kubeconfig="ci.yaml"')
    assert {name: step["op"] for name, step in project.plan()[0].items()} == {"app": "update"}
    project.up()
    assert (live.all(), project.outputs()) == before


def test_cluster_id_names_a_cluster_whose_address_changes(project, live):
    project.values(TOKEN=CANARY)
    project.component('cluster_id="prod"')
    project.up()
    before = live.all()

    tunnel = live.cluster.config()
    tunnel["clusters"][0]["cluster"]["server"] = live.cluster.server.replace(
        "127.0.0.1", "localhost"
    )
    tunnel["clusters"][0]["cluster"]["tls-server-name"] = "127.0.0.1"
    project.kubeconfig(tunnel, current="a")
    assert project.plan()[0] == {}

    project.component('cluster_id="staging"')
    assert 'deployed to "prod"' in project.up(fails=True)
    assert live.all() == before
    project.destroy()
    assert live.all() == {}


def test_a_move_creates_the_secrets_and_leaves_the_old_cluster_alone(project, live, elsewhere):
    configs = live.cluster.config(), elsewhere.cluster.config()
    project.values(TOKEN=CANARY, OLD="1")
    project.manifest("same", static={"A": "1"})
    project.kubeconfig(*configs, current="a")
    project.up()
    before, revision = live.all(), project.revision("same")

    project.kubeconfig(*configs, current="b")
    project.config("moveToCluster", elsewhere.cluster.server + "/")
    project.remove("same")
    assert "move first, and remove them in a later update" in project.up(fails=True)

    project.manifest("same", static={"A": "1"})
    project.manifest("added", static={"B": "2"})
    project.values(TOKEN=f"{CANARY}2")
    project.preview()
    assert elsewhere.all() == {}
    project.up()
    assert set(elsewhere.all()) == {"app", "same", "added"}
    assert elsewhere.data() == {"TOKEN": f"{CANARY}2"}
    assert (live.all(), project.revision("same")) == (before, revision)
    anchor = project.resources()[project.own_type("Anchor"), "tazuna"]
    assert "ciphertext" in anchor["outputs"]["key"]

    project.kubeconfig(*configs, current="a")
    assert "now points at" in project.up(fails=True)
    project.config("moveToCluster", live.cluster.server)
    project.up()
    assert live.data() == {"TOKEN": f"{CANARY}2"}

    project.pulumi("config", "rm", "moveToCluster")
    project.values(LAST="1")
    project.pulumi("up", "--yes")
    assert live.data() == {"LAST": "1"}
    assert elsewhere.data() == {"TOKEN": f"{CANARY}2"}


def test_a_move_works_when_the_old_cluster_is_gone_or_was_rebuilt(project, live, tmp_path):
    project.values(TOKEN=CANARY)
    with Cluster(tmp_path / "old", os.environ, "old").running() as old:
        Namespace(old, live.name)
        project.env["KUBECONFIG"] = str(old.kubeconfig)
        project.up()

    project.env["KUBECONFIG"] = str(live.cluster.kubeconfig)
    project.config("moveToCluster", live.cluster.server)
    project.pulumi("up", "--yes")
    assert live.data() == {"TOKEN": CANARY}

    live.delete("app")  # As after a rebuild at the same address.
    project.up()
    assert live.data() == {"TOKEN": CANARY}
    project.destroy()
    assert live.all() == {}


def test_the_last_check_of_a_move_keeps_a_key_that_was_added_after_the_first(project, live):
    project.values(TOKEN=CANARY)
    project.component(f"move_to_cluster={live.cluster.server!r}")
    project.up()

    add_a_key = ["kubectl", "-n", live.name, "patch", "secret", "app"]
    add_a_key += ["-p", json.dumps({"stringData": {"THEIRS": "1"}})]
    project.patch(f"""
        import subprocess
        from tazuna_pulumi.infra.steps import write

        async def after_the_first_check(*arguments, claim_secrets=write.claim_secrets):
            subprocess.run({add_a_key!r}, check=True, capture_output=True)
            await claim_secrets(*arguments)

        write.claim_secrets = after_the_first_check
    """)
    labelled = output("app", live.name, labels={"team": "a"})
    project.manifest("app", secrets=[{"all": True}], outputs=[labelled])
    project.component(f"move_to_cluster={live.cluster.server!r}")
    project.up()
    assert live.get()["metadata"]["labels"] == {"team": "a"}
    assert live.data() == {"TOKEN": CANARY, "THEIRS": "1"}


def test_two_clusters_in_one_program(project, live, elsewhere):
    project.values(TOKEN=CANARY)
    project.kubeconfig(live.cluster.config(), elsewhere.cluster.config(), current="a")
    project.program("""
        for context in ("a", "b"):
            TazunaSecrets(context, context=context).export(prefix=f"{context}_")
    """)
    project.up()
    assert live.data() == elsewhere.data() == {"TOKEN": CANARY}
    outputs = project.outputs()
    assert set(outputs) == {"a_secrets", "a_values", "b_secrets", "b_values"}
    assert outputs["a_values"] == outputs["b_values"] == {"app": {"TOKEN": CANARY}}


def test_a_targeted_update_does_not_follow_a_switch(project, live, elsewhere):
    configs = live.cluster.config(), elsewhere.cluster.config()
    stranger = elsewhere.create("app", {"TOKEN": "a stranger's"})
    project.values(TOKEN=CANARY)
    project.kubeconfig(*configs, current="a")
    project.up()

    project.kubeconfig(*configs, current="b")
    project.values(TOKEN="rotated")
    assert "now points at" in project.up("--target=**Secret::**", fails=True)
    project.destroy()
    assert live.all() == {}
    assert elsewhere.get()["metadata"] == stranger["metadata"]


def test_a_tilde_in_kubeconfig_is_not_expanded(project, live, elsewhere):
    elsewhere.create("app", {"TOKEN": "a stranger's"})
    before = elsewhere.all()
    project.write("home/mine", live.cluster.config("prod"))
    other = project.write("other", elsewhere.cluster.config("prod"))
    project.env |= {
        "HOME": str(project.folder / "home"),
        "KUBECONFIG": f"~/mine{os.pathsep}{other}",
    }
    project.values(TOKEN=CANARY)
    project.component("adopt=True")
    assert "cannot be adopted" in project.up(fails=True)
    project.env["KUBECONFIG"] = "~/mine"
    assert 'does not expand the "~"' in project.up(fails=True)
    assert (live.all(), elsewhere.all()) == ({}, before)


def test_replacing_the_anchor_does_not_follow_a_switch(project, live, elsewhere):
    configs = live.cluster.config(), elsewhere.cluster.config()
    project.values(TOKEN=CANARY)
    project.component()
    project.kubeconfig(*configs, current="a")
    project.up()
    before, replace = live.all(), f"--replace={project.urn('Anchor')}"

    project.kubeconfig(*configs, current="b")
    assert "now points at" in project.pulumi("up", "--yes", replace, fails=True)
    assert "now points at" in project.up(replace, fails=True)
    project.kubeconfig(*configs, current="a")
    project.up(replace)
    assert (live.all(), elsewhere.all()) == (before, {})
