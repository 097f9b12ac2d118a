"""`import external-secrets`: its input, its files, and what it leaves out."""

import io
import json

import pytest
import yaml

from tests.external_secrets import (
    VAULT,
    as_yaml,
    cluster_external_secret,
    config_map,
    convert,
    datum,
    external_secret,
    extract,
    spec_of,
    store,
)
from tests.support import CANARY

KEY = datum("k", "app", "k")
GOOD = external_secret(KEY, name="good")


def written(repo, secret="shop/app"):
    return yaml.safe_load((repo.folder / f"genesissecrets/{secret}.yaml").read_text())["spec"]


def secrets(repo):
    rows = json.loads(repo.run("list", "--format=json").out)
    return {"{namespace}/{name}".format(**row) for row in rows}


def test_the_files_are_short_and_plain(repo):
    template = {"data": {"USER": "{{ .user }}", "URL": "db://{{ .password }}@db", "PORT": "5432"}}
    entries = [datum(key, "shop/db", key) for key in ("user", "password")]
    assert convert(repo, store(), external_secret(*entries, template=template)).code == 0
    assert (repo.folder / "genesissecrets/shop/app.yaml").read_text() == (
        "apiVersion: tazuna.pepabo.com/v1\n"
        "kind: GenesisSecret\n"
        "spec:\n"
        "  provider: store\n"
        "  secrets:\n"
        "  - uri: vault://secret/shop/db\n"
        "    verbatim: true\n"
        "    items:\n"
        "      user: {mapTo: USER}\n"
        "      password: {mapTo: password, emit: false}\n"
        "  static:\n"
        "    PORT: '5432'\n"
        "  templates:\n"
        "    URL: db://{{ .password }}@db\n"
        "  outputs:\n"
        "  - kubernetesSecret:\n"
        "      namespace: shop\n"
        "      name: app\n"
    )


def test_labels_and_annotations_come_from_the_template_or_else_from_the_resource(repo):
    copy = {"kubectl.kubernetes.io/last-applied-configuration": "{}"}
    own = {"labels": {"team": "a"}, "annotations": {"wave": "-1", **copy}}
    template = {"type": "example.com/x", "metadata": {"labels": {"team": "b"}}}
    shaped = external_secret(KEY, name="b", metadata=own, template=template, target={"name": "t"})
    convert(repo, store(), external_secret(KEY, metadata=own), shaped)
    assert [written(repo, s)["outputs"][0]["kubernetesSecret"] for s in ("shop/app", "shop/t")] == [
        {
            "namespace": "shop",
            "name": "app",
            "labels": {"team": "a"},
            "annotations": {"wave": "-1"},
        },
        {"namespace": "shop", "name": "t", "type": "example.com/x", "labels": {"team": "b"}},
    ]


def test_folders_lists_json_and_standard_input(repo, monkeypatch):
    live = {"apiVersion": "v1", "kind": "Secret", "stringData": {"k": CANARY}}
    repo.write("in/deep/a.yml", as_yaml(live, None, external_secret(KEY, name="a", namespace="")))
    listed = {"kind": "List", "items": [external_secret(KEY, name="b"), GOOD]}
    repo.write("in/b.json", json.dumps(listed, indent=4))
    repo.write("in/.git/c.yaml", external_secret(KEY, name="hidden"))
    repo.write("in/chart.yaml", "kind: ConfigMap\n{{ if .Values.x }}: [\n")
    piped = as_yaml(store(), GOOD).decode().replace("\n", "\r\n").encode("utf-16")
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(piped)))
    result = repo.run("import", "external-secrets", "in", "in/b.json", "-", "--out=.", "-n", "mail")
    assert (result.code, result.err) == (0, "")
    assert secrets(repo) == {"mail/a", "shop/b", "shop/good"}


def test_a_file_that_is_not_yaml_yet_is_reported_and_the_rest_is_written(repo):
    repo.write("chart.yaml", "kind: ExternalSecret\n{{- if .Values.x }}\nspec: [\n")
    repo.write("eso.yaml", as_yaml(store(), GOOD))
    result = repo.run("import", "external-secrets", ".", "absent.yaml", "--out=.")
    assert result.code == 1
    assert "chart.yaml:2:" in result.err
    assert "`helm template`" in result.err
    assert "cannot read absent.yaml" in result.err
    assert secrets(repo) == {"shop/good"}


def templated(text, **more):
    return external_secret(KEY, template={"data": {"t": text}, **more})


def via(provider, *entries):
    reference = {"kind": "ClusterSecretStore", "name": "other"}
    return [store(provider, "other"), external_secret(*entries or [KEY], secretStoreRef=reference)]


def from_map(**more):
    source = {"configMap": {"name": "m", "items": [{"key": "t", **more}]}}
    return external_secret(KEY, template={"templateFrom": [source]})


