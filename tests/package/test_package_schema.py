"""The package's schema, against the class that it describes and the examples that use it."""

import inspect
import re

import pulumi
import pytest

from tazuna_pulumi import TazunaSecrets
from tazuna_pulumi.core.arguments import spell
from tazuna_pulumi.package.construct import construct
from tazuna_pulumi.package.schema import INPUTS, OUTPUTS, SUMMARY
from tests.mocks import refusal, run
from tests.support import ROOT

ARGUMENTS = {
    spell(name, "package"): each
    for name, each in inspect.signature(TazunaSecrets).parameters.items()
    if name not in ("name", "opts")
}


def served(**inputs):
    outputs = construct("tazuna:index:Secrets", "app", inputs, pulumi.ResourceOptions()).state
    return {name: pulumi.Output.from_input(value) for name, value in outputs.items()}


def test_the_inputs_are_the_arguments_of_the_class():
    assert list(INPUTS) == list(ARGUMENTS)


@pytest.mark.parametrize("name", INPUTS)
def test_an_input_has_its_arguments_type_and_default(name):
    described, argument = INPUTS[name], ARGUMENTS[name]
    annotation = str(argument.annotation)
    assert described.get("plain", False) == ("Output" not in annotation)
    assert (described.get("type") == "boolean") == (argument.annotation is bool)
    assert (described.get("type") == "array") == ("Sequence" in annotation)
    assert described.get("default", False) == bool(argument.default)


def test_the_outputs_are_those_that_the_component_gives(repo):
    repo.values(A="1")
    found, registered = run(served)
    assert {name: mark == "secret" for name, (_, mark) in found.items()} == {
        name: each.get("secret", False) for name, each in OUTPUTS.items()
    }
    assert list(found["secrets"][0]["default/app"]) == list(SUMMARY)
    assert any(kind.endswith(":DeleteGuard") for kind, _ in registered)


def test_each_has_a_description_and_a_place_in_the_manual():
    api = (ROOT / "docs/reference/api.md").read_text()
    page = api.partition("## The package")[2].partition("\n## ")[0]
    assert all(each["description"] for part in (INPUTS, OUTPUTS, SUMMARY) for each in part.values())
    assert [name for name in [*INPUTS, *OUTPUTS] if f"`{name}`" not in page] == []


def test_messages_spell_inputs_as_typescript_does():
    message = refusal(lambda: served(fetchInPreview="no", allowRemoval="*"))
    assert '"fetchInPreview" must be true or false' in message
    assert '"allowRemoval" must be a list of names' in message


def test_ignored_retention_asks_for_the_option_and_not_for_from_config():
    message = refusal(served, config={"project:retainOnDelete": "true"})
    assert message.endswith("give the component the resource option retainOnDelete, true or false")
    assert "from_config" not in message


def test_only_a_count_may_be_a_number(repo):
    def spec(**genesis):
        random = {"name": "r", "type": "generated", "generated": {"values": {"a": {"bytes": 8.0}}}}
        inline = {"spec": {"provider": "r", "secrets": [{"all": True}], "outputs": [], **genesis}}
        manifest = {"name": "app", "type": "genesissecret", "genesisSecret": inline}
        return {"providers": [random], "manifests": [manifest]}

    assert len(run(lambda: served(spec=spec()))[0]["values"][0]["app"]["a"]) == 12
    assert "write it as text" in refusal(lambda: served(spec=spec(static={"length": 1.0})))


@pytest.mark.parametrize("program", ["typescript/index.ts", "go/main.go", "yaml/Pulumi.yaml"])
def test_an_example_uses_only_what_the_package_has(program):
    text = (ROOT / "examples" / program).read_text()
    assert {name.lower() for name in re.findall(r"\bapp\.(\w+)", text)} == set(OUTPUTS) - {"names"}
    ((name, path),) = re.findall(r'(\w+): (?:\S+\()?"?(\.\./\S+\.yaml)', text)
    assert name.lower() in INPUTS
    assert ((ROOT / "examples" / program).parent / path).is_file()
