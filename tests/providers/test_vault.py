"""Against a real Vault server."""

import json
import threading

import pytest

from devtools.servers import free_port
from tests.support import CANARY, items


def use_a_token_with(policy, name, vault, monkeypatch):
    vault.sys.create_or_update_policy(name, policy)
    token = vault.auth.token.create(policies=[name])["auth"]["client_token"]
    monkeypatch.setenv("VAULT_TOKEN", token)
    return token


@pytest.fixture
def ask(repo):
    repo.provider("source", "vault")
    return lambda uri, *keys, **more: repo.manifest(
        "app", provider="source", secrets=[{"uri": uri, "items": items(*keys), **more}]
    )


def test_versions(repo, vault, kv, ask):
    mount = kv(2)
    for text in ("old", "new"):
        vault.write_data(f"{mount}/data/app", data={"data": {"A": text}})
    ask(f"vault://{mount}/app?version=1", "A")
    assert repo.data() == {"A": b"old"}
    ask(f"vault://{mount}/app", "A")
    assert repo.data() == {"A": b"new"}

    vault.secrets.kv.v2.delete_latest_version_of_secret("app", mount_point=mount)
    assert "does not exist or is deleted" in repo.errors("build")
    ask(f"vault://{kv(1)}/app?version=1", "A")
    assert "is a KV 1 mount, which has no versions" in repo.errors("build")


def test_a_mount_may_have_a_slash_and_a_path_stays_text(repo, vault, kv, ask):
    kv(2, "teams/web")
    vault.adapter.post("/v1/teams/web/data/a%20b%3F%25%23", json={"data": {"A": "1"}})
    ask("vault://teams/web/a b%3F%25%23", "A")
    assert repo.data() == {"A": b"1"}


def test_values_of_any_json_type(repo, vault, kv, ask):
    mount = kv(1)
    body = (
        '{"n": 1.10, "big": 12345678901234567890, "b": true, "m": {"é": [1]}, "z": null, "e": ""}'
    )
    vault.adapter.post(f"/v1/{mount}/app", data=body.encode())
    ask(f"vault://{mount}/app", all=True)
    assert repo.data() == {
        "n": b"1.10",
        "big": b"12345678901234567890",
        "b": b"true",
        "m": '{"é":[1]}'.encode(),
    }
    ask(f"vault://{mount}/app", "z")
    assert "is null" in repo.errors("build")


def test_a_token_needs_only_to_read_its_paths(repo, vault, kv, ask, monkeypatch):
    mount = kv(2)
    for name in ("allowed", "denied"):
        vault.write_data(f"{mount}/data/{name}", data={"data": {"A": CANARY}})
    policy = f'path "{mount}/data/allowed" {{ capabilities = ["read"] }}'
    token = use_a_token_with(policy, mount, vault, monkeypatch)

    ask(f"vault://{mount}/allowed", "A")
    assert repo.data() == {"A": CANARY.encode()}
    ask(f"vault://{mount}/denied", items={"A": {"mapTo": "A", "optional": True}})
    text = repo.errors("build")
    assert f'access to the Vault secret "{mount}/denied" is denied' in text
    assert token not in text


def test_the_address_comes_from_the_file_or_either_environment(repo, vault, ask, monkeypatch):
    vault.write_data("secret/data/address", data={"data": {"A": "1"}})
    ask("vault://secret/address", "A")
    monkeypatch.delenv("VAULT_ADDR")
    assert "Vault has no address" in repo.errors("build")

    monkeypatch.delenv("VAULT_TOKEN")
    monkeypatch.setenv("BAO_ADDR", vault.url)
    monkeypatch.setenv("BAO_TOKEN", vault.token)
    assert repo.data() == {"A": b"1"}

    monkeypatch.setenv("VAULT_MAX_RETRIES", "0")
    repo.provider("source", "vault", address=(address := f"http://127.0.0.1:{free_port()}"))
    assert f'Vault at "{address}" cannot be reached (NewConnectionError)' in repo.errors("build")


@pytest.mark.parametrize(
    ("address", "name"),
    [
        ("http://{server}/{secret}?token={secret}", 'Vault at "http://{server}"'),
        ("http://user:{secret}@{server}", "Vault"),
        ("unix://{folder}/absent", 'Vault at "unix://{folder}/absent"'),
    ],
)
def test_an_address_is_named_without_its_credentials(repo, ask, monkeypatch, address, name):
    parts = {"server": f"127.0.0.1:{free_port()}", "secret": CANARY, "folder": repo.folder}
    monkeypatch.setenv("VAULT_MAX_RETRIES", "0")
    monkeypatch.setenv("VAULT_ADDR", address.format(**parts))
    ask("vault://secret/app", "A")
    text = repo.errors("build")
    assert f"{name.format(**parts)} cannot be reached" in text
    assert CANARY not in text


def test_an_address_from_terraform_state_is_not_named(repo, ask, monkeypatch):
    monkeypatch.setenv("VAULT_MAX_RETRIES", "0")
    outputs = {"address": {"value": f"http://127.0.0.1:{free_port()}", "type": "string"}}
    repo.write("state", json.dumps({"version": 4, "outputs": outputs, "resources": []}))
    backend = {"type": "local", "local": {"path": "state"}}
    repo.spec["tfstates"] = [{"name": "infra", "backend": backend}]
    repo.provider("source", "vault", address='{{ tfstate "infra" "output.address" }}')
    ask("vault://secret/app", "A")
    text = repo.errors("build")
    assert "Vault cannot be reached" in text
    assert "127.0.0.1" not in text


