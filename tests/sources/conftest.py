import os
import shutil
import uuid
from unittest import mock

import pytest

from devtools.proxy import json_reply, proxy_for
from tests.support import Files, wait_until


@pytest.fixture
def vault_proxy(vault, monkeypatch):
    """Stands between the product and Vault. The `vault` client bypasses it."""
    with proxy_for(vault.url) as proxy:
        monkeypatch.setenv("VAULT_ADDR", proxy.address)
        monkeypatch.setattr("tazuna_pulumi.calls.retries.BACKOFF_SECONDS", 0.001)
        yield proxy


@pytest.fixture
def kv(vault):
    """Mounts a new KV engine of a version, and gives its path."""

    def mount(version, path=None):
        path = path or f"kv{version}-{uuid.uuid4().hex[:8]}"
        vault.sys.enable_secrets_engine("kv", path=path, options={"version": str(version)})
        wait_until(lambda: version == 1 or is_ready(path))
        return path

    def is_ready(path):
        return isinstance(vault.adapter.get(f"/v1/{path}/config", raise_exception=False), dict)

    return mount


@pytest.fixture
def aws_proxy(aws, moto_address, monkeypatch):
    """Stands between the product and moto. Clients from `aws` bypass it."""
    with proxy_for(moto_address) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.address)
        monkeypatch.setattr("botocore.endpoint.time", mock.Mock())  # No pauses between retries.
        yield proxy


@pytest.fixture
def kube_proxy(cluster, tmp_path_factory, monkeypatch):
    """Stands between the product and the API server, as `kubectl proxy` does."""
    api, config = cluster.api(), cluster.config()
    with proxy_for(lambda seen: json_reply(*api.request("GET", seen.path))) as proxy:
        config["clusters"][0]["cluster"] = {"server": proxy.address}
        path = Files(tmp_path_factory.mktemp("kube")).write("config", config)
        monkeypatch.setenv("KUBECONFIG", str(path))
        monkeypatch.setattr("tazuna_pulumi.calls.retries.BACKOFF_SECONDS", 0.001)
        yield proxy


@pytest.fixture
def sops_calls(tmp_path_factory, monkeypatch):
    """Counts the decryptions, through a wrapper around the real sops."""
    folder = tmp_path_factory.mktemp("wrapper")
    log, wrapper = folder / "log", folder / "sops"
    log.touch()
    wrapper.write_text(f'#!/bin/sh\necho "$1" >>"{log}"\nexec "{shutil.which("sops")}" "$@"\n')
    wrapper.chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    return lambda: log.read_text().count("--decrypt")
