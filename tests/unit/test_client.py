"""Signing in, and what the client makes of a server's replies, against a stand-in on loopback."""

import base64
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from devtools.certificates import self_signed
from tazuna_pulumi.cluster.client import SecretsApi
from tazuna_pulumi.cluster.kubeconfig import Connection
from tazuna_pulumi.cluster.survey import Survey
from tazuna_pulumi.problems import ProblemError
from tests.support import CANARY, assert_no_canary

CERTIFICATE, KEY = self_signed()


def encoded(text):
    return base64.b64encode(text.encode()).decode()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append(self)
        self.signed = bool(self.connection.getpeercert())
        status, body = self.server.replies.pop(0) if self.server.replies else (404, {})
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path):
    (pem := tmp_path / "server.pem").write_text(CERTIFICATE + KEY)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pem)
    tls.load_verify_locations(cadata=CERTIFICATE)
    tls.verify_mode = ssl.CERT_OPTIONAL
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        running.socket = tls.wrap_socket(running.socket, server_side=True)
        running.seen, running.replies = [], []
        threading.Thread(target=running.serve_forever, args=[0.01], daemon=True).start()
        yield running
        running.shutdown()


def connection(server, user=(), cluster=None):
    cluster = {"certificate-authority-data": encoded(CERTIFICATE)} if cluster is None else cluster
    return Connection("c", f"https://127.0.0.1:{server.server_port}", "", cluster, dict(user))


def request(server, *entries):
    assert SecretsApi(connection(server, *entries)).read("ns/app", data=False) is None
    return server.seen[-1]


def command(script, **more):
    return {"exec": {"apiVersion": "v1", "command": "sh", "args": ["-c", script], **more}}


def printing(**status):
    return command('printf %s "$R"', env=[{"name": "R", "value": json.dumps({"status": status})}])


@pytest.mark.parametrize(
    ("user", "authorization", "signed"),
    [
        ({"token": "t"}, "Bearer t", False),
        ({"token": "stale", "tokenFile": "token"}, "Bearer from-file", False),
        ({"username": "u", "password": "p"}, f"Basic {encoded('u:p')}", False),
        ({"auth-provider": {"name": "oidc", "config": {"id-token": "i"}}}, "Bearer i", False),
        (printing(token="e"), "Bearer e", False),
        (printing(token="e") | {"token": "t"}, "Bearer t", False),
        (printing(clientCertificateData=CERTIFICATE, clientKeyData=KEY), None, True),
        ({"client-certificate-data": encoded(CERTIFICATE), "client-key": "key"}, None, True),
    ],
)
def test_each_kind_of_credentials(repo, server, user, authorization, signed):
    repo.write("token", "from-file\n")
    repo.write("key", KEY)
    sent = request(server, user)
    assert (sent.headers["Authorization"], sent.signed) == (authorization, signed)


def test_impersonation_sends_the_user_and_every_group(server):
    user = {"token": "t", "as": "u", "as-groups": ["a", "b"], "as-user-extra": {"x/y": ["1"]}}
    headers = request(server, user).headers
    assert (headers["Impersonate-User"], headers["Impersonate-Extra-x%2Fy"]) == ("u", "1")
    assert headers.get_all("Impersonate-Group") == ["a", "b"]


@pytest.mark.parametrize(
    ("user", "cause"),
    [
        (command(f"echo {CANARY} >&2; exit 3"), '"sh" ended with status 3'),
        (command(f"echo {CANARY}"), "JSONDecodeError"),
        (command("sleep 30"), "sh"),
        ({"exec": {"apiVersion": "v1", "command": "no-such-command"}}, "no-such-command"),
        ({"client-certificate-data": encoded(CANARY)}, "SSLError"),
        ({"auth-provider": {"name": "gcp"}}, "has no id-token"),
    ],
)
def test_failed_credentials_send_nothing_and_are_not_quoted(server, monkeypatch, user, cause):
    monkeypatch.setenv("TAZUNA_PULUMI_TIMEOUT", "1")
    with pytest.raises(ProblemError, match="cannot load the kubeconfig's credentials") as raised:
        request(server, user)
    assert cause in str(raised.value)
    assert_no_canary(str(raised.value))
    assert server.seen == []


def test_the_servers_certificate_is_verified_as_the_kubeconfig_says(server):
    trusted = connection(server).cluster
    for cluster in ({}, trusted | {"tls-server-name": "other.example"}):
        with pytest.raises(ProblemError, match=r"cannot reach .* \(SSLError\)"):
            request(server, {}, cluster)
    assert server.seen == []
    assert request(server, {}, trusted | {"tls-server-name": "api.example"})
    assert request(server, {}, {"insecure-skip-tls-verify": True})


def secret(name):
    return {"metadata": {"name": name, "uid": name}}


def look(server, *replies):
    server.replies += replies
    return Survey(connection(server), [], ["ns/a", "ns/b"]).look(writing=False)


def test_a_namespace_is_listed_page_by_page_and_without_data(server):
    first = {"metadata": {"continue": "next"}, "items": [secret("other")]}
    live = look(server, (200, first), (503, {}), (200, {"metadata": {}, "items": [secret("b")]}))
    assert live["secrets"] == {"ns/a": None, "ns/b": {"uid": "b", "mark": None}}
    assert ["continue=next" in each.path for each in server.seen] == [False, True, True]
    assert all("as=PartialObjectMetadataList" in each.headers["Accept"] for each in server.seen)


def test_where_listing_is_forbidden_each_secret_is_read(server):
    assert look(server, (403, {}))["secrets"] == {"ns/a": None, "ns/b": None}
    assert sorted(each.path.rpartition("/")[2] for each in server.seen[1:]) == ["a", "b"]


def test_an_error_gives_only_the_status(server):
    live = look(server, *[(400, {"message": CANARY})] * 3)
    assert live["obstacle"]["message"].endswith("HTTP status 400")
    assert_no_canary(str(live))
