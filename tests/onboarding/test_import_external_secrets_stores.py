"""How `import external-secrets` turns stores into providers."""

import json

import pytest

from tests.onboarding.external_secrets import (
    CONNECT,
    GOOD,
    KEY,
    convert,
    datum,
    external_secret,
    secrets,
    store,
    written,
)
from tests.support import CANARY

ROLE = "arn:aws:iam::111122223333:role/r"


def test_each_namespace_finds_its_own_store_and_equal_ones_share_a_provider(repo):
    other = {"vault": {"server": "https://other.example", "path": "kv"}}
    stores = [store(namespace=""), store(namespace="a"), store(other, namespace="b")]
    patch = store({"vault": {"auth": {"kubernetes": {"role": "b"}}}}, namespace="b")
    each = [external_secret(KEY, namespace=n, secretStoreRef={"name": "store"}) for n in "abc"]
    assert convert(repo, *stores, patch, *each).code == 0
    rows = json.loads(repo.run("list", "--format=json").out)
    assert [(row["manifest"], row["provider"], row["uri"]) for row in rows] == [
        ("a/app", "store", "vault://secret/app"),
        ("b/app", "store-2", "vault://kv/app"),
        ("c/app", "store", "vault://secret/app"),
    ]


def test_stores_of_one_name_for_two_accounts_or_clusters_stay_apart(repo):
    roles = [{"aws": {"service": "SecretsManager", "region": "r", "role": ROLE + r}} for r in "xy"]
    hubs = [{"kubernetes": {"server": {"url": f"https://{h}.example"}}} for h in "xy"]
    documents = []
    for namespace, provider in zip("abcd", [*roles, *hubs], strict=True):
        own = external_secret(KEY, namespace=namespace, secretStoreRef={"name": "store"})
        documents += [store(provider, namespace=namespace), own]
    assert 'context "store-4" leads to "y.example"' in convert(repo, *documents).out
    assert len({written(repo, f"{namespace}/app")["provider"] for namespace in "abcd"}) == 4


def test_an_entry_can_name_another_store(repo):
    own = datum("b", "item") | {
        "sourceRef": {"storeRef": {"kind": "ClusterSecretStore", "name": "op"}}
    }
    convert(repo, store(), store(CONNECT, "op"), external_secret(KEY, own))
    assert [entry.get("provider") for entry in written(repo)["secrets"]] == [None, "op"]


def test_credentials_stay_behind_and_the_variables_are_named(repo):
    auth = {"auth": {"secretRef": {"name": "made-up-credential"}}, "headers": {"X-Key": CANARY}}
    providers = {
        "VAULT_TOKEN": {"vault": {"server": "http://vault.vault.svc:8200", "path": "s", **auth}},
        "AWS_PROFILE": {"aws": {"service": "SecretsManager", "region": "r", "role": ROLE, **auth}},
        "GOOGLE_APPLICATION_CREDENTIALS": {"gcpsm": {"projectID": "p", **auth}},
        "AZURE_CLIENT_SECRET": {"azurekv": {"vaultUrl": "https://a.example", **auth}},
        "KUBECONFIG": {"kubernetes": {"server": {"url": "https://hub.example"}, **auth}},
        "OP_CONNECT_TOKEN": CONNECT,
        "OP_SERVICE_ACCOUNT_TOKEN": {
            "onepassword": {"connectHost": "http://connect:8080", "vaults": {"b": 10, "a": 9}}
        },
    }
    documents = []
    for number, provider in enumerate(providers.values()):
        reference = {"kind": "ClusterSecretStore", "name": f"s{number}"}
        own = external_secret(KEY, name=f"e{number}", secretStoreRef=reference)
        documents += [store(provider, f"s{number}"), own]
    result = convert(repo, *documents)
    notes = ["only inside the cluster", ROLE, 'context "s4"']
    assert [each for each in [*providers, *notes] if each not in result.out] == []
    assert written(repo, "shop/e6")["secrets"][0]["uri"] == "op://any/a/app"
    root = (repo.folder / "tazuna.yaml").read_text()
    assert "made-up-credential" not in root
    assert CANARY not in root


@pytest.mark.parametrize(
    ("provider", "warning"),
    [
        (
            {"gcpsm": {"projectID": "a-project", "secretVersionSelectionPolicy": "LatestOrFetch"}},
            "took an older version while the newest was disabled",
        ),
        (
            {"onepassword": {"connectHost": "https://c.example", "vaults": {"b": 2, "a": 1}}},
            'searched several vaults, and now reads only the first, "a"',
        ),
    ],
)
def test_each_secret_of_a_store_that_reads_differently_is_named(repo, provider, warning):
    result = convert(repo, store(provider), external_secret(KEY), GOOD)
    assert result.code == 0
    assert warning in result.err
    assert '"shop/app", "shop/good"' in result.err


def namespace(name, **labels):
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}}


BY_LABEL = {"namespaceSelector": {"matchLabels": {"tier": "prod"}}}


@pytest.mark.parametrize(
    ("conditions", "namespaces", "reason"),
    [
        ([{"namespaces": ["shop"]}], [], "exclude the namespace"),
        ([{"namespaces": ["x"]}, {"namespaceRegexes": ["^sh"]}], [], "exclude the namespace"),
        ([BY_LABEL], [namespace("shop", tier="prod"), namespace("mail")], "exclude the namespace"),
        ([BY_LABEL], [namespace("shop", tier="prod")], "add that Namespace to the input"),
    ],
)
def test_what_a_stores_conditions_exclude_gains_no_access(repo, conditions, namespaces, reason):
    guarded = store()
    guarded["spec"]["conditions"] = conditions
    outsider = external_secret(KEY, namespace="mail")
    result = convert(repo, guarded, GOOD, outsider, *namespaces)
    assert result.code == 1
    assert reason in result.err
    assert secrets(repo) == {"shop/good"}
