"""Kubeconfigs and proxies, beside real kubectl."""

import base64

import pytest

from devtools.tunnels import tunnel
from tazuna_pulumi.kube.kubeconfig import find_connection
from tests.kube import kubectl

both = kubectl.both


@pytest.mark.parametrize("rest", ["---\n", "---\ncurrent-context: other\n", "---\n[broken\n"])
def test_only_the_first_document_counts(both, rest):
    both.save(lambda text: text + rest)
    both.all_read()


@pytest.mark.parametrize("name", ["2024-01-31", "2024-01-31T10:00:00Z", "12:30", "="])
def test_a_context_named_like_a_date(both, name):
    both.config["current-context"] = both.config["contexts"][0]["name"] = "THE-NAME"
    both.save(lambda text: text.replace("THE-NAME", name))
    assert find_connection(None, None, None).context == name
    both.all_read()


def test_a_server_with_no_scheme_gets_plain_http_and_no_credentials(both):
    front = both.front(tls=False)
    both.cluster["server"] = front.address.removeprefix("http://")
    both.save()
    both.all_read()
    assert {seen.headers.get("authorization") for seen in front.seen} == {None}


@pytest.mark.parametrize("content", [None, ""])
def test_a_token_beside_a_missing_or_empty_token_file(both, content):
    both.user["tokenFile"] = "token"
    if content is not None:
        both.repo.write("token", content)
    both.save()
    both.all_read()


def test_a_password_in_the_servers_address(both):
    front = both.front()
    both.cluster["server"] = front.address.replace("://", "://me:p%40ss@")
    both.save()
    both.all_read()
    basic = base64.b64encode(b"me:p@ss").decode()
    assert {seen.headers["authorization"] for seen in front.seen} == {f"Basic {basic}"}


def test_impersonating_a_name_that_is_not_ascii(both):
    both.user.update({"as": "山田", "as-groups": ["system:masters"]})
    both.save()
    both.kubectl_reads()
    both.client_reads()


@pytest.mark.parametrize(("written", "login"), [("", ""), ("me:p%40ss@", "me:p@ss")])
def test_a_socks_proxy_looks_up_the_servers_name(both, written, login):
    proxy = both.start(tunnel())
    both.cluster["server"] = both.cluster["server"].replace("127.0.0.1", "localhost")
    both.cluster["tls-server-name"] = "kubernetes"
    both.cluster["proxy-url"] = f"socks5://{written}127.0.0.1:{proxy.port}"
    both.save()
    both.all_read()
    assert set(proxy.seen) == {(login, "localhost")}
    assert len(proxy.seen) >= 3


def test_an_https_proxy_is_trusted_by_the_clusters_authority(both):
    both.front()
    proxy = both.start(tunnel(both.tls))
    both.cluster["proxy-url"] = f"https://127.0.0.1:{proxy.port}"
    both.save()
    both.all_read()
    assert len(proxy.seen) >= 3
