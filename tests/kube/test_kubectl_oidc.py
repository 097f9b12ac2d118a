"""Signing in with the oidc auth-provider, beside real kubectl."""

import base64
import json
import os
import time
from urllib.parse import parse_qsl

import pytest
import yaml

from devtools.proxy import json_reply, proxy_for
from tazuna_pulumi.core.problems import ProblemError
from tazuna_pulumi.kube.client import SecretsApi
from tazuna_pulumi.kube.kubeconfig import find_connection
from tazuna_pulumi.net.threads import parallel_map
from tests.kube import kubectl
from tests.kube.kubectl import AUTHORITY
from tests.support import CANARY

both = kubectl.both


def jwt(seconds, serial=0):
    claims = json.dumps({"exp": int(time.time()) + seconds, "jti": serial}).encode()
    return f"e30.{base64.urlsafe_b64encode(claims).decode().rstrip('=')}.{CANARY}"


class Issuer:
    """Stands in for one that takes each refresh token once. The cluster takes its last id-token."""

    def __init__(self, both):
        self.server = both.start(proxy_for(self.answer, both.tls))
        self.refreshes, self.id_token, self.secret_in_form = 0, jwt(3600), False
        both.front().intercept = self.guard
        self.config = {
            "idp-issuer-url": self.server.address,
            "idp-certificate-authority-data": AUTHORITY,
            "client-id": "cli",
            "client-secret": "s/s",
            "id-token": jwt(-60),
            "refresh-token": "refresh-0",
        }
        both.user.clear()
        both.user["auth-provider"] = {"name": "oidc", "config": self.config}
        both.save()

    def guard(self, seen):
        return None if seen.headers["authorization"] == f"Bearer {self.id_token}" else (401, b"")

    def answer(self, seen):
        if seen.path == "/.well-known/openid-configuration":
            return json_reply(200, {"token_endpoint": f"{self.server.address}/token"})
        form = dict(parse_qsl(seen.body.decode()))
        if self.secret_in_form:
            known = (form.get("client_id"), form.get("client_secret")) == ("cli", "s/s")
        else:
            basic = base64.b64encode(b"cli:s%2Fs").decode()
            known = seen.headers.get("authorization") == f"Basic {basic}"
        if not known or form["refresh_token"] != f"refresh-{self.refreshes}":
            return json_reply(400, {"error": CANARY})
        self.refreshes += 1
        self.id_token = jwt(3600, self.refreshes)
        tokens = {"id_token": self.id_token, "refresh_token": f"refresh-{self.refreshes}"}
        return json_reply(200, {"access_token": "unused", **tokens})


@pytest.fixture
def issuer(both):
    return Issuer(both)


def saved_tokens(both):
    return yaml.safe_load(both.file.read_text())["users"][0]["user"]["auth-provider"]["config"]


def test_a_fresh_id_token_is_used_as_it_is(both, issuer):
    issuer.config["id-token"] = issuer.id_token
    both.save()
    both.all_read()
    assert issuer.server.seen == []


@pytest.mark.parametrize("secret_in_form", [False, True])
def test_kubectl_and_the_client_refresh_in_turns(both, issuer, secret_in_form):
    issuer.secret_in_form = secret_in_form
    turns = [both.client_reads, both.kubectl_reads, both.source_reads, both.kubectl_reads]
    for number, refresh in enumerate(turns, 1):
        refresh()
        both.all_read()
        assert issuer.refreshes == number
        both.save(lambda _: both.file.read_text().replace(issuer.id_token, jwt(-60)))


@pytest.mark.parametrize("dump", [json.dumps, yaml.safe_dump])
def test_a_refresh_changes_only_the_tokens_in_the_users_own_file(both, issuer, monkeypatch, dump):
    del issuer.config["id-token"]
    users = {"users": [*both.config.pop("users"), {"name": "ODD", "user": {"token": "t"}}]}
    both.save()
    first, file = both.file.read_text(), both.repo.write("users", dump(users))
    file.write_text(file.read_text().replace('"ODD"', "ODD").replace("ODD", '"1e3"'))
    file.chmod(0o600)
    os.symlink(file, "link")
    monkeypatch.setenv("KUBECONFIG", f"{both.file}:link")
    both.client_reads()
    both.kubectl_reads()
    issuer.config.update({"id-token": issuer.id_token, "refresh-token": "refresh-1"})
    users["users"][1]["name"] = "1e3"
    assert (json.loads if dump is json.dumps else yaml.safe_load)(file.read_text()) == users
    assert (both.file.read_text(), file.stat().st_mode & 0o777) == (first, 0o600)


def test_connections_that_read_the_old_tokens_refresh_once(both, issuer):
    apis = [both.api() for _ in range(4)]
    parallel_map(lambda api: api.read(both.secret, data=False), apis)
    assert [seen.method for seen in issuer.server.seen] == ["GET", "POST"]


def test_a_redirect_of_the_discovery_document_is_followed(both, issuer):
    moved = (302, b"", {"Location": "/.well-known/openid-configuration"})
    issuer.server.intercept = lambda seen: moved if seen.path.startswith("/old/") else None
    issuer.config["idp-issuer-url"] += "/old"
    both.save()
    both.client_reads()


def test_no_refresh_token_is_spent_where_the_next_could_not_be_saved(both, issuer):
    with pytest.raises(ProblemError, match="has expired, and new tokens could not be saved"):
        SecretsApi(find_connection(both.file.read_text(), None, None)).list_metadata("default")
    assert issuer.server.seen == []
    both.kubectl_reads()


def test_a_refresh_token_that_the_issuer_refuses(both, issuer):
    issuer.refreshes, before = 1, both.file.read_text()
    assert "failed to refresh token" in both.kubectl().stderr
    assert "the oidc issuer gave no new id-token: HTTP status 400" in both.client_error()
    assert both.file.read_text() == before


def test_a_new_refresh_token_is_saved_even_without_an_id_token(both, issuer):
    reply = json_reply(200, {"refresh_token": "next"})
    issuer.server.intercept = lambda seen: reply if seen.method == "POST" else None
    assert "gave no new id-token" in both.client_error()
    assert saved_tokens(both)["refresh-token"] == "next"
