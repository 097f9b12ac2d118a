"""The component under `pulumi.runtime.set_mocks`, as users test their own programs."""

import gc
import signal
from concurrent.futures import ThreadPoolExecutor

import pulumi
import pulumi_kubernetes as k8s
import pytest

from tazuna_pulumi import TazunaSecrets, TazunaSecretsReference
from tazuna_pulumi.core.values import Value
from tazuna_pulumi.infra.mode import Mode, UnitTest
from tazuna_pulumi.infra.outputs import revision
from tazuna_pulumi.infra.sdk import unknown
from tazuna_pulumi.package.construct import construct
from tazuna_pulumi.resolve.resolved import Resolved
from tests.mocks import refusal, run
from tests.support import items


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"adopt": True},
        {"restart": True},
        {"move_to_cluster": "https://new"},
        {"guard_deletes": False},
    ],
)
def test_a_program_can_be_tested_without_a_cluster_or_kubeconfig(repo, options):
    repo.spec["context_matches"] = ["prod"]
    repo.values(TOKEN="合言葉")

    def program():
        app = TazunaSecrets("app", **options)
        app.export()
        return {
            "value": app.values["app"]["TOKEN"],
            "data": app.secrets["default/app"].data,
            "name": app.names["default/app"],
            "revision": app.revisions["default/app"].apply(len),
        }

    assert run(program)[0] == {
        "value": ("合言葉", "secret"),
        "data": ({"TOKEN": "5ZCI6KiA6JGJ"}, "secret"),
        "name": ("app", "plain"),
        "revision": (32, "plain"),
    }


@pytest.mark.parametrize("preview", [False, True])
def test_a_unit_test_never_looks_at_the_machines_kubeconfig(repo, monkeypatch, preview):
    repo.spec["context_matches"] = ["production"]
    repo.values(A="1")
    kubeconfig = {
        "current-context": "laptop",
        "contexts": [{"name": "laptop", "context": {"cluster": "laptop"}}],
        "clusters": [{"name": "laptop", "cluster": {"server": "https://127.0.0.1:1"}}],
    }
    monkeypatch.setenv("KUBECONFIG", str(repo.write("kubeconfig", kubeconfig)))
    _, inputs = run(lambda: TazunaSecrets("app") and None, preview=preview)
    assert ("kubernetes:core/v1:Secret", "app/default/app") in inputs
    assert "laptop" not in str(inputs)


def test_cycle_collection_is_slowed_only_in_a_process_that_is_the_programs_own():
    before, interrupt = gc.get_threshold(), signal.getsignal(signal.SIGINT)
    try:
        UnitTest(preview=False).prepare_process()
        with ThreadPoolExecutor() as inline:
            inline.submit(Mode().prepare_process).result()
        assert gc.get_threshold() == before
        Mode().prepare_process()
        assert gc.get_threshold()[0] > before[0]
    finally:
        gc.set_threshold(*before)
        signal.signal(signal.SIGINT, interrupt)


def test_a_unit_test_checks_the_context_that_the_program_names(repo):
    repo.spec["context_matches"] = ["production"]
    repo.values(A="1")
    assert '"staging" does not match' in refusal(lambda: TazunaSecrets("a", context="staging"))


def test_the_mappings_are_inputs(repo):
    repo.values(A="1", B="2")

    def program():
        app = TazunaSecrets("app")
        k8s.core.v1.ConfigMap("names", data=app.names)
        return {
            "names": pulumi.Output.all(app.names),
            "revisions": pulumi.Output.all(of=app.revisions).apply(
                lambda found: {secret: len(text) for secret, text in found["of"].items()}
            ),
            "values": pulumi.Output.from_input(app.values),
            "one manifest": pulumi.Output.all(app.values["app"]),
        }

    found, inputs = run(program)
    assert found == {
        "names": ([{"default/app": "app"}], "plain"),
        "revisions": ({"default/app": 32}, "plain"),
        "values": ({"app": {"A": "1", "B": "2"}}, "secret"),
        "one manifest": ([{"A": "1", "B": "2"}], "secret"),
    }
    assert inputs["kubernetes:core/v1:ConfigMap", "names"]["data"] == {"default/app": "app"}


def test_the_own_provider_forwards_stack_config_but_keeps_its_safety_settings(repo):
    repo.values(A="1")
    config = {
        "kubernetes:context": "prod",
        "kubernetes:deleteUnreachable": "true",
        "kubernetes:kubeClientSettings": '{"qps": 5}',
        "kubernetes:enableSecretMutable": "false",
        "kubernetes:upsertExistingObjects": "true",
    }
    _, inputs = run(lambda: TazunaSecrets("app") and None, config=config)
    assert inputs["pulumi:providers:kubernetes", "app"] == {
        "kubeconfig": "",
        "context": "prod",
        "deleteUnreachable": "true",
        "kubeClientSettings": '{"qps": 5}',
        "clusterIdentifier": "tazuna-pulumi",
        "enableSecretMutable": "true",
        "enableServerSideApply": "true",
        "enablePatchForce": "true",
        "upsertExistingObjects": "false",
    }


