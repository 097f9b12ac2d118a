"""How `import external-secrets` converts selectors, merges and generators, and hands them over."""

import string

import pytest
import yaml

from tests.onboarding.external_secrets import (
    GOOD,
    KEY,
    SELECTOR,
    cluster_external_secret,
    convert,
    datum,
    external_secret,
    generator,
    password,
    secrets,
    spec_of,
    store,
    writer,
    written,
)

TEAM = SELECTOR["namespaceSelectors"][0]
SERVED = {"status": {"provisionedNamespaces": ["c"]}}


def outputs(repo, secret):
    return [each["kubernetesSecret"] for each in written(repo, secret)["outputs"]]


def commands(result, word):
    return [
        line.strip()
        for line in result.out.splitlines()
        if f" {word} " in line and "kubectl" in line
    ]


def test_namespaces_that_are_named_stay_a_list(repo):
    named = {"key": "kubernetes.io/metadata.name", "operator": "In", "values": ["b"]}
    selectors = [{"matchExpressions": [named]}]
    wide = cluster_external_secret(spec_of(KEY), namespaces=["a"], namespaceSelectors=selectors)
    assert convert(repo, store(), wide).code == 0
    assert outputs(repo, "a/wide") == [{"namespaces": ["a", "b"], "name": "wide"}]


def test_each_selector_becomes_an_output(repo):
    without = {"matchExpressions": [{"key": "old", "operator": "DoesNotExist"}]}
    places = {"namespaces": ["a"], "namespaceSelector": {}, "namespaceSelectors": [TEAM, without]}
    wide = cluster_external_secret(spec_of(KEY), externalSecretName="inner", **places) | SERVED
    owners = {"ownerReferences": [{"kind": "ClusterExternalSecret", "name": "wide"}]}
    child = external_secret(KEY, name="inner", namespace="c", metadata=owners)
    result = convert(repo, store(), wide, child)
    assert (result.code, result.err) == (0, "")
    assert outputs(repo, "by_label/inner") == [
        *({"namespaceSelector": each, "name": "inner"} for each in ({}, TEAM, without)),
        {"namespace": "a", "name": "inner"},
    ]
    assert repo.warnings("check", "--strict") == ""
    assert "namespaces1=$(kubectl get clusterexternalsecret wide " in result.out
    assert commands(result, "delete")[0] == (
        'echo "$namespaces1" | xargs -I NAMESPACE kubectl -n NAMESPACE '
        "delete externalsecret inner --cascade=orphan --wait=false"
    )
    assert "writes the Secret" in convert(repo, store(), wide).err


@pytest.mark.parametrize(
    ("conditions", "kept"),
    [([{"namespaceSelector": TEAM}], True), ([{"namespaces": ["c"]}], False)],
)
def test_a_selector_never_reaches_further_than_its_store(repo, conditions, kept):
    limited = store()
    limited["spec"]["conditions"] = conditions
    wide = cluster_external_secret(spec_of(KEY), **SELECTOR)
    if not kept:
        assert "may exclude a namespace that it selects" in convert(repo, limited, wide).err
    result = convert(repo, limited, wide | SERVED)
    assert ("a new one no longer gets the Secret" in result.err) != kept
    assert (secrets(repo) == {"c/wide"}) != kept


def test_a_selected_namespace_may_have_no_other_writer(repo):
    shop = {"kind": "Namespace", "metadata": {"name": "shop", "labels": TEAM["matchLabels"]}}
    wide = cluster_external_secret(spec_of(KEY, target={"name": "app"}), **SELECTOR)
    result = convert(repo, store(), GOOD, shop, wide, external_secret(KEY))
    assert result.err.count('writes the Secret "shop/app" too') == 2


@pytest.mark.parametrize("policy", ["Merge", "CreateOrMerge"])
def test_a_merge_owns_only_its_keys_and_is_never_made_to_drop_the_others(repo, policy):
    template = {"type": "x.example/y", "metadata": {"labels": {"a": "b"}}}
    result = convert(repo, store(), GOOD, writer("keys", KEY, policy=policy, template=template))
    assert result.code == 0
    assert outputs(repo, "shop/app") == [{"namespace": "shop", "name": "app", "merge": True}]
    assert "its labels and annotations stay" in result.err
    assert ("no longer creates its Secret" in result.err) == (policy != "Merge")
    usual, held = commands(result, "patch")
    assert (" good " in usual, "Orphan" in usual) == (True, True)
    assert (" keys " in held, "creationPolicy" in held) == (True, False)


def test_no_writer_of_a_shared_secret_syncs_during_the_hand_over(repo):
    label = {"labels": {"a": "b"}}
    both = writer("a", KEY, metadata=label), writer("b", datum("b", "b"), policy="Orphan")
    result = convert(repo, store(), *both)
    assert outputs(repo, "shop/app") == [{"namespace": "shop", "name": "app", **label}]
    (patch,) = commands(result, "patch")
    assert "externalsecret a b " in patch
    assert '"refreshPolicy":"CreatedOnce"' in patch


def generated(repo):
    providers = yaml.safe_load((repo.folder / "tazuna.yaml").read_text())["spec"]["providers"]
    return providers[-1]["generated"]["values"]


LOWER = string.ascii_lowercase


@pytest.mark.parametrize(
    ("spec", "recipe"),
    [
        ({"length": 48, "symbols": 0}, {"length": 48}),
        ({"noUpper": True, "digits": 0, "symbolCharacters": "a-z{{"}, {"characters": LOWER + "{-"}),
        ({"length": 16, "encoding": "hex"}, {"bytes": 16, "encoding": "hex"}),
        ({}, {"characters": string.ascii_letters + '0123456789!"#$%&()*+,./:<=>?@[\\]^_`{|}~-'}),
    ],
)
def test_a_password_keeps_its_length_and_characters(repo, spec, recipe):
    result = convert(repo, password(**spec), external_secret(generator(), refreshInterval="0"))
    assert (result.code, "newest value" in result.err) == (0, False)
    length = {} if "bytes" in recipe else {"length": 24}
    assert generated(repo) == {"shop.app.password": length | recipe}
    assert '"refreshPolicy":"CreatedOnce"' in commands(result, "patch")[0]
    assert repo.warnings("check", "--strict") == ""


def test_each_secret_and_key_has_its_own_value_and_a_key_to_adopt_it_from(repo):
    spec = {"kind": "Password", "generator": {"passwordSpec": {"secretKeys": ["a", "b", "c"]}}}
    shared = password() | {"kind": "ClusterGenerator", "spec": spec}
    source = generator(("^", "db_"), kind="ClusterGenerator")
    template = {"data": {"A": "{{ .db_a }}", "URL": "db://{{ .db_a }}", "db_b": "{{ .db_b }}"}}
    both = external_secret(source, KEY, template=template), external_secret(source, name="x.y")
    assert convert(repo, store(), shared, *both).code == 0
    assert list(generated(repo)) == [
        *("shop.app.db_a", "shop.app.db_b"),
        *("shop.x_y.db_a", "shop.x_y.db_b", "shop.x_y.db_c"),
    ]
    assert [entry["items"] for entry in written(repo)["secrets"][1:]] == [
        {"shop.app.db_a": {"mapTo": "A"}},
        {"shop.app.db_a": {"mapTo": "db_a", "emit": False}},
        {"shop.app.db_b": {"mapTo": "db_b"}},
    ]
    assert written(repo)["templates"] == {"URL": "db://{{ .db_a }}"}