CONNECT = {"onepassword": {"connectHost": "https://op.example", "vaults": {"v": 1}}}
SELECTOR = {"namespaceSelectors": [{"matchLabels": {"team": "a"}}]}
LEFT_OUT = {
    "find": (external_secret({"find": {"path": "a"}}), '"find" takes whichever'),
    "a generator": (
        external_secret({"sourceRef": {"generatorRef": {"name": "p"}}}),
        "generatorRef",
    ),
    "transform": (
        external_secret(extract("a") | {"rewrite": [{"transform": {"template": "x"}}]}),
        '"transform" has no counterpart',
    ),
    "a rewrite to nothing": (external_secret(extract("a", ("(.*)", "$1_x"))), '"$1_x" is no group'),
    "a broken pattern": (external_secret(extract("a", ("(a", "b"))), "not a supported"),
    "extract with a property": (external_secret(extract("a", property="b")), 'has a "property"'),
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
    "a shared Secret": (external_secret(KEY, target={"creationPolicy": "Merge"}), "not its alone"),
    "immutable": (external_secret(KEY, target={"immutable": True}), "never be rotated"),
    "an old version": (
        GOOD | {"apiVersion": "kubernetes-client.io/v1"} | {"metadata": {"name": "app"}},
        "its apiVersion",
    ),
    "the old engine": (templated("x", engineVersion="v1"), '"engineVersion" is "v1"'),
    "range": (templated("{{ range . }}{{ end }}"), '"range" is not supported'),
    "a function": (templated("{{ .k | sha256sum }}"), '"sha256sum" is not supported'),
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
    "a selector": (cluster_external_secret(spec_of(KEY), "app", **SELECTOR), "only the cluster"),
    "two overlays": ([external_secret(KEY), external_secret(extract("b"))], "writes the Secret"),
    "a Secret that another merges into": (
        [
            external_secret(KEY),
            external_secret(KEY, name="more", target={"name": "app", "creationPolicy": "Merge"}),
        ],
        'writes the Secret "shop/app" too',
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


def test_with_nothing_to_convert_nothing_is_written(repo):
    assert "no ExternalSecret was found" in convert(repo, store()).err
    result = convert(repo, GOOD)
    assert (result.code, result.out) == (1, "")
    assert [path.name for path in repo.folder.iterdir()] == ["eso.yaml"]


def test_files_in_the_way_are_named_and_nothing_is_written(repo):
    for name in ("tazuna.yaml", "genesissecrets/shop"):
        repo.write(name, "mine")
    result = convert(repo, store(), GOOD, external_secret(KEY, namespace="mail"))
    assert (result.code, result.out) == (1, "")
    assert '"tazuna.yaml" is in the way' in result.err
    assert '"genesissecrets/shop" is in the way' in result.err
    assert not (repo.folder / "genesissecrets/mail").exists()
    assert (repo.folder / "tazuna.yaml").read_text() == "mine"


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
    roles = [{"aws": {"service": "SecretsManager", "region": "r", "role": r}} for r in "xy"]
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
        "AWS_PROFILE": {
            "aws": {"service": "SecretsManager", "region": "r", "role": "arn:r", **auth}
        },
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
    notes = ["only inside the cluster", '"arn:r"', 'context "s4"']
    assert [each for each in [*providers, *notes] if each not in result.out] == []
    assert written(repo, "shop/e6")["secrets"][0]["uri"] == "op://any/a/app"
    root = (repo.folder / "tazuna.yaml").read_text()
    assert "made-up-credential" not in root
    assert CANARY not in root


def test_a_cluster_external_secret_lists_its_namespaces(repo):
    named = {
        "matchExpressions": [
            {"key": "kubernetes.io/metadata.name", "operator": "In", "values": ["b"]}
        ]
    }
    listed = cluster_external_secret(spec_of(KEY), namespaces=["a"], namespaceSelectors=[named])
    live = cluster_external_secret(spec_of(KEY), "live", externalSecretName="inner", **SELECTOR)
    live["status"] = {"provisionedNamespaces": ["c"]}
    owners = {"ownerReferences": [{"kind": "ClusterExternalSecret", "name": "live"}]}
    child = external_secret(KEY, name="inner", namespace="c", metadata=owners)
    result = convert(repo, store(), listed, live, child)
    assert result.code == 0
    assert "a new one no longer gets the Secret" in result.err
    assert secrets(repo) == {"a/wide", "b/wide", "c/inner"}
    assert written(repo, "a/wide")["outputs"][0]["kubernetesSecret"]["namespaces"] == ["a", "b"]


def test_what_a_cluster_external_secret_made_needs_that_in_the_input(repo):
    owners = {"ownerReferences": [{"kind": "ClusterExternalSecret", "name": "wide"}]}
    result = convert(repo, store(), external_secret(KEY, metadata=owners))
    assert 'the ClusterExternalSecret "wide" would make it again' in result.err


@pytest.mark.parametrize(
    ("document", "warning"),
    [
        (external_secret(KEY, target={"deletionPolicy": "Delete"}), "lets an item be missing"),
        (templated("https://${DOMAIN}/{{ .k }}"), "if Flux fills it in"),
        (templated("{{ (fromJson .k).a }}"), "keep their digits"),
        (external_secret(KEY, refreshPolicy="CreatedOnce"), "now takes the newest value"),
        (external_secret(KEY, refreshInterval="0s"), "now takes the newest value"),
        (external_secret(KEY, refreshInterval=0), "now takes the newest value"),
    ],
)
def test_what_may_differ_later_gets_a_warning(repo, document, warning):
    result = convert(repo, store(), document)
    assert result.code == 0
    assert warning in result.err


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


def test_a_usual_refresh_gets_no_warning(repo):
    assert convert(repo, store(), external_secret(KEY, refreshInterval="1h0m0s")).err == ""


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


def test_odd_text_stays_text(repo):
    name, title = "a" * 253, "50% {a}/b?#"
    secret = external_secret(datum("k", title), name=name, metadata={"annotations": {"a": "{{ x"}})
    assert convert(repo, store(CONNECT), secret).code == 0
    (row,) = json.loads(repo.run("list", "--format=json", "--uses", title).out)
    assert (row["name"], row["uri"]) == (name, "op://any/v/50%25 %7Ba}%2Fb%3F%23")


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
