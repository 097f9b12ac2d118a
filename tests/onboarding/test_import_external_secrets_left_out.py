"""What `import external-secrets` cannot convert exactly, and so leaves out."""

import pytest

from tests.onboarding.external_secrets import (
    CONNECT,
    GOOD,
    KEY,
    SELECTOR,
    VAULT,
    as_yaml,
    cluster_external_secret,
    config_map,
    convert,
    datum,
    external_secret,
    extract,
    generator,
    password,
    secrets,
    spec_of,
    store,
    templated,
    via,
    writer,
)
from tests.support import CANARY


def from_map(**more):
    source = {"configMap": {"name": "m", "items": [{"key": "t", **more}]}}
    return external_secret(KEY, template={"templateFrom": [source]})


LEFT_OUT = {
    "find": (via(CONNECT, {"find": {"path": "a"}}), '"find" takes whichever'),
    "find by tags": (external_secret({"find": {"tags": {"a": "b"}}}), '"tags" has no counterpart'),
    "find above the store": (external_secret({"find": {"path": "../a"}}), "not a Vault uri"),
    "another generator": (external_secret(generator(kind="UUID")), 'only "Password" converts'),
    "a token": (external_secret(generator(kind="GithubAccessToken")), "credential that expires"),
    "no generator": (external_secret(generator()), 'there is no Password "password"'),
    "two generators": ([password(), password(length=9), external_secret(generator())], "differs"),
    "an encoding": ([password(encoding="base32"), external_secret(generator())], '"base32"'),
    "a password that only a template has": (
        [password(), external_secret(generator(), template={"data": {"t": "x{{ .password }}"}})],
        "cannot be adopted",
    ),
    "a password for each namespace": (
        [password(), cluster_external_secret(spec_of(generator()), "app", namespaces=["a"])],
        "would generate new values",
    ),
    "transform": (
        external_secret(extract("a") | {"rewrite": [{"transform": {"template": "x"}}]}),
        '"transform" has no counterpart',
    ),
    "a rewrite to nothing": (external_secret(extract("a", ("(.*)", "$1_x"))), '"$1_x" is no group'),
    "a broken pattern": (external_secret(extract("a", ("(a", "b"))), "not a supported"),
    "a query to extract": (external_secret(extract("a", property="b.#")), "a wildcard, a query"),
    "Unicode": (external_secret(extract("a", conversionStrategy="Unicode")), '"Unicode"'),
    "Auto": (external_secret(datum("k", "a", decodingStrategy="Auto")), '"Auto"'),
    "metadata": (external_secret(datum("k", "a", metadataPolicy="Fetch")), '"Fetch"'),
    "a query": (external_secret(datum("k", "a", "hosts.#")), "a wildcard, a query"),
    "an unknown field": (external_secret(KEY, dataForm=[]), 'did you mean "dataFrom"'),
    "a wrong type": (external_secret(KEY, target={"name": []}), '"name" must be text'),
    "a patch": (external_secret(), "like a patch"),
    "no store": (external_secret(KEY, secretStoreRef=None), 'no "secretStoreRef"'),
    "an empty key": (external_secret(extract("")), "names no secret"),
    "a placeholder": (external_secret(datum("k", "${APP}")), "`flux build`"),
    "no namespace": (external_secret(KEY, namespace=""), "--namespace"),
    "no Secret": (external_secret(KEY, target={"creationPolicy": "None"}), '"creationPolicy" is'),
    "immutable": (external_secret(KEY, target={"immutable": True}), "never be rotated"),
    "an old version": (
        GOOD | {"apiVersion": "kubernetes-client.io/v1"} | {"metadata": {"name": "app"}},
        "its apiVersion",
    ),
    "the old engine": (templated("x", engineVersion="v1"), '"engineVersion" is "v1"'),
    "define": (templated('{{ define "a" }}{{ end }}'), '"define" is not supported'),
    "a function": (templated("{{ now }}"), '"now" is not supported'),
    "a salt": (templated('{{ htpasswd "a" .k }}'), "random salt"),
    "an absent key": (templated("{{ .kk }}"), '"kk" is not a key'),
    "a type's key": (templated("x", type="kubernetes.io/tls"), 'needs the key "tls.crt"'),
    "a value in a label": (templated("x", metadata={"labels": {"a": "{{ .k }}"}}), "in clear"),
    "a template in a Secret": (
        external_secret(KEY, template={"templateFrom": [{"secret": {"name": "s"}}]}),
        "must not reach a file",
    ),
    "no ConfigMap": (from_map(), 'there is no ConfigMap "m"'),
    "keys from a template": ([config_map("m", t=""), from_map(templateAs="KeysAndValues")], "Keys"),
    "two ConfigMaps": ([config_map("m", t="1"), config_map("m", t="2"), from_map()], "different"),
    "an absent store": (external_secret(KEY, secretStoreRef={"name": "store"}), "no SecretStore"),
    "another source": (via({"doppler": {}}), 'reads "doppler"'),
    "a store of literals": (via({"fake": {"data": [{"value": CANARY}]}}), 'reads "fake"'),
    "no project": (via({"gcpsm": {}}), 'no usable "projectID"'),
    "credentials in an address": (
        via({"vault": {"server": f"https://a:{CANARY}@v.example", "path": "s"}}),
        "without credentials",
    ),
    "two stores": ([*via(VAULT), store({"vault": {"server": "https://b"}}, "other")], "differs"),
    "a certificate": (
        via({"azurekv": {"vaultUrl": "https://a"}}, datum("k", "cert/a")),
        "only the",
    ),
    "a version": (via(CONNECT, datum("k", "a", version="1")), "no versions"),
    "an attribute": (
        via({"onepasswordSDK": {"vault": "v"}}, datum("k", "a/b?attribute=otp")),
        "an attribute",
    ),
    "a loop": (
        via({"kubernetes": {"remoteNamespace": "shop"}}, extract("good")),
        "these files write",
    ),
    "a selector, with a store in each namespace": (
        [
            store(namespace=""),
            cluster_external_secret(
                spec_of(KEY, secretStoreRef={"name": "store"}), "app", **SELECTOR
            ),
        ],
        "has its own SecretStore",
    ),
    "two overlays with selectors": (
        [
            cluster_external_secret(spec_of(KEY), "app", namespaceSelector=each)
            for each in ({}, {"matchLabels": {"a": "b"}})
        ],
        "writes the Secret",
    ),
    "two overlays": ([external_secret(KEY), external_secret(extract("b"))], "writes the Secret"),
    "a merge into an owned Secret": (
        [external_secret(KEY), writer("more", datum("b", "b"))],
        "so the operator lets none merge",
    ),
    "a merge beside one that is left out": (
        [writer("app", KEY), writer("more", generator(kind="UUID"))],
        'writes the Secret "shop/app" too',
    ),
    "two merges of one key": ([writer("app", KEY), writer("more", KEY)], 'writes the key "k"'),
    "two merges, and a template of all keys": (
        [writer("app", KEY, template={"data": {"t": "{{ toJson . }}"}}), writer("more", KEY)],
        "takes all keys",
    ),
    "a patched base": ([external_secret(KEY), external_secret()], "which may patch it"),
}


