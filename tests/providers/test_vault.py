"""Against a real Vault server."""

import json
import threading

import pytest

from devtools.servers import free_port
from tests.support import CANARY, items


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
    vault.sys.create_or_update_policy(mount, policy)
    token = vault.auth.token.create(policies=[mount])["auth"]["client_token"]
    monkeypatch.setenv("VAULT_TOKEN", token)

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
    repo.provider("source", "vault", address=f"http://127.0.0.1:{free_port()}")
    assert "Vault cannot be reached (NewConnectionError)" in repo.errors("build")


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