def test_a_version_that_is_not_there(repo, vault, kv, ask):
    mount = kv(2)
    for text in ("old", "new"):
        vault.write_data(f"{mount}/data/app", data={"data": {"A": text}})
    ask(f"vault://{mount}/app?version=9", "A")
    assert (
        f'the Vault secret "{mount}/app" has no version 9 (provider source)\n'
        "  the newest that can be read is version 2\n"
    ) in repo.errors("build")
    vault.secrets.kv.v2.destroy_secret_versions("app", [1], mount_point=mount)
    ask(f"vault://{mount}/app?version=1", "A")
    assert "it is destroyed for good" in repo.errors("build")


@pytest.mark.parametrize(
    ("path", "hint"),
    [
        ("absent", "check the path"),
        ("absent?version=2", "check the path"),
        ("absent/*", "check the path"),
        ("data", "check the path"),
        ("data/app", 'check the path; a uri has no "data/" after the mount'),
        ("metadata/apps/*", 'check the path; a uri has no "metadata/" after the mount'),
    ],
)
def test_only_a_path_of_the_api_gets_a_hint_about_that(repo, kv, ask, path, hint):
    ask(f"vault://{kv(2)}/{path}", "A")
    assert f"\n  {hint}\n" in repo.errors("build")


@pytest.mark.parametrize("version", [1, 2])
def test_a_folder_is_not_taken_for_a_missing_secret(repo, vault, kv, ask, version):
    mount = kv(version)
    engine = getattr(vault.secrets.kv, f"v{version}")
    engine.create_or_update_secret("apps/shop", {"A": CANARY}, mount_point=mount)
    ask(f"vault://{mount}/apps", "A")
    text = repo.errors("build")
    assert f'"{mount}/apps" is a Vault folder, not a secret' in text
    assert "data/" not in text


@pytest.mark.parametrize(
    ("paths", "rights", "message"),
    [
        ("*", ["read"], "is deleted (provider source)\n  check the path\n"),
        ("+/apps/*", ["read"], "is denied (provider source)\n  the token needs"),
        ("+/apps/*", ["read", "list"], "is denied (provider source)\n  a folder has this path"),
    ],
)
def test_a_folder_is_named_only_if_the_token_may_list_it(
    repo, vault, kv, ask, monkeypatch, paths, rights, message
):
    mount = kv(2)
    vault.write_data(f"{mount}/data/apps/shop", data={"data": {"A": CANARY}})
    policy = f'path "{mount}/{paths}" {{ capabilities = {json.dumps(rights)} }}'
    use_a_token_with(policy, mount, vault, monkeypatch)
    ask(f"vault://{mount}/apps", "A")
    assert message in repo.errors("build")


@pytest.mark.parametrize(
    ("namespace", "child"), [("", "child/"), ("org", "child/"), ("org/team", "team/deep/")]
)
def test_a_path_in_a_child_namespace(repo, vault, vault_proxy, ask, namespace, child):
    """Vault's free edition has no namespaces, so the proxy is a stand-in for them."""
    mount = {
        "type": "kv",
        "options": {"version": "2"},
        "path": f"{namespace}/{child}kv/".lstrip("/"),
    }
    replies = {f"/v1/sys/internal/ui/mounts/{child}kv/app": mount}
    replies[f"/v1/{child}kv/data/app"] = {"data": {"A": "1"}}
    vault_proxy.intercept = lambda seen: (200, json.dumps({"data": replies[seen.path]}).encode())
    repo.provider("source", "vault", namespace=namespace)
    ask(f"vault://{child}kv/app", "A")
    assert repo.data() == {"A": b"1"}
    assert {seen.headers.get("x-vault-namespace", "") for seen in vault_proxy.seen} == {namespace}


def test_a_mount_from_the_server_is_not_shown(repo, vault_proxy, ask):
    """It starts with the namespace, which may be text from Terraform state."""
    mount = {"type": "kv", "path": f"{CANARY}/child/kv/"}
    vault_proxy.intercept = lambda _: (200, json.dumps({"data": mount}).encode())
    ask("vault://child/kv", "A")
    assert '"child/kv" is not below its Vault mount' in repo.errors("build")


def test_providers_fetch_at_the_same_time(repo, vault, vault_proxy, aws, aws_proxy):
    vault.write_data("secret/data/together", data={"data": {"A": "1"}})
    aws("secretsmanager").create_secret(Name="together", SecretString="2")
    repo.provider("v", "vault")
    repo.provider("a", "aws")
    entries = [
        {"provider": "v", "uri": "vault://secret/together", "items": items("A")},
        {"provider": "a", "uri": "secretsmanager://together", "items": items("value")},
    ]
    repo.manifest("app", secrets=entries)
    both = threading.Barrier(2, timeout=30)

    def meet(seen):
        if "/sys/" not in seen.path:
            both.wait()

    vault_proxy.intercept = aws_proxy.intercept = meet
    assert repo.data() == {"A": b"1", "value": b"2"}


@pytest.mark.parametrize(
    "uri", ["", "op://h/v/i", "vault://secret", "vault://secret/../sys", "vault://a/b?version=x"]
)
def test_check_refuses_a_bad_uri(repo, ask, uri):
    ask(uri, "A")
    assert "this is not a Vault uri" in repo.errors()


def test_check_refuses_credentials_in_the_file(repo, ask):
    ask("vault://secret/app", "A")
    repo.provider("source", "vault", address=f"https://user:{CANARY}@vault.example.com")
    assert "without credentials" in repo.errors()
