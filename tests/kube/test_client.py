"""Signing in, and what the client makes of a server's replies, against a stand-in on loopback."""

import base64
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest import mock

import pytest

from devtools.certificates import self_signed
from tazuna_pulumi.core.desired import DesiredSecret, Target
from tazuna_pulumi.core.problems import NOWHERE, ProblemError
from tazuna_pulumi.core.tree import Text
from tazuna_pulumi.infra.observer import Observer
from tazuna_pulumi.kube.client import SecretsApi
from tazuna_pulumi.kube.kubeconfig import Connection
from tests.support import CANARY, assert_no_canary

CERTIFICATE, KEY = self_signed()
STATUS = {"kind": "Status", "message": CANARY}


def encoded(text):
    return base64.b64encode(text.encode()).decode()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append(self)
        self.signed = bool(self.connection.getpeercert())
        status, body = self.server.replies.pop(0) if self.server.replies else (404, STATUS)
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.do_GET()

    do_PATCH = do_POST

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setattr("tazuna_pulumi.net.retries.BACKOFF_SECONDS", 0.001)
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
        (command(f"echo {CANARY}"), "did not print an ExecCredential"),
        (printing(), "did not print an ExecCredential"),
        (command("exec sleep 30"), '"sh" timed out'),
        ({"token": f"{CANARY}\n"}, "the token has a line break"),
        ({"tokenFile": "missing"}, "the tokenFile cannot be read"),
        ({"exec": {"apiVersion": "v1", "command": "no-such-command"}}, "no-such-command"),
        ({"client-certificate-data": encoded(CANARY)}, "SSLError"),
        ({"auth-provider": {"name": "gcp"}}, 'no auth-provider "gcp"'),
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
    targets = [Target(Text.of("ns"), Text.of(name), "Opaque", {}, {}, NOWHERE) for name in "ab"]
    desired = [DesiredSecret(target, {}) for target in targets]
    observer = Observer(SecretsApi(connection(server)), desired, {})
    with mock.patch.object(SecretsApi, "namespace_takes_secrets"):
        return observer.observe({"adopt": False, "moving": False})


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


CALLS = {
    "list_metadata": lambda api: api.list_metadata("ns"),
    "list_whole": lambda api: api.list_whole("ns"),
    "read": lambda api: api.read("ns/a", data=True),
    "namespace_takes_secrets": lambda api: api.namespace_takes_secrets("ns"),
    "may_patch": lambda api: api.may_patch("ns/a"),
    "create": lambda api: api.create("ns/a", {"metadata": {"name": "a"}}),
    "patch": lambda api: api.patch("ns/a", [{"op": "add", "path": "/data", "value": {}}]),
}
ODD = "HTTP status 200, with a body that is not what Kubernetes sends"


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize(
    ("status", "body", "message"),
    [
        (401, STATUS, "cannot sign in to .*: HTTP status 401"),
        (429, STATUS, "is limiting the rate of requests: HTTP status 429"),
        (500, STATUS, "has an internal error: HTTP status 500"),
        (503, [], "is unavailable: HTTP status 503"),
        (410, STATUS, "HTTP status 410"),
        (302, {}, "HTTP status 302"),
        (404, "a proxy's page", "HTTP status 404"),
        (200, None, ODD),
        (200, [CANARY], ODD),
        (200, {}, ODD),
        (200, STATUS | {"metadata": {}}, ODD),
        (200, {"metadata": {}, "items": [CANARY]}, ODD),
        (200, {"metadata": {"name": "a", "uid": "a", "annotations": [CANARY]}}, ODD),
    ],
)
def test_a_reply_that_is_not_understood_is_never_an_answer(server, call, status, body, message):
    server.replies += [(status, body)] * 20
    with pytest.raises(ProblemError, match=message) as raised:
        CALLS[call](SecretsApi(connection(server)))
    assert_no_canary(str(raised.value))


def test_a_list_that_expires_starts_again_but_not_for_ever(server):
    first = {"metadata": {"continue": "next"}, "items": [secret("a")]}
    expiring = [(200, first), (410, STATUS)]
    live = look(server, *expiring, (200, {"metadata": {}, "items": [secret("b")]}))
    assert live["secrets"] == {"ns/a": None, "ns/b": {"uid": "b", "mark": None}}
    assert ["continue=" in each.path for each in server.seen] == [False, True, False]
    assert "keeps expiring (HTTP status 410)" in look(server, *expiring * 3)["obstacle"]["message"]


def test_a_plugins_credentials_are_kept_until_they_expire(server):
    for end, runs_again in (("2999-01-01T00:00:00Z", False), ("2001-01-01T00:00:00Z", True)):
        user = command(f"""echo "status: {{token: t$$, expirationTimestamp: '{end}'}}" """)
        api = SecretsApi(connection(server, user))
        api.read("ns/a", data=False)
        api.read("ns/a", data=False)
        first, second = (each.headers["Authorization"] for each in server.seen[-2:])
        assert (first != second) == runs_again


def test_a_refused_certificate_gives_way_to_the_plugins_next_one(repo, server):
    status = {"clientCertificateData": CERTIFICATE, "clientKeyData": KEY}
    repo.write("next", {"status": status})
    script = "if [ -e ran ]; then cat next; else touch ran; echo 'status: {token: t}'; fi"
    server.replies.append((401, STATUS))
    request(server, command(script))
    assert [each.signed for each in server.seen] == [False, True]
