"""Logging in to real Vault with an AppRole, and what holds for every login."""

import json
import os
import signal
import subprocess
import time
from functools import partial
from pathlib import Path

import pytest

from devtools.servers import free_port, listens, server
from tests.providers.vault_logins import EXPECTED, PATHS
from tests.support import CANARY, wait_until

PASTED = f"eyJhbGciOiJSUzI1NiJ9.{CANARY}.{'s' * 43}"


@pytest.fixture
def approle(logins, monkeypatch):
    logins.enable("approle")
    role = f"auth/{logins.mount}/role/ci"
    monkeypatch.setenv("VAULT_ROLE_ID", logins.vault.read(f"{role}/role-id")["data"]["role_id"])
    secret_id = logins.vault.write_data(f"{role}/secret-id")["data"]["secret_id"]
    monkeypatch.setenv("VAULT_SECRET_ID", f"{secret_id}\n")
    logins.use("approle")
    return logins


def test_a_run_logs_in_once_and_revokes_its_token(repo, approle):
    assert repo.data() == EXPECTED
    (token,) = approle.tokens_used()
    assert not approle.is_alive(token)
    assert approle.proxy.seen[0] in approle.requests("/login")
    assert approle.proxy.seen[-1] in approle.requests("/revoke-self")
    assert len(approle.proxy.seen) == 1 + 1 + len(PATHS) + 1
    assert repo.warnings("build", "--show-secrets") == ""


def test_providers_with_the_same_login_share_it(repo, approle):
    auth = {"approle": {"mount": approle.mount}}
    repo.provider("other", "vault", auth=auth, dialect="external-secrets")
    repo.manifest("b", provider="other", secrets=[{"uri": "vault://secret/logins/p0", "all": True}])
    assert len(repo.secrets()) == 2
    assert [len(approle.requests(end)) for end in ("/login", "/revoke-self")] == [1, 1]


def test_the_token_is_revoked_after_a_failure_too(repo, approle):
    repo.manifest("b", provider="source", secrets=[{"uri": "vault://secret/other", "all": True}])
    assert 'access to the Vault secret "secret/other" is denied' in approle.one_error()
    assert not any(map(approle.is_alive, approle.tokens_used()))


def test_check_and_list_do_not_log_in(repo, approle):
    assert [repo.run(command).code for command in ("check", "list")] == [0, 0]
    assert approle.proxy.seen == []


def test_a_refused_login_is_one_error_and_one_attempt(repo, approle, monkeypatch):
    monkeypatch.setenv("VAULT_SECRET_ID", CANARY)
    errors = approle.one_error()
    assert "Vault refused the approle login" in errors
    assert "the role id or the secret id is not valid" in errors
    assert len(approle.proxy.seen) == 1


@pytest.mark.parametrize("reply", [(500, f'invalid secret_id "{CANARY}"'.encode()), None])
def test_a_login_that_may_have_counted_is_not_repeated(approle, reply):
    def intercept(_):
        if reply is None:
            raise ConnectionResetError
        return reply

    approle.proxy.intercept = intercept
    approle.one_error()
    assert len(approle.proxy.seen) == 1


def test_a_wrong_mount_is_named(repo, approle):
    repo.provider("source", "vault", auth={"approle": {}})
    errors = approle.one_error()
    assert 'refused the approle login at "auth/approle/login"' in errors
    assert 'a wrong "mount"' in errors


def test_the_role_id_can_stand_in_the_file(repo, approle, monkeypatch):
    role_id = approle.vault.read(f"auth/{approle.mount}/role/ci/role-id")["data"]["role_id"]
    monkeypatch.delenv("VAULT_ROLE_ID")
    assert "there is no role id" in approle.one_error()
    approle.use("approle", roleId=role_id)
    assert repo.data() == EXPECTED


def test_one_secret_id_is_never_tried_on_two_roles(repo, approle, monkeypatch):
    approle.vault.write_data(role := f"auth/{approle.mount}/role/b", data={"policies": "logins"})
    other = {"mount": approle.mount, **approle.vault.read(f"{role}/role-id")["data"]}
    other["roleId"] = other.pop("role_id")
    approle.use("approle", roleId=os.environ["VAULT_ROLE_ID"])
    repo.provider("other", "vault", auth={"approle": other})
    repo.manifest("b", provider="other", secrets=[{"uri": "vault://secret/logins/p0", "all": True}])
    assert "as different identities with VAULT_SECRET_ID" in approle.one_error()
    assert '"secretIdVariable"' in repo.errors("check")
    assert approle.proxy.seen == []

    repo.provider("other", "vault", auth={"approle": other | {"secretIdVariable": "OTHER"}})
    assert "OTHER is not set" in approle.one_error()
    monkeypatch.setenv("OTHER", approle.vault.write_data(f"{role}/secret-id")["data"]["secret_id"])
    assert len(repo.secrets()) == 2


def test_a_role_id_from_the_variable_counts_as_another_role(repo, approle, monkeypatch):
    def other(role_id):
        repo.provider(
            "other", "vault", auth={"approle": {"mount": approle.mount, "roleId": role_id}}
        )

    other("another")
    repo.manifest("b", provider="other", secrets=[{"uri": "vault://secret/logins/p0", "all": True}])
    assert "as different identities with VAULT_SECRET_ID" in approle.one_error()
    assert approle.proxy.seen == []
    assert repo.warnings("check") == ""
    with monkeypatch.context() as patched:
        patched.setenv("VAULT_TOKEN", "root")
        assert len(repo.secrets()) == 2
    other(os.environ["VAULT_ROLE_ID"].strip())
    assert len(repo.secrets()) == 2


