"""The environment that a stack gets when none is set."""

import pytest

from tazuna_pulumi import TazunaSecrets
from tazuna_pulumi.package.construct import construct
from tests.mocks import refusal, run
from tests.support import output

# The name that Pulumi's mocks give the stack.
STACK = "stack"


@pytest.fixture(autouse=True)
def files(repo):
    repo.spec["environments"] = {"other": {}, STACK: {}}
    repo.manifest("app", static={"A": "1"}, outputs=[output("in-{{ .Environment }}-x")])


def selected(make=TazunaSecrets.from_config, config=None, **arguments):
    """Return the environment that stands in the name of the Secret."""

    def program():
        make("app", **arguments)

    _, inputs = run(program, config=config)
    (name,) = (name for kind, name in inputs if kind.endswith(":Secret"))
    return name.removeprefix("app/default/in-").removesuffix("-x")


def through_the_package(name):
    construct("tazuna:index:Secrets", name, {}, None)


@pytest.mark.parametrize("make", [TazunaSecrets, TazunaSecrets.from_config, through_the_package])
def test_a_stack_gets_the_environment_of_its_name(make):
    assert selected(make) == STACK


def test_a_spec_has_the_same_default(repo):
    spec = {"providers": repo.providers, "manifests": list(repo.manifests.values()), **repo.spec}
    (repo.folder / "tazuna.yaml").unlink()
    assert selected(spec=spec) == STACK


@pytest.mark.parametrize("name", ["other", ""])
def test_an_environment_that_is_set_wins(name):
    assert selected(environment=name) == name
    assert selected(config={"project:environment": name}) == name


@pytest.mark.parametrize(
    "ending", ["", "  {{- if .Environment }}\n  environments: {stack: {}}\n  {{- end }}\n"]
)
def test_a_file_that_loads_without_an_environment_gets_none(repo, ending):
    del repo.spec["environments"]
    repo.save()
    repo.write("tazuna.yaml", (repo.folder / "tazuna.yaml").read_text() + ending)
    assert selected() == ""


def test_the_error_tells_of_the_default(repo):
    repo.spec["environments"] = {"other": {}, STACK.upper(): {}}
    repo.save()
    message = refusal(lambda: TazunaSecrets.from_config("app"))
    assert 'no environment is selected, and the file declares "other", "STACK"' in message
    assert 'one with the stack\'s name, "stack", would have been used' in message
    assert "stack" not in repo.errors("build")
