"""Runs real kubectl and this library's client on the same kubeconfig."""

import base64
import json
import ssl
import subprocess
from contextlib import ExitStack

import pulumi
import pytest
import yaml

from devtools.certificates import self_signed
from devtools.proxy import json_reply, proxy_for
from tazuna_pulumi.infra.diagnostics import as_run_error
from tazuna_pulumi.kube.client import SecretsApi
from tazuna_pulumi.kube.kubeconfig import find_connection
from tests.support import CANARY, assert_no_canary, decoded, items

READ = ("get", "secret", "db", "--output=json")
DATA = {"A": CANARY.encode()}
CERTIFICATE, KEY = self_signed()
AUTHORITY = base64.b64encode(CERTIFICATE.encode()).decode()


class Both:
    """Holds a kubeconfig, which a test changes through `cluster` and `user`, and the Secret db."""

    def __init__(self, repo, live, monkeypatch, stack):
        self.repo, self.live, self._stack = repo, live, stack
        self.config = live.cluster.config()
        self.cluster = self.config["clusters"][0]["cluster"]
        self.user = self.config["users"][0]["user"]
        self.token = self.user["token"]
        self.file = repo.folder / "config"
        self.secret = f"{live.name}/db"
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(repo.write("stand-in.pem", CERTIFICATE + KEY))
        live.create("db", {"A": CANARY})
        monkeypatch.setenv("KUBECACHEDIR", str(repo.folder / "cache"))
        monkeypatch.setenv("KUBECONFIG", str(self.file))
        monkeypatch.setattr("tazuna_pulumi.net.retries.BACKOFF_SECONDS", 0.001)

    def save(self, edit=str):
        self.file.write_text(edit(yaml.safe_dump(self.config)))

    def start(self, starting):
        return self._stack.enter_context(starting)

    def front(self, *, tls=True):
        """Put a stand-in before the API server, to which it passes each request as the admin."""
        front = self.start(proxy_for(self.forward, self.tls if tls else None))
        self.cluster.update({"server": front.address, "certificate-authority-data": AUTHORITY})
        self.save()
        return front

    def forward(self, seen):
        body, kind = json.loads(seen.body or "null"), seen.headers.get("content-type")
        return json_reply(
            *self.live.api.request(seen.method, seen.path, body, kind or "application/json")
        )

    def kubectl(self, *arguments):
        """Run it, by default to read the Secret."""
        command = ["kubectl", "-n", self.live.name, *(arguments or READ)]
        return subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=50
        )

    def api(self):
        return SecretsApi(find_connection(None, None, None))

    def kubectl_reads(self):
        done = self.kubectl()
        assert done.returncode == 0, done.stderr
        assert decoded(json.loads(done.stdout)) == DATA

    def client_reads(self):
        assert decoded(self.api().read(self.secret, data=True)) == DATA

    def source_reads(self):
        self.declare_source()
        assert self.repo.data() == DATA

    def declare_source(self):
        self.repo.provider("source", "kubernetes")
        entry = {"uri": f"kubernetes://{self.secret}", "items": items("A")}
        self.repo.manifest("app", provider="source", secrets=[entry])

    def all_read(self):
        self.kubectl_reads()
        self.client_reads()
        self.source_reads()

    def client_error(self):
        """Return the error as a Pulumi run shows it."""
        with pytest.raises(pulumi.RunError) as raised, as_run_error():
            self.api().read(self.secret, data=True)
        assert_no_canary(str(raised.value))
        return str(raised.value)


@pytest.fixture
def both(repo, live, monkeypatch):
    with ExitStack() as stack:
        yield Both(repo, live, monkeypatch, stack)
