"""`import external-secrets`: its input, the files that it writes, and its warnings."""

import io
import json

import pytest

from tests.onboarding.external_secrets import (
    CONNECT,
    GOOD,
    KEY,
    as_yaml,
    convert,
    datum,
    external_secret,
    secrets,
    store,
    templated,
    written,
)
from tests.support import CANARY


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


def test_with_nothing_to_convert_nothing_is_written(repo):
    assert "no ExternalSecret was found" in convert(repo, store()).err
    result = convert(repo, GOOD)
    assert (result.code, result.out) == (1, "")
    assert [path.name for path in repo.folder.iterdir()] == ["eso.yaml"]


def test_files_in_the_way_are_named_and_nothing_is_written(repo):
    for name in ("genesissecrets/mail/app.yaml", "genesissecrets/shop"):
        repo.write(name, "mine")
    result = convert(repo, store(), GOOD, external_secret(KEY, namespace="mail"))
    assert (result.code, result.out) == (1, "")
    assert '"genesissecrets/mail/app.yaml" is in the way' in result.err
    assert '"genesissecrets/shop" is in the way' in result.err
    assert not (repo.folder / "tazuna.yaml").exists()
    assert (repo.folder / "genesissecrets/mail/app.yaml").read_text() == "mine"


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


def test_a_usual_refresh_gets_no_warning(repo):
    assert convert(repo, store(), external_secret(KEY, refreshInterval="1h0m0s")).err == ""


def test_odd_text_stays_text(repo):
    name, title = "a" * 253, "50% {a}/b?#"
    secret = external_secret(datum("k", title), name=name, metadata={"annotations": {"a": "{{ x"}})
    assert convert(repo, store(CONNECT), secret).code == 0
    (row,) = json.loads(repo.run("list", "--format=json", "--uses", title).out)
    assert (row["name"], row["uri"]) == (name, "op://any/v/50%25 %7Ba}%2Fb%3F%23")


def test_verbatim_is_written_where_the_template_needs_it(repo):
    template = {"type": "kubernetes.io/tls", "data": {"tls.crt": "dummy", "tls.key": "dummy"}}
    result = convert(repo, store(), GOOD, external_secret(KEY, template=template))
    assert result.code == 0
    assert 'gets "verbatim: true"\n  "shop/app"\n' in result.err
    assert (written(repo)["verbatim"], "verbatim" in written(repo, "shop/good")) == (True, False)
    assert repo.warnings("check", "--strict") == ""
