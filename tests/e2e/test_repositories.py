"""Whole repositories: Tazuna's features together, and our sources and shapes together."""

import base64
import json
import re
import shutil
import subprocess

import pytest

from tests.e2e.harness import Namespace
from tests.support import CANARY, ROOT, assert_no_warning, decoded, items, output


def test_the_example_repository_in_both_environments(project, live, elsewhere):
    shutil.copytree(ROOT / "examples" / "repository", project.folder / "repository")
    project.kubeconfig(
        live.cluster.config("staging-1"),
        elsewhere.cluster.config("production-1"),
        current="staging-1",
    )
    staging, production = (Namespace(n.cluster, "default", create=False) for n in (live, elsewhere))
    project.config("path", "repository/tazuna.yaml")
    project.config("environment", "production")

    assert 'the context "staging-1" does not match "production-.*"' in project.up(fails=True)
    assert staging.all() == production.all() == {}

    project.config("kubernetes:context", "production-1")
    said = project.up()
    assert "skipped 2 manifests of other types (helmfile, kustomize)" in said
    assert_no_warning(said)
    database = {"username": "shop", "password": "made-up-database-password", "port": "5432"}
    assert {name: production.data(name) for name in production.all()} == {
        "database": database,
        "api-keys": {"payments-key": "made-up-production-key"},
        "pager": {"token": "made-up-pager-token"},
    }

    project.init("staging").config("path", "repository/tazuna.yaml")
    project.config("environment", "staging")
    project.up()
    assert {name: staging.data(name) for name in staging.all()} == {
        "database": database,
        "api-keys": {"payments-key": "made-up-staging-key"},
    }

    project.config("tags", "data")
    project.set_as_told(project.up(fails=True))
    consent = project.pulumi("config", "get", "allowRemoval")
    assert re.findall(r"[\w*/-]+", consent) == ["default/api-keys"]
    project.up()
    assert set(staging.all()) == {"database"}
    project.destroy()
    project.destroy("--stack", "test")
    assert staging.all() == production.all() == {}


def test_mixed_sources_and_shapes(project, live, vault, op):
    password, keystore = f"p@/:+% {CANARY}", bytes(range(256)) + b"\n"
    fields = {"password": password, "keystore": base64.b64encode(keystore).decode()}
    vault.write_data(f"secret/data/{live.name}", data={"data": fields})
    op.item("java", files={"trust.p12": keystore[::-1]})
    project.provider("vault", "vault")
    project.provider("stack", "pulumi")
    uri = f"vault://secret/{live.name}"
    hidden = {"uri": uri, "items": {"password": {"mapTo": "PASSWORD", "emit": False}}}
    project.manifest(
        "database",
        provider="vault",
        secrets=[hidden, {"provider": "stack", "items": items(host="HOST")}],
        templates={"URL": "postgres://app:{{ .PASSWORD | urlencode }}@{{ .HOST }}/app"},
    )
    places = [live, *(Namespace(live.cluster, f"{live.name}-{n}") for n in "bc")]
    project.manifest(
        "pull",
        provider="vault",
        secrets=[hidden],
        static={"user": "robot"},
        dockerRegistry={
            "server": "r.example.com",
            "usernameKey": "user",
            "passwordKey": "PASSWORD",
        },
        outputs=[{"kubernetesSecret": {"name": "pull", "namespaces": [n.name for n in places]}}],
    )
    project.manifest(
        "java",
        provider="vault",
        secrets=[
            {"uri": uri, "items": {"keystore": {"mapTo": "key.jks", "decode": "base64"}}},
            {"provider": "default-op", "uri": "op://h/prod/java", "items": items("trust.p12")},
        ],
    )
    project.program("""
        db = Later("db", "db.internal")
        TazunaSecrets("app", inputs={"stack": {"host": db.text}}).export()
    """)
    project.pulumi("up", "--yes", "--diff")

    url = f"postgres://app:p%40%2F%3A%2B%25%20{CANARY}@db.internal/app"
    assert live.data("database") == {"HOST": "db.internal", "URL": url}
    assert decoded(live.get("java")) == {"key.jks": keystore, "trust.p12": keystore[::-1]}
    auth = base64.b64encode(f"robot:{password}".encode()).decode()
    for place in places:
        assert place.get("pull")["type"] == "kubernetes.io/dockerconfigjson"
        assert json.loads(place.data("pull")[".dockerconfigjson"]) == {
            "auths": {"r.example.com": {"username": "robot", "password": password, "auth": auth}}
        }
    assert project.outputs()["values"]["java"] == {}

    resources = project.resources()
    database = resources["pulumi-python:dynamic:Resource", "db"]["urn"]
    waiting = [name for (_, name), r in resources.items() if database in r.get("dependencies", ())]
    if project.front == "class":
        assert waiting == [f"app/{live.name}/database"]
    else:
        # Pulumi makes a package's component, and so every Secret, depend on all of its inputs.
        assert {name for kind, name in resources if kind.endswith(":Secret")} <= set(waiting)

    before = [place.all() for place in places]
    project.pulumi("up", "--yes", "--expect-no-changes")
    assert [place.all() for place in places] == before


def test_secret_stack_config_becomes_a_secret(project, live):
    project.provider("config", "pulumi")
    project.manifest("app", provider="config", secrets=[{"all": True}])
    project.config("--secret", "--path", "inputs.config.TOKEN", CANARY)
    project.config("--secret", "--path", "inputs.config.PIN", "0123")
    project.pulumi("up", "--yes", "--diff")
    assert live.data() == {"TOKEN": CANARY, "PIN": "0123"}


@pytest.mark.once("it runs no program")
def test_the_server_takes_what_build_shows_and_refuses_what_it_masks(project, live):
    labels = {"n": "1e3", "y": "0o7"}
    project.manifest("app", static={"A": CANARY}, outputs=[output("app", live.name, labels=labels)])

    def apply(*flags):
        command = ["tazuna-pulumi", "build", *flags]
        live.kubectl(
            "apply", "-f-", stdin=subprocess.check_output(command, cwd=project.folder, text=True)
        )

    for output_format in ("yaml", "json"):
        with pytest.raises(subprocess.CalledProcessError, match="kubectl"):
            apply(f"--format={output_format}")
    assert live.all() == {}
    apply("--show-secrets")
    assert (live.data(), live.get()["metadata"]["labels"]) == ({"A": CANARY}, labels)
