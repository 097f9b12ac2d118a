"""Each way in, by running the commands that it prints."""

import os
import re
import subprocess
import sys

import pytest

from tests.e2e.harness import OFFLINE, OWNER, Namespace
from tests.onboarding.external_secrets import (
    as_yaml,
    cluster_external_secret,
    datum,
    external_secret,
    extract,
    generator,
    password,
    spec_of,
    store,
    writer,
)
from tests.onboarding.moving_in import METADATA, create_odd_secrets, empty_destination
from tests.support import CANARY, assert_no_canary, decoded, wait_until

MARK = "reconcile.external-secrets.io/"


@pytest.fixture
def follow(repo, live, tmp_path_factory, monkeypatch):
    """Runs the commands in a text. Unless it is to `install`, the project gets our packages."""
    backend = tmp_path_factory.mktemp("backend")
    monkeypatch.setenv("KUBECONFIG", str(live.cluster.kubeconfig))
    monkeypatch.setenv("PULUMI_BACKEND_URL", backend.as_uri())
    monkeypatch.setenv("PULUMI_SKIP_CONFIRMATIONS", "true")

    def run(text, *, install=False):
        script = "\n".join(re.findall(r"^ {5}(\S.*)", text, re.M))
        if not install:
            script = script.replace("pulumi install", f"ln -s '{sys.prefix}' .venv")
        done = subprocess.run(
            ["sh", "-ec", script],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        assert_no_canary(done.stdout + done.stderr)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    yield run
    files = (path for path in backend.rglob("*") if path.is_file())
    assert_no_canary("".join(path.read_text(errors="replace") for path in files))


def test_from_an_empty_folder(repo, cluster, follow, monkeypatch):
    default = Namespace(cluster, "default", create=False)
    for name, value in OFFLINE.items():
        monkeypatch.setenv(name, value)
    follow(repo.run("init", "my secrets").out, install=True)
    assert default.data() == {"password": "change-me"}
    assert os.path.realpath("my secrets/.venv") != os.path.realpath(sys.prefix)

    monkeypatch.chdir("my secrets")
    repo.write("my secrets/secrets.env", f"PASSWORD={CANARY}\n")
    assert repo.run("diff", "--strict").code == 3
    assert '"only" is on' in follow(
        "     pulumi config set only app\n     pulumi up --skip-preview"
    )
    assert repo.run("diff", "--strict").code == 0
    assert "DeleteGuard" in follow("     pulumi destroy --skip-preview")
    assert "app" not in default.all()


def identities(live):
    return {name: (each["metadata"]["uid"], decoded(each)) for name, each in live.all().items()}


@pytest.mark.parametrize("kind", ["vault2", "sops", "op"])
def test_from_live_secrets(repo, live, follow, request, kind):
    create_odd_secrets(live)
    before, uri = identities(live), empty_destination(kind, request, repo)
    flags = "--to", uri, "--out", "moved", "--keep-annotation", "note"
    follow(repo.run("import", "secrets", "-n", live.name, *flags).out)

    assert identities(live) == before
    for secret in live.all().values():
        assert secret["metadata"]["annotations"].pop(OWNER)
        assert {part: secret["metadata"][part] for part in METADATA} == METADATA
        assert secret["type"] == "example.com/odd"
    assert repo.run("diff", "--strict", "-f", "moved/tazuna.yaml").code == 0


def install_stand_in_kinds(live):
    """Stand-ins for the operator's two kinds. No operator runs: Kubernetes does the deleting."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    for kind, scope in (("ExternalSecret", "Namespaced"), ("ClusterExternalSecret", "Cluster")):
        plural = f"{kind.lower()}s"
        definition = {
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": f"{plural}.external-secrets.io"},
            "spec": {
                "group": "external-secrets.io",
                "names": {"kind": kind, "plural": plural},
                "scope": scope,
                "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
            },
        }
        live.kubectl("apply", "-f", "-", stdin=as_yaml(definition).decode())
    live.kubectl("wait", "--for=condition=Established", "crd", "--all")


def create_owned(live, document, owner=None):
    """Gives a reference to it, for what it owns."""
    where = f"namespaces/{live.name}/" * (document["kind"] == "ExternalSecret")
    path = f"/apis/{document['apiVersion']}/{where}{document['kind'].lower()}s"
    metadata = document["metadata"] | {"ownerReferences": [owner] if owner else []}
    status, made = live.api.request("POST", path, document | {"metadata": metadata})
    assert status == 201, made
    names = {"name": made["metadata"]["name"], "uid": made["metadata"]["uid"]}
    return {"apiVersion": made["apiVersion"], "kind": made["kind"], "controller": True, **names}


def test_from_external_secrets(repo, live, follow, vault):
    vault.secrets.kv.v2.create_or_update_secret(live.name, {"pass word": CANARY, "empty": ""})
    template = {"data": {"url": "db://{{ .pw }}"}}
    wide = spec_of(datum("pw", live.name, "pass word"), template=template)
    selector = {"matchLabels": {"wide": live.name}}
    live.kubectl("label", "namespace", live.name, f"wide={live.name}")
    wide = cluster_external_secret(
        wide, live.name, namespaceSelector=selector, externalSecretName="db"
    ) | {"status": {"provisionedNamespaces": [live.name]}}
    own = external_secret(extract(live.name), namespace="", target={"deletionPolicy": "Delete"})
    provider = {"vault": {"server": vault.url, "path": "secret"}}
    template = {"data": {"pass": "{{ .password }}", "url": "db://{{ .password }}"}}
    random = external_secret(generator(), name="random", namespace="", template=template)
    keys = writer("keys", datum("ours", live.name, "pass word"), namespace="")
    keys["spec"]["target"]["name"] = "theirs"
    repo.write("gitops/all.yaml", as_yaml(store(provider), own, wide, password(), random, keys))

    install_stand_in_kinds(live)
    child = external_secret(name="db", namespace="")
    made = {
        "app": (create_owned(live, own), {"pass_word": CANARY, "empty": ""}),
        "db": (create_owned(live, child, create_owned(live, wide)), {"url": f"db://{CANARY}"}),
        "random": (create_owned(live, random), {"pass": CANARY, "url": f"db://{CANARY}"}),
        "doomed": (create_owned(live, external_secret(name="doomed", namespace="")), {}),
    }
    marks = {"labels": {f"{MARK}managed": "true"}, "annotations": {f"{MARK}data-hash": "0"}}
    for name, (owner, data) in made.items():
        live.create(name, data, ownerReferences=[owner], **marks)
    create_owned(live, keys)
    live.create("theirs", {"ours": CANARY, "foreign": "kept"})
    # What the steps are there to prevent.
    live.kubectl("delete", "externalsecret", "doomed")
    wait_until(lambda: "doomed" not in live.all(), seconds=120)

    before = identities(live)
    follow(repo.run("import", "external-secrets", "gitops", "-n", live.name, "--out", "moved").out)
    assert identities(live) == before
    for secret in (each for name, each in live.all().items() if name != "theirs"):
        secret["metadata"]["annotations"].pop("tazuna-pulumi/generated", None)
        assert list(secret["metadata"]["annotations"]) == [OWNER]
        assert not secret["metadata"].keys() & {"ownerReferences", "labels"}
    left = live.api.request("GET", f"/apis/{own['apiVersion']}/externalsecrets")[1]
    assert left["items"] == []
