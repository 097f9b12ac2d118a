"""Retries, redirects and the time limit, on a real Vault behind a proxy that misbehaves."""

import os
import ssl
import time

import hvac
import pytest

from devtools.certificates import self_signed
from devtools.proxy import proxy_for
from devtools.servers import vault_server
from tests.support import CANARY, items

EXPECTED = {"A": CANARY.encode()}


@pytest.fixture
def proxy(repo, vault, vault_proxy):
    vault.write_data("secret/data/requests", data={"data": {"A": CANARY}})
    repo.provider("source", "vault")
    entry = {"uri": "vault://secret/requests", "all": True}
    repo.manifest("app", provider="source", secrets=[entry])
    return vault_proxy


def first(proxy, times, reply):
    """Answers so many requests in Vault's place. None hangs up."""

    def intercept(_):
        if len(proxy.seen) <= times and reply is None:
            raise ConnectionResetError
        return reply if len(proxy.seen) <= times else None

    proxy.intercept = intercept


@pytest.mark.parametrize("says_when", [False, True])
def test_120_paths_arrive_under_a_quota(repo, servers, tmp_path, monkeypatch, says_when):
    with vault_server(os.environ, tmp_path) as variables:
        for name, text in variables.items():
            monkeypatch.setenv(name, text)
        vault, names = hvac.Client(), [f"p{number}" for number in range(120)]
        for name in names:
            vault.write_data(f"secret/data/{name}", data={"data": {name: name}})
        headers = {"enable_rate_limit_response_headers": says_when}
        vault.write_data("sys/quotas/config", data=headers)
        vault.write_data("sys/quotas/rate-limit/all", data={"rate": 50})
        repo.provider("source", "vault")
        entries = [{"uri": f"vault://secret/{name}", "items": items(name)} for name in names]
        repo.manifest("app", provider="source", secrets=entries)
        assert repo.data() == {name: name.encode() for name in names}


@pytest.mark.parametrize("status", [412, 429, 500, 502, 503, 504, None])
def test_passing_errors_are_retried(repo, proxy, status):
    first(proxy, 4, status and (status, b"", {"Retry-After": "not a time"}))
    assert repo.data() == EXPECTED


@pytest.mark.parametrize(("status", "tries"), [(503, 5), (501, 1), (400, 1)])
def test_an_error_that_stays_is_reported(repo, proxy, status, tries):
    first(proxy, 99, (status, CANARY.encode()))
    assert f"Vault answered with HTTP status {status}" in repo.errors("build")
    assert len(proxy.seen) == tries


def test_a_quota_is_outlasted_unless_max_retries_is_set(repo, proxy, monkeypatch):
    first(proxy, 12, (429, b""))
    assert repo.data() == EXPECTED
    proxy.seen.clear()
    monkeypatch.setenv("VAULT_MAX_RETRIES", "2")
    assert "Vault's rate limit is reached" in repo.errors("build")
    assert len(proxy.seen) == 3


def test_retry_after_is_obeyed(repo, proxy, monkeypatch):
    pauses, sleep = [], time.sleep
    monkeypatch.setattr(time, "sleep", lambda seconds: pauses.append(seconds) or sleep(0))
    first(proxy, 1, (429, b"", {"Retry-After": "7"}))
    assert repo.data() == EXPECTED
    assert max(pauses) == 7


def test_a_wait_past_the_time_limit_is_not_begun(repo, proxy):
    first(proxy, 1, (429, b"", {"Retry-After": "3600"}))
    assert "Vault's rate limit is reached" in repo.errors("build")
    assert len(proxy.seen) == 1


def test_the_time_limit_holds_for_a_reply_that_trickles_in(repo, proxy, monkeypatch):
    proxy.trickle = 0.05
    monkeypatch.setenv("TAZUNA_PULUMI_TIMEOUT", "0.5")
    address = os.environ["VAULT_ADDR"]
    assert f'Vault at "{address}" did not answer within 0.5 s' in repo.errors("build")
    proxy.trickle = 0


def redirect(source, target):
    source.intercept = lambda seen: (307, b"", {"Location": target.address + seen.path})


def test_a_redirect_is_followed_but_never_from_https_to_http(repo, vault, proxy, monkeypatch):
    certificate, key = self_signed()
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(repo.write("server.pem", certificate + key))
    monkeypatch.setenv("VAULT_CACERT_BYTES", certificate)
    with proxy_for(vault.url, tls) as secure:
        redirect(proxy, secure)
        assert repo.data() == EXPECTED
        monkeypatch.setenv("VAULT_DISABLE_REDIRECTS", "true")
        assert "HTTP status 307" in repo.errors("build")
        monkeypatch.delenv("VAULT_DISABLE_REDIRECTS")

        proxy.seen.clear()
        redirect(secure, proxy)
        monkeypatch.setenv("VAULT_ADDR", secure.address)
        assert "Vault redirects from https to http" in repo.errors("build")
        assert proxy.seen == []


def test_a_circle_of_redirects_ends(repo, proxy):
    redirect(proxy, proxy)
    assert "HTTP status 307" in repo.errors("build")
