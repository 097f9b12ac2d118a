"""A throw-away control plane on loopback: etcd, the API server and the garbage collector."""

import base64
import json
import secrets
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import Any

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from .kube_api import KubeApi
from .servers import free_port, listens, server


class Cluster:
    def __init__(self, folder: Path, env: Mapping[str, str], name: str) -> None:
        self.name = name
        self.server = f"https://127.0.0.1:{free_port()}"
        self.kubeconfig = folder / "kubeconfig"
        self._folder = folder
        self._env = env
        self._token = secrets.token_hex(16)
        self._etcd_port = free_port()
        self._api_server = ExitStack()

    def config(self, context: str | None = None) -> dict[str, Any]:
        """A kubeconfig for this cluster alone, with a context of that name."""
        authority = (self._folder / "certs" / "apiserver.crt").read_bytes()
        cluster = {
            "server": self.server,
            "certificate-authority-data": base64.b64encode(authority).decode(),
        }
        context = context or self.name
        return {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": context,
            "clusters": [{"name": self.name, "cluster": cluster}],
            "users": [{"name": self.name, "user": {"token": self._token}}],
            "contexts": [{"name": context, "context": {"cluster": self.name, "user": self.name}}],
        }

    def api(self) -> KubeApi:
        config = self.config()
        return KubeApi(config["clusters"][0]["cluster"], config["users"][0]["user"])

    @contextmanager
    def running(self) -> Iterator["Cluster"]:
        folder = self._folder
        folder.mkdir(parents=True)
        key = ec.generate_private_key(ec.SECP256R1()).private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.TraditionalOpenSSL,
            serialization.NoEncryption(),
        )
        (folder / "service-account.key").write_bytes(key)
        (folder / "tokens.csv").write_text(f"{self._token},admin,admin,system:masters\n")
        client, peer = (f"http://127.0.0.1:{port}" for port in (self._etcd_port, free_port()))
        etcd = [
            "etcd",
            f"--data-dir={folder / 'etcd'}",
            f"--listen-client-urls={client}",
            f"--advertise-client-urls={client}",
            f"--listen-peer-urls={peer}",
            f"--initial-advertise-peer-urls={peer}",
            f"--initial-cluster=default={peer}",
            "--unsafe-no-fsync",
        ]
        with ExitStack() as stack:
            stack.enter_context(
                server(etcd, self._env, folder / "etcd.log", lambda: listens(self._etcd_port))
            )
            stack.enter_context(self._api_server)
            self.start_api_server()
            self.kubeconfig.write_text(json.dumps(self.config()))
            stack.enter_context(self.controllers("garbage-collector", "namespace"))
            yield self

    def controllers(self, *names: str) -> AbstractContextManager[object]:
        """Run these controllers of Kubernetes, such as "deployment", for the time of a block."""
        command = [
            "kube-controller-manager",
            f"--kubeconfig={self.kubeconfig}",
            f"--controllers={','.join(f'{name}-controller' for name in names)}",
            "--leader-elect=false",
            "--secure-port=0",
        ]
        return server(command, self._env, self._folder / f"{names[0]}.log", lambda: True)

    def start_api_server(self) -> None:
        folder = self._folder
        command = [
            "kube-apiserver",
            f"--etcd-servers=http://127.0.0.1:{self._etcd_port}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            f"--secure-port={self.server.rpartition(':')[2]}",
            "--endpoint-reconciler-type=none",
            f"--cert-dir={folder / 'certs'}",
            f"--token-auth-file={folder / 'tokens.csv'}",
            "--authorization-mode=RBAC",
            f"--service-account-key-file={folder / 'service-account.key'}",
            f"--service-account-signing-key-file={folder / 'service-account.key'}",
            "--service-account-issuer=https://kubernetes.default.svc",
            "--service-cluster-ip-range=10.0.0.0/24",
        ]
        self._api_server.enter_context(server(command, self._env, folder / "api.log", self._ready))

    def stop_api_server(self) -> None:
        self._api_server.close()

    def _ready(self) -> bool:
        try:
            api = self.api()
            paths = ("/readyz", "/api/v1/namespaces/default")
            return all(api.request("GET", path)[0] == 200 for path in paths)
        except (OSError, ValueError):
            return False
