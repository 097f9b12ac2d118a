"""The TypedDicts of `tazuna_pulumi.spec`, which are generated from the models."""

from typing import Annotated, is_typeddict

from devtools.spec import SPEC, generate
from tazuna_pulumi import spec
from tazuna_pulumi.contract import Model
from tazuna_pulumi.contract.config import EMPTY, Count, Filled, Flag, OneOf
from tazuna_pulumi.core.tree import Text
from tazuna_pulumi.providers.registry import built_in

PUBLISHED = """
    All Aws Azure Backend DockerRegistry Entry Env EnvFile Environment File Gcp Generated
    GeneratedValue GenesisBlock GenesisSecret Include Item Kubernetes KubernetesSecret LocalBackend
    Manifest OnePassword Output Parallel Provider Pulumi Rename S3Backend Sops Stdout Tazuna TfState
    TfStateProvider Vault Whole
"""


def test_the_file_is_what_the_models_give():
    assert SPEC.read_text() == generate(), "run `make spec`"


def test_no_published_name_is_lost():
    names = [f"{name}Spec" for name in PUBLISHED.split()]
    assert [name for name in names if not is_typeddict(getattr(spec, name, None))] == []


def test_a_new_model_needs_no_edit_of_the_generator(monkeypatch):
    class Login(Model):
        token_file: Filled

    class KeeperConfig(Model):
        login: Login
        mode: Annotated[Text, OneOf("fast", "safe")] = EMPTY
        retries: Count | None = None
        strict: Flag = False

    monkeypatch.setattr(built_in("env"), "Config", KeeperConfig)
    source = generate()
    assert "    env: KeeperSpec\n" in source
    assert (
        "class LoginSpec(TypedDict):\n"
        "    tokenFile: Path\n\n\n"
        "class KeeperSpec(TypedDict, total=False):\n"
        "    login: Required[LoginSpec]\n"
        '    mode: Literal["fast", "safe"]\n'
        "    retries: int\n"
        "    strict: bool\n"
    ) in source
