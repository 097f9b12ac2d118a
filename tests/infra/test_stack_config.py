"""The component's settings in the stack config."""

import inspect

import pulumi
import pytest

from tazuna_pulumi import TazunaSecrets
from tazuna_pulumi.infra.stack_config import KEYS
from tests.mocks import ready_made_program, refusal, run
from tests.support import ROOT


@pytest.fixture(autouse=True)
def files(repo):
    repo.values(A="1")


def test_each_argument_that_config_can_express_has_a_key():
    arguments = inspect.signature(TazunaSecrets).parameters.keys()
    keys = set(KEYS.values())
    assert arguments - keys == {"name", "spec", "kubeconfig", "context", "opts"}
    assert keys - arguments == {"retain_on_delete", "export_values"}


def test_each_key_is_in_the_manual():
    page = (ROOT / "docs/reference/api.md").read_text()
    assert [key for key in KEYS if f"`{key}`" not in page] == []


def test_the_config_wins_over_the_arguments(repo):
    def secrets(**config):
        def program():
            TazunaSecrets.from_config("app", tags=["a"])

        inputs = run(program, config={f"project:{k}": v for k, v in config.items()})[1]
        return [name for kind, name in inputs if kind.endswith(":Secret")]

    for name in "ab":
        repo.manifest(name, static={"A": "1"}, entry={"tags": [name]})
    assert (secrets(), secrets(tags="b")) == (["app/default/a"], ["app/default/b"])


@pytest.mark.parametrize(
    ("key", "meant"),
    [
        ("project:retain_on_delete", "retainOnDelete"),
        ("project:retainOnDestroy", "retainOnDelete"),
        ("tazuna:retainOnDelete", "retainOnDelete"),
        ("project:tag", "tags"),
        ("project:allowRemovals", "allowRemoval"),
        ("project:enviroment", "environment"),
        ("project:context", "kubernetes:context"),
    ],
)
def test_a_near_miss_is_an_error(key, meant):
    assert f'did you mean "{meant}"?' in refusal(ready_made_program, config={key: "true"})


def test_the_programs_own_keys_are_left_alone():
    names = ("password", "region", "stage", "namespace", "clusterName", "replicas", "domain")
    config = {f"project:{name}": "x" for name in names} | {"aws:tag": "x"}
    assert ("tazuna:index:Secrets", "tazuna") in run(ready_made_program, config=config)[1]


def test_wrong_values_are_reported_together():
    message = refusal(ready_made_program, config={"project:adopt": "yes", "project:vars": "a"})
    assert '"adopt" must be true or false' in message
    assert '"vars" must be an object\n  pulumi config set --path vars.<name>' in message


@pytest.mark.parametrize("key", ["allowRemoval", "exportValues"])
def test_a_message_names_the_key(key):
    message = refusal(ready_made_program, config={f"project:{key}": '{"a": "b"}'})
    assert f'"{key}" must be a list of names' in message


def test_a_program_may_not_ignore_a_hand_over():
    config = {"project:handOver": "default/app"}
    message = refusal(lambda: TazunaSecrets("app") and None, config=config)
    assert 'has "handOver", which this program would ignore' in message
    assert "or give it the argument hand_over" in message


@pytest.mark.parametrize("key", ["retainOnDelete", "retain_on_delete"])
def test_a_program_may_not_ignore_retention(key):
    def program(retain=None):
        TazunaSecrets("app", opts=pulumi.ResourceOptions(retain_on_delete=retain))

    message = refusal(program, config={f"project:{key}": "true"})
    assert f'has "{key}", which this program would ignore' in message
    assert "the resource option retain_on_delete, True or False" in message
    for retain, text in ((True, "true"), (False, "true"), (None, "false")):
        assert run(lambda retain=retain: program(retain), config={f"project:{key}": text})[1]