def test_a_denial_behind_an_agent_is_not_called_a_missing_token(repo, logins, monkeypatch):
    token = logins.vault.auth.token.create(policies=["logins"])["auth"]["client_token"]
    method = {"type": "token_file", "config": {"token_file_path": str(repo.write("token", token))}}
    port = free_port()
    settings = {
        "auto_auth": {"method": [method]},
        "api_proxy": {"use_auto_auth_token": True},
        "listener": [{"tcp": {"address": f"127.0.0.1:{port}", "tls_disable": True}}],
    }
    agent = ["vault", "agent", f"-config={repo.write('agent.json', json.dumps(settings))}"]
    environment = os.environ | {"VAULT_ADDR": logins.vault.url}
    monkeypatch.setenv("VAULT_AGENT_ADDR", f"http://127.0.0.1:{port}")
    repo.provider("source", "vault")

    def reads():
        return listens(port) and repo.run("build").code == 0

    def error_for(path):
        repo.manifest("b", provider="source", secrets=[{"uri": f"vault://{path}", "all": True}])
        return repo.one_error()

    with server(agent, environment, repo.folder / "agent.log", reads):
        assert 'access to the Vault secret "secret/other" is denied' in error_for("secret/other")
        repo.remove("app")
        assert "or else an agent adds a token whose policy denies" in error_for("closed/other")


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_a_cancelled_command_revokes_its_token(approle, ending):
    approle.proxy.intercept = lambda seen: time.sleep(30) if "/data/" in seen.path else None
    # A shell's background job inherits an ignored SIGINT.
    heed_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(["tazuna-pulumi", "build"], preexec_fn=heed_ctrl_c) as process:
        wait_until(lambda: approle.requests("/p0"))
        process.send_signal(ending)
    assert process.returncode == 128 + ending
    assert len(approle.requests("/login")) == 1
    assert not any(map(approle.is_alive, approle.tokens_used()))


def test_a_role_without_secret_ids(repo, approle, monkeypatch):
    monkeypatch.delenv("VAULT_SECRET_ID")
    assert "the role needs a secret id, and none is set" in approle.one_error()
    approle.role(bind_secret_id=False, secret_id_bound_cidrs="127.0.0.1/32")
    assert repo.data() == EXPECTED


def test_an_empty_secret_id_costs_no_attempt(approle, monkeypatch):
    monkeypatch.setenv("VAULT_SECRET_ID", "")
    errors = approle.one_error()
    assert "there is no token for Vault, and no credential for its approle login" in errors
    assert "VAULT_SECRET_ID is not set" in errors
    assert approle.requests("/login") == []


@pytest.mark.parametrize("kind", ["service", "batch"])
def test_a_token_that_expires_on_the_way_is_replaced(repo, approle, kind):
    approle.role(token_ttl="2s", token_type=kind)

    def outlast_the_first_token(seen):
        if "/data/" in seen.path and len(approle.requests("/login")) == 1:
            time.sleep(2.5)

    approle.proxy.intercept = outlast_the_first_token
    assert repo.data() == EXPECTED
    assert len(approle.requests("/login")) >= 2


def test_a_token_that_is_used_up_is_one_error(approle):
    approle.role(token_num_uses=3)
    assert "token_num_uses=0" in approle.one_error()
    assert len(approle.requests("/login")) == 1


def test_a_batch_token_needs_no_revoking(repo, approle):
    approle.role(token_type="batch")
    assert repo.warnings("build", "--show-secrets") == ""
    assert approle.requests("/revoke-self") == []


def test_a_token_that_cannot_revoke_itself_is_a_warning(repo, approle):
    approle.role(token_no_default_policy=True)
    warnings = repo.warnings("build", "--show-secrets")
    assert "warning: this run's token for Vault is not revoked" in warnings
    assert "auth/token/revoke-self" in warnings
    assert not any(token in warnings for token in approle.tokens_used())


def test_a_token_that_is_set_wins_and_is_never_revoked(repo, approle, monkeypatch):
    monkeypatch.setenv("VAULT_TOKEN", "root")
    assert repo.data() == EXPECTED
    assert [seen for seen in approle.proxy.seen if "/auth/" in seen.path] == []


def test_a_refused_token_is_told_from_none(repo, logins, monkeypatch):
    repo.provider("source", "vault")
    assert "there is no token for Vault" in logins.one_error()
    Path.home().joinpath(".vault-token").write_text(CANARY)
    assert "Vault refused the token of your own login" in logins.one_error()
    monkeypatch.setenv("VAULT_TOKEN", CANARY)
    assert "Vault refused the token in VAULT_TOKEN" in logins.one_error()


@pytest.mark.parametrize(
    ("auth", "message"),
    [
        ({}, '"auth" needs exactly one of'),
        ({"approle": None}, 'is written "approle: {}"'),
        ({"approle": {}, "jwt": {"role": "ci"}}, '"auth" needs exactly one of'),
        ({"jwt": {}}, '"role" is required'),
        ({"kubernetes": {"role": "ci", "mount": "../sys"}}, '"mount" must be a path'),
        ({"approle": {"secretId": CANARY}}, "remove it, and set VAULT_SECRET_ID"),
        ({"jwt": {"role": "ci", "path": "gitlab"}}, 'is called "mount"'),
        ({"jwt": {"role": "ci", "tokenVariable": "$ID_TOKEN"}}, 'without "$"'),
        ({"jwt": {"role": "ci", "tokenVariable": PASTED}}, "and not its value"),
        ({"kubernetes": {"role": "ci", "tokenFile": PASTED}}, "and not the token itself"),
    ],
)
def test_check_refuses_a_bad_block(repo, auth, message):
    repo.provider("source", "vault", auth=auth)
    repo.manifest("app", provider="source", secrets=[{"uri": "vault://secret/a", "all": True}])
    assert message in repo.errors()
