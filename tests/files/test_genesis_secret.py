"""GenesisSecret files: merging, outputs, and what the API server would refuse."""

import pytest

from tests.support import CANARY, items, output


@pytest.mark.parametrize("provider", ["", None, "default-op"])
def test_the_built_in_provider_is_the_default(repo, op, provider):
    op.item("db", {"password": "1"})
    repo.manifest(
        "app", provider=provider, secrets=[{"uri": "op://h/prod/db", "items": items("password")}]
    )
    assert repo.data() == {"password": b"1"}


def test_only_the_kind_of_the_header_is_checked(repo):
    spec = "spec: {static: {A: b}, outputs: []}\n"
    repo.manifest("app", f"apiVersion: any\nkind: GenesisSecret\nmetadata: {{name: x}}\n{spec}")
    assert repo.warnings() == ""
    repo.manifest("app", f"kind: Secret\n{spec}")
    assert 'app.yaml:1:7: error: "kind" must be "GenesisSecret"' in repo.errors()


def test_later_entries_win_and_static_wins_last(repo):
    repo.write("secrets.env", "ONE=1\nTWO=2\n")
    entries = [{"items": items(ONE="A", TWO="B")}, {"items": items(TWO="A", ONE="C")}]
    repo.manifest("app", secrets=entries, static={"B": "static"})
    assert repo.data() == {"A": b"2", "B": b"static", "C": b"1"}


def test_each_output_is_one_secret_with_its_own_metadata(repo):
    second = output("b", "other", type="example.com/x", labels={"l": "1"}, annotations={"n": "2"})
    repo.manifest("app", static={"A": "1"}, outputs=[output("a"), {"stdout": {}}, second])
    first, last = repo.secrets().values()
    assert (first["type"], first["metadata"]) == ("Opaque", {"namespace": "default", "name": "a"})
    assert last["type"] == "example.com/x"
    assert (last["metadata"]["labels"], last["metadata"]["annotations"]) == ({"l": "1"}, {"n": "2"})
    assert first["data"] == last["data"] == {"A": "MQ=="}


def test_an_explicit_empty_list_of_outputs_is_allowed(repo):
    repo.manifest("app", static={"not a Secret key": "1"}, outputs=[])
    assert repo.secrets() == {}


def test_kubectls_last_applied_annotation_is_left_out_with_a_warning(repo):
    last_applied = {"kubectl.kubernetes.io/last-applied-configuration": CANARY}
    repo.manifest("app", static={}, outputs=[output("app", annotations=last_applied)])
    assert "warning: kubectl's last-applied annotation is left out" in repo.warnings()
    assert "annotations" not in repo.secrets()["default/app"]["metadata"]


def typed(kind, **static):
    return {
        "outputs": [output("app", type=f"kubernetes.io/{kind}")],
        "static": static or {"A": "1"},
    }


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"secrets": [{"items": items(A="X", B="X")}]}, '"A" and "B" both map to "X"'),
        ({"secrets": [{"items": {"A": None}}]}, '"mapTo" is required for "A"'),
        ({"outputs": None}, '"outputs" is required'),
        ({"outputs": [{}]}, "an output needs exactly one of"),
        ({"outputs": [{"stdout": None}]}, "an output needs exactly one of"),
        ({"outputs": [output("a") | {"stdout": {}}]}, "an output needs exactly one of"),
        ({"outputs": [output("a", None)]}, '"namespace" is required'),
        ({"outputs": [output("a", None, namespaces=[])]}, 'the list "namespaces" is empty'),
        ({"outputs": [output(None)]}, '"name" is required'),
        ({"outputs": [output("a", namespaces=["b"])]}, '"namespace" and "namespaces" are both set'),
        (
            {"outputs": [output("a"), output("a")]},
            '"default/a" is already an output at app.yaml:6:13',
        ),
        ({"outputs": [output("a_b")]}, '"a_b" is not a valid Secret name'),
        ({"outputs": [output("a" * 254)]}, "is not a valid Secret name"),
        ({"outputs": [output("a", "a.b")]}, '"a.b" is not a valid namespace'),
        ({"outputs": [output("a", "a" * 64)]}, "is not a valid namespace"),
        ({"outputs": [output("a", labels={"a/b/c": "x"})]}, '"a/b/c" is not a valid label key'),
        ({"outputs": [output("a", labels={"a": "x y"})]}, 'the label "a" has an invalid value'),
        ({"outputs": [output("a", annotations={"a b": ""})]}, "is not a valid annotation key"),
        ({"outputs": [output("a", annotations={"a": "x" * 262_144})]}, "limit of 256 KiB"),
        ({"outputs": [output("a", annotations={"tazuna-pulumi/owner": "x"})]}, "is reserved"),
        ({"restart": True}, 'move it under "kubernetesSecret"'),
        ({"outputs": [output("a") | {"restart": True}]}, 'move it under "kubernetesSecret"'),
        ({"outputs": [output("a", restart="deployment/a")]}, "must be true, false or a list"),
        ({"outputs": [output("a", restart=[{"a": "b"}])]}, "must be true, false or a list"),
        ({"outputs": [output("a", restart=["web"])]}, '"web" is nothing that can be restarted'),
        ({"outputs": [output("a", restart=["cronjob/a"])]}, "is nothing that can be restarted"),
        ({"outputs": [output("a", restart=["deployment/../a"])]}, "has no valid name"),
        ({"static": {"a/b": "1"}}, '"a/b" is not a valid Secret key'),
        ({"static": {"..data": "1"}}, '"..data" is not a valid Secret key'),
        ({"static": {"k" * 254: "1"}}, "is not a valid Secret key"),
        ({"static": {"A": "x" * 1024 * 1024, "B": "x"}}, "passes Kubernetes' limit of 1 MiB"),
        (typed("tls", **{"tls.crt": "x"}), 'type "kubernetes.io/tls" needs the key "tls.key"'),
        (typed("basic-auth"), 'needs the key "username" or "password"'),
        (typed("ssh-auth"), 'needs the key "ssh-privatekey"'),
        (typed("ssh-auth", **{"ssh-privatekey": ""}), 'needs a value in "ssh-privatekey"'),
        (typed("dockercfg"), 'needs the key ".dockercfg"'),
        (typed("dockerconfigjson"), 'needs the key ".dockerconfigjson"'),
        (typed("dockerconfigjson", **{".dockerconfigjson": CANARY}), "needs a JSON object in"),
        (typed("dockerconfigjson", **{".dockerconfigjson": "\ufeff{}"}), "the byte order mark"),
        (typed("dockerconfigjson", **{".dockerconfigjson": "{\0}\0"}), "needs a JSON object in"),
        (typed("service-account-token"), 'annotation "kubernetes.io/service-account.name"'),
    ],
)
def test_check_refuses(repo, spec, message):
    repo.manifest("app", **spec)
    errors = repo.errors()
    assert message in errors
    assert errors.startswith("app.yaml:")


def test_the_largest_secret_is_accepted(repo):
    name, key = "a" * 253, "k" * 253
    repo.manifest("app", static={key: "x" * 1024 * 1024}, outputs=[output(name, "n" * 63)])
    assert repo.data() == {key: b"x" * 1024 * 1024}


def test_an_annotation_that_the_plugin_would_change_is_an_error(repo):
    annotated = '{kubernetesSecret: {namespace: a, name: a, annotations: {note: "a\\Nb"}}}'
    repo.manifest("app", f"spec: {{static: {{A: b}}, outputs: [{annotated}]}}")
    assert 'the annotation "note" has a control character' in repo.errors()
