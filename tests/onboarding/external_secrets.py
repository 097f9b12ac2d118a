"""Builds the resources of the External Secrets Operator, and converts them."""

import json

import yaml

API = "external-secrets.io/v1"
VAULT = {"vault": {"server": "https://vault.example", "path": "secret"}}


def store(provider=VAULT, name="store", namespace=None):
    """A ClusterSecretStore, unless it has a namespace. That may be empty."""
    kind = "ClusterSecretStore" if namespace is None else "SecretStore"
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": API, "kind": kind, "metadata": metadata, "spec": {"provider": provider}}


def datum(secret_key, key, property=None, **more):
    reference = {"key": key, **({"property": property} if property else {}), **more}
    return {"secretKey": secret_key, "remoteRef": reference}


def extract(key, *rewrites, **more):
    steps = [{"regexp": {"source": source, "target": target}} for source, target in rewrites]
    return {"extract": {"key": key, **more}} | ({"rewrite": steps} if steps else {})


def spec_of(*entries, template=None, target=(), **more):
    parts = {
        "data": [each for each in entries if "secretKey" in each],
        "dataFrom": [each for each in entries if "secretKey" not in each],
        "target": dict(target) | ({} if template is None else {"template": template}),
    }
    reference = {"secretStoreRef": {"kind": "ClusterSecretStore", "name": "store"}}
    return reference | {name: part for name, part in parts.items() if part} | more


def external_secret(*entries, name="app", namespace="shop", metadata=(), **spec):
    own = {"name": name} | ({"namespace": namespace} if namespace else {}) | dict(metadata)
    document = {"apiVersion": API, "kind": "ExternalSecret", "metadata": own}
    return document | {"spec": spec_of(*entries, **spec)}


def cluster_external_secret(inner, name="wide", **spec):
    document = {"apiVersion": API, "kind": "ClusterExternalSecret", "metadata": {"name": name}}
    return document | {"spec": {"externalSecretSpec": inner, **spec}}


def config_map(name, **data):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data}


def generator(*rewrites, kind="Password", name="password"):
    """The entry of `dataFrom` that refers to one."""
    steps = {name: part for name, part in extract("", *rewrites).items() if name == "rewrite"}
    return {"sourceRef": {"generatorRef": {"kind": kind, "name": name}}} | steps


def password(name="password", **spec):
    version = "generators.external-secrets.io/v1alpha1"
    return {"apiVersion": version, "kind": "Password", "metadata": {"name": name}, "spec": spec}


def writer(name, *entries, policy="Merge", **more):
    """One of the ExternalSecrets that write the Secret "app"."""
    target = {"name": "app", "creationPolicy": policy}
    return external_secret(*entries, name=name, target=target, **more)


def as_yaml(*documents):
    return yaml.safe_dump_all(documents, sort_keys=False).encode()


def convert(repo, *documents, flags=()):
    """Imports them into the repository's own folder."""
    repo.write("eso.yaml", as_yaml(*documents))
    return repo.run("import", "external-secrets", "eso.yaml", "--out", ".", *flags)


KEY = datum("k", "app", "k")
GOOD = external_secret(KEY, name="good")


def written(repo, secret="shop/app"):
    return yaml.safe_load((repo.folder / f"genesissecrets/{secret}.yaml").read_text())["spec"]


def secrets(repo):
    rows = json.loads(repo.run("list", "--format=json").out)
    return {"{namespace}/{name}".format(**row) for row in rows}


def templated(text, **more):
    return external_secret(KEY, template={"data": {"t": text}, **more})


def via(provider, *entries):
    reference = {"kind": "ClusterSecretStore", "name": "other"}
    return [store(provider, "other"), external_secret(*entries or [KEY], secretStoreRef=reference)]


CONNECT = {"onepassword": {"connectHost": "https://op.example", "vaults": {"v": 1}}}
SELECTOR = {"namespaceSelectors": [{"matchLabels": {"team": "a"}}]}


def point_at(repo, block):
    root = yaml.safe_load((repo.folder / "tazuna.yaml").read_text())
    for each in root["spec"]["providers"]:
        each[each["type"]].update(block)
    repo.write("tazuna.yaml", root)
