"""Generated repositories and Kubernetes objects."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path

KEYS = [f"KEY_{number}" for number in range(10)]


def values_of(name: str) -> dict[str, str]:
    """Ten values of 32 characters."""
    return {key: hashlib.sha256(f"{name}/{key}".encode()).hexdigest()[:32] for key in KEYS}


def write_repository(
    folder: Path, provider: str, uris: Mapping[str, str], namespace: str = "default"
) -> None:
    """One manifest and Secret for each name in `uris`. An empty uri stands for the envfile."""
    lines = ["spec:", "  providers:", f"    - {{name: source, {provider}}}", "  manifests:"]
    for name, uri in uris.items():
        lines += [f"    - name: {name}", "      type: genesissecret", f"      path: {name}.yaml"]
        prefix = "" if uri else f"{name}_"
        items = "".join(f"        {prefix}{key}:\n          mapTo: {key}\n" for key in KEYS)
        (folder / f"{name}.yaml").write_text(
            "apiVersion: tazuna.pepabo.com/v1\nkind: GenesisSecret\n"
            f"spec:\n  provider: source\n  secrets:\n    - uri: {uri}\n      items:\n{items}"
            "  outputs:\n    - kubernetesSecret:\n"
            f"        namespace: {namespace}\n        name: {name}\n"
        )
    (folder / "tazuna.yaml").write_text("\n".join(lines) + "\n")


def write_envfile_repository(
    folder: Path, names: Sequence[str], namespace: str = "default"
) -> None:
    provider = "type: envfile, envfile: {path: values.env}"
    write_repository(folder, provider, dict.fromkeys(names, ""), namespace)
    pairs = (f"{name}_{key}={text}\n" for name in names for key, text in values_of(name).items())
    (folder / "values.env").write_text("".join(pairs))


def write_external_secrets(folder: Path, names: Sequence[str]) -> None:
    """A store, and a file for each name, whose ExternalSecret names each key and has a template."""
    head = "apiVersion: external-secrets.io/v1\nkind: {}\nmetadata: {{name: {}{}}}\nspec:\n"
    vault = "  provider: {vault: {server: 'https://vault.example', path: secret}}\n"
    (folder / "store.yaml").write_text(head.format("ClusterSecretStore", "vault", "") + vault)
    for name in names:
        data = "".join(
            f"    - secretKey: {key}\n      remoteRef: {{key: {name}, property: {key}}}\n"
            for key in KEYS
        )
        (folder / f"{name}.yaml").write_text(
            head.format("ExternalSecret", name, ", namespace: default")
            + f"  secretStoreRef: {{kind: ClusterSecretStore, name: vault}}\n  data:\n{data}"
            "  target:\n    template:\n      mergePolicy: Merge\n"
            "      data: {URL: 'postgres://{{ .KEY_0 }}:{{ .KEY_1 }}@db'}\n"
        )


def write_deployments(path: Path, count: int, secret: str) -> None:
    """A list of Deployments, each of which reads the ten keys into variables, and mounts them."""
    variables = [
        {"name": key, "valueFrom": {"secretKeyRef": {"name": secret, "key": key}}} for key in KEYS
    ]
    container = {
        "name": "app",
        "image": "registry.example/app:1.0.0",
        "env": variables,
        "ports": [{"containerPort": 8080}],
        "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}},
        "readinessProbe": {"httpGet": {"path": "/ready", "port": 8080}},
        "volumeMounts": [{"name": "secret", "mountPath": "/etc/secret"}],
    }
    volume = {"name": "secret", "secret": {"secretName": secret}}
    pod = {"containers": [container], "volumes": [volume]}
    deployments = [
        {
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "metadata": {"name": name},
            "spec": {
                "selector": {"matchLabels": {"app": name}},
                "template": {"metadata": {"labels": {"app": name}}, "spec": pod},
            },
        }
        for name in numbered(count)
    ]
    path.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": deployments}))


def numbered(count: int) -> list[str]:
    return [f"s{number}" for number in range(count)]