@pytest.mark.parametrize(("documents", "reason"), LEFT_OUT.values(), ids=LEFT_OUT)
def test_what_is_not_exact_is_left_out_with_its_place_and_reason(repo, documents, reason):
    documents = documents if isinstance(documents, list) else [documents]
    result = convert(repo, store(), GOOD, *documents)
    assert result.code == 1
    assert result.err.startswith("eso.yaml:")
    assert 'ExternalSecret "app" is left out: ' in result.err
    assert reason in result.err
    assert secrets(repo) == {"shop/good"}
    assert " app " not in result.out


def test_what_a_cluster_external_secret_made_needs_that_in_the_input(repo):
    owners = {"ownerReferences": [{"kind": "ClusterExternalSecret", "name": "wide"}]}
    result = convert(repo, store(), external_secret(KEY, metadata=owners))
    assert 'the ClusterExternalSecret "wide" would make it again' in result.err


def mutants(node):
    """Copies of `node` that each have one part of another shape."""
    for key in (
        list(node) if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ()
    ):
        for other in (None, "[", ["x"], {"x": {}}, *mutants(node[key])):
            changed = node.copy()
            changed[key] = other
            yield changed


def test_no_part_of_another_shape_gives_a_crash_or_files_that_are_not_valid(repo):
    source = {"configMap": {"name": "m", "items": [{"key": "t"}]}}
    template = {
        "data": {"a": "{{ .k }}"},
        "metadata": {"labels": {"a": "b"}},
        "templateFrom": [source],
    }
    inner = spec_of(KEY, extract("a", ("a", "b")), template=template)
    named = {"matchLabels": {"kubernetes.io/metadata.name": "a"}}
    wide = cluster_external_secret(inner, namespaceSelectors=[named])
    local = {"kubernetes": {"server": {"url": "kubernetes.default"}}}
    documents = [store(CONNECT), config_map("m", t="x"), wide, *via(local)]
    codes = []
    for number, changed in enumerate(mutants(documents)):
        repo.write("eso.yaml", as_yaml(*changed))
        codes.append(repo.run("import", "external-secrets", "eso.yaml", f"--out={number}").code)
        if (repo.folder / str(number)).exists():
            repo.warnings("check", "-f", f"{number}/tazuna.yaml")
    assert 0 < codes.count(0) < codes.count(1)
