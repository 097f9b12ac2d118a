"""Sources in a real run: Secrets that are copied from a cluster, and those behind stand-ins."""

from tests.support import CANARY, items, mount_secret


def copy(project, name, to, **settings):
    project.provider("cluster", "kubernetes", **settings)
    entry = {"uri": f"kubernetes://{project.namespace}/{name}", "all": True}
    project.manifest(to, provider="cluster", secrets=[entry])


def test_six_sources_fill_one_secret(project, live, gcp, azure, connect):
    gcp.add("db", f"{CANARY}-gcp".encode())
    azure.add("db", f"{CANARY}-azure", exp=1)
    connect.add("db", {"connect": f"{CANARY}-connect"})
    live.create("db", {"kubernetes": f"{CANARY}-kubernetes"})
    project.env["env"] = f"{CANARY}-env"
    mount_secret(project.folder / "mounted", {"file": f"{CANARY}-file".encode()})
    sources = {
        "gcp": ("gcp", gcp.settings, {"uri": "gcp://db", "whole": "gcp"}),
        "azure": ("azure", azure.settings, {"uri": "azure://db", "whole": "azure"}),
        "connect": ("onepassword", connect.settings, {"uri": "op://h/prod/db", "all": True}),
        "kubernetes": ("kubernetes", {}, {"uri": f"kubernetes://{live.name}/db", "all": True}),
        "env": ("env", {}, {"items": items("env")}),
        "file": ("file", {"path": "mounted"}, {"all": True}),
    }
    for name, (kind, settings, _) in sources.items():
        project.provider(name, kind, **settings)
    project.manifest("app", secrets=[{"provider": n} | s[2] for n, s in sources.items()])
    assert 'the Key Vault secret "db" has expired' in project.up("--debug")
    expected = {name: f"{CANARY}-{name}" for name in sources}
    assert live.data() == expected

    gcp.denied.add("db")
    live.edit("db", kubernetes="rotated")
    assert "is denied" in project.up(fails=True)
    assert live.data() == expected
    gcp.denied.clear()
    project.up()
    assert live.data() == expected | {"kubernetes": "rotated"}


def test_no_credential_of_a_login_is_printed_or_stored(
    project, live, vault, vault_proxy, infisical, monkeypatch
):
    role = f"auth/{live.name}/role/ci"
    vault.sys.enable_auth_method("approle", path=live.name)
    vault.sys.create_or_update_policy(live.name, 'path "secret/*" { capabilities = ["read"] }')
    vault.write_data(role, data={"token_policies": live.name})
    vault.write_data(f"{role}/custom-secret-id", data={"secret_id": f"{CANARY}-secret-id"})
    vault.write_data(f"secret/data/{live.name}", data={"data": {"vault": f"{CANARY}-vault"}})
    infisical.add("prod", {"infisical": f"{CANARY}-infisical"})
    monkeypatch.delenv("VAULT_TOKEN")
    project.env |= {"VAULT_SECRET_ID": f"{CANARY}-secret-id", "TAZUNA_PULUMI_COMMANDS": "cat"}
    project.write("command", f"{CANARY}-command\n")
    role_id = vault.read(f"{role}/role-id")["data"]["role_id"]
    project.spec["vars"] = {"mount": live.name}
    auth = {"approle": {"mount": "{{ .Vars.mount }}", "roleId": role_id}}
    project.provider("vault", "vault", auth=auth)
    project.provider("infisical", "infisical", **infisical.settings)
    project.provider("command", "command", run=["cat", "{item}"])
    entries = [
        {"provider": "vault", "uri": f"vault://secret/{live.name}", "all": True},
        {"provider": "infisical", "uri": "infisical://prod", "all": True},
        {"provider": "command", "uri": "command://command", "whole": "command"},
    ]
    project.manifest("app", secrets=entries)
    shown = project.up("--debug")
    expected = {name: f"{CANARY}-{name}" for name in ("vault", "infisical", "command")}
    assert live.data() == expected

    tokens = {seen.headers.get("x-vault-token") for seen in vault_proxy.seen} - {None}
    revoked = [seen for seen in vault_proxy.seen if seen.path.endswith("/revoke-self")]
    assert len(tokens) == len(revoked) >= 1
    assert infisical.tokens == {}
    bearers = (seen.headers.get("authorization") for seen in infisical.api.seen)
    tokens |= {each.removeprefix("Bearer ") for each in bearers if each}
    shown += project.pulumi("stack", "export", "--show-secrets")
    credentials = [*tokens, infisical.client_secret, f"{CANARY}-secret-id"]
    assert [each for each in credentials if each in shown] == []

    project.env["VAULT_SECRET_ID"] = CANARY
    assert "Vault refused the approle login" in project.up(fails=True)
    assert live.data() == expected


def test_a_component_may_not_read_a_secret_that_it_writes_or_deletes(project, live):
    project.values("db", TOKEN=CANARY)
    project.up()
    # Naming the context must not hide that it is the same cluster.
    copy(project, "db", "app", context="a")
    refusal = f'app.yaml:8:10: error: this reads the Secret "{live.name}/db", which the same'
    assert f"{refusal} component writes" in project.preview(fails=True)
    assert f"{refusal} component writes" in project.up(fails=True)
    project.remove("db")
    assert f"{refusal} component would delete" in project.preview(fails=True)
    assert f"{refusal} component would delete" in project.up(fails=True)
    assert set(live.all()) == {"db"}


def test_nor_adopt_the_secret_that_it_reads(project, live):
    live.create("app", {"TOKEN": CANARY})
    copy(project, "app", "app")
    project.component("adopt=True")
    assert "which the same component writes" in project.up(fails=True)
    assert "annotations" not in live.get()["metadata"]


def test_its_namesake_in_another_cluster_may_be_read(project, live, elsewhere):
    elsewhere.create("app", {"TOKEN": CANARY})
    project.kubeconfig(live.cluster.config(), elsewhere.cluster.config(), current="a")
    copy(project, "app", "app", context="b")
    project.up()
    assert live.data() == {"TOKEN": CANARY}
    assert project.plan()[0] == {}


def test_a_source_without_a_context_must_be_the_cluster_that_is_deployed_to(
    project, live, elsewhere
):
    live.create("db", {"TOKEN": "staging's"})
    elsewhere.create("db", {"TOKEN": CANARY})
    configs = live.cluster.config("staging"), elsewhere.cluster.config("prod")
    project.kubeconfig(*configs, current="staging")
    copy(project, "db", "app")
    project.component('context="prod"')
    for refusal in project.preview(fails=True), project.up(fails=True):
        assert 'app.yaml:8:10: error: this reads from the context "staging"' in refusal
        assert 'set "context" on the provider' in refusal
    assert set(elsewhere.all()) == {"db"}

    copy(project, "db", "app", context="prod")
    project.up()
    assert elsewhere.data() == {"TOKEN": CANARY}


def test_nor_may_it_read_what_another_component_of_the_stack_writes(project, live):
    project.values("db", TOKEN=CANARY)
    project.manifests["db"]["tags"] = ["writer"]
    project.manifest("app", static={"A": "1"}, entry={"tags": ["reader"]})
    project.program('for tag in ("reader", "writer"): TazunaSecrets(tag, tags=[tag])')
    project.up()

    copy(project, "db", "app", context="a")
    project.manifests["app"]["tags"] = ["reader"]
    project.save()
    refusal = (
        f'this reads the Secret "{live.name}/db", which another component of this stack writes'
    )
    assert refusal in project.preview(fails=True)
    assert refusal in project.up(fails=True)
    assert live.data() == {"A": "1"}