@pytest.mark.parametrize(
    ("program", "message"),
    [
        (lambda: TazunaSecrets("a", tags=[]), '"tags" is empty'),
        (lambda: TazunaSecrets("a", tags="core"), '"tags" must be a list of names'),
        (lambda: TazunaSecrets("a", only=[]), '"only" is empty'),
        (lambda: TazunaSecrets("a", only="app"), '"only" must be a list of names'),
        (lambda: TazunaSecrets("a", only=["ap"]), 'did you mean "app"?'),
        (lambda: TazunaSecrets("a", only=["app"]), "needs this component in the stack's state"),
        (lambda: TazunaSecrets("a", adopt="false"), '"adopt" must be True or False'),
        (lambda: TazunaSecrets("a", guard_deletes="no"), '"guard_deletes" must be True or False'),
        (lambda: TazunaSecrets("a", environment=unknown()), "must be plain text"),
        (lambda: TazunaSecrets("a", path="nope.yaml"), "cannot read nope.yaml"),
        (lambda: TazunaSecrets("a").export(values=["ap"]), 'did you mean "app"?'),
        (lambda: [TazunaSecrets(name).export() for name in "ab"], '"secrets" is exported twice'),
        (lambda: TazunaSecrets("a", allow_removal="*"), '"allow_removal" must be a list of names'),
    ],
)
def test_wrong_arguments(repo, program, message):
    repo.values(A="1")
    assert message in refusal(program)


def test_wrong_arguments_are_reported_together():
    message = refusal(lambda: TazunaSecrets("a", tags=[], adopt="false"))
    assert '"tags" is empty' in message
    assert '"adopt" must be True or False' in message


def test_rendering_to_a_folder_is_refused(repo):
    repo.values(A="1")
    config = {"kubernetes:renderYamlToDirectory": "out"}
    assert "would write the values to disk" in refusal(lambda: TazunaSecrets("a"), config=config)


def test_a_wrong_key_names_the_right_ones_and_binary_values_are_only_in_the_secret(repo):
    repo.write("secrets.env", "TOKEN=1\nBINARY=/w==\n")
    binary = {"BINARY": {"mapTo": "BINARY", "decode": "base64"}}
    repo.manifest("app", secrets=[{"items": items("TOKEN") | binary}])

    def program():
        app = TazunaSecrets("app")
        assert list(app.values["app"]) == ["TOKEN"]
        with pytest.raises(KeyError, match='did you mean "TOKEN"'):
            app.values["app"]["TOKN"]
        return {"data": app.secrets["default/app"].data}

    assert run(program)[0]["data"] == ({"BINARY": "/w==", "TOKEN": "MQ=="}, "secret")


def test_without_fetching_a_preview_knows_no_value(repo, op):
    repo.manifest("app", provider="", secrets=[{"uri": "op://h/v/i", "all": True}])

    def program():
        app = TazunaSecrets("app", fetch_in_preview=False)
        return {"value": app.values["app"]["ANY"], "revision": app.revisions["default/app"]}

    found, _ = run(program, preview=True)
    assert [value for value, _ in found.values()] == ["unknown", "unknown"]
    assert op.calls() == []


@pytest.mark.parametrize(
    ("program", "hint"),
    [
        (
            lambda: TazunaSecrets("app", fetch_in_preview=False),
            "give the component fetch_in_preview=True",
        ),
        (lambda: TazunaSecrets.from_config("app"), "run: pulumi config set fetchInPreview true"),
        (
            lambda: construct(
                "tazuna:index:Secrets", "app", {"fetchInPreview": False}, pulumi.ResourceOptions()
            ),
            "give the component fetchInPreview: true",
        ),
    ],
)
def test_without_fetching_a_preview_never_guesses_at_manifests_that_need_state(repo, program, hint):
    repo.write(
        "tazuna.yaml",
        """
        spec:
          tfstates: [{name: s, backend: {type: local, local: {path: missing}}}]
          manifests:
            - name: app
              type: genesissecret
              path: {{ tfstate "s" "output.path" }}
        """,
    )
    message = refusal(program, preview=True, config={"project:fetchInPreview": "false"})
    assert "the manifests depend on Terraform state" in message
    assert message.endswith(hint)


def test_a_reference_with_a_prefix():
    def program():
        other = TazunaSecretsReference("org/project/stack", prefix="x_")
        secret = "default/app"
        return {"v": other.value("app", "A"), "n": other.name(secret), "r": other.revision(secret)}

    assert run(program)[0] == {"v": ("1", "secret"), "n": ("app", "plain"), "r": ("r1", "plain")}


def test_a_reference_says_when_it_cannot_decrypt():
    def program():
        return {"v": TazunaSecretsReference("org/project/stack", prefix="locked_").value("a", "A")}

    message = refusal(program)
    assert 'cannot decrypt the output "locked_values" of the stack "org/project/stack"' in message
    assert "change-secrets-provider" in message


def test_a_revision_depends_on_the_key_the_secret_and_the_data_alone():
    def of(key="key", secret="a/b", **data):
        values = {name: Value(text.encode()) for name, text in data.items()}
        return revision(key, secret, Resolved(None, values, True).data_of())

    assert of(A="1", B="2") == of(B="2", A="1")
    others = [
        of(A="1"),
        of(A="2"),
        of(B="1"),
        of(A="1", B=""),
        of("k", A="1"),
        of(secret="a/c", A="1"),
    ]
    assert len(set(others)) == len(others)
