"""For each provider type, the smallest use of it that `init` can write."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

PLACEHOLDER = "change-me"


class Starter(NamedTuple):
    block: str = ""
    """The provider's, as YAML."""
    uri: str = ""
    field: str = "password"
    files: Mapping[str, str] = MappingProxyType({})
    """Those that are to hold values, and so stay out of Git."""
    step: str = ""
    """What the user has to do first, if anything."""
    commands: tuple[str, ...] = ()
    """To run in the project, before `pulumi up`."""


def _item(where: str) -> str:
    return f"In tazuna.yaml, name {where}, and sign in to it."


STARTERS = {
    "envfile": Starter(
        "{path: secrets.env}",
        field="PASSWORD",
        files={"secrets.env": f"# Git ignores this file.\nPASSWORD={PLACEHOLDER}\n"},
    ),
    "file": Starter("{path: secrets}", files={"secrets/password": PLACEHOLDER}),
    "generated": Starter("{values: {password: {length: 32}}}"),
    "env": Starter(
        field="APP_PASSWORD",
        commands=("read -rs APP_PASSWORD && export APP_PASSWORD",),
    ),
    "pulumi": Starter(commands=("pulumi config set --secret password",)),
    "sops": Starter(
        "{path: secrets.enc.yaml}",
        step='The encrypted file is to have the key "password". sops needs a .sops.yaml for that.',
        commands=("sops edit secrets.enc.yaml",),
    ),
    "onepassword": Starter(
        uri="op://my.1password.com/Private/app", step=_item("a 1Password vault and item of yours")
    ),
    "vault": Starter(
        uri="vault://secret/app",
        step="In tazuna.yaml, name a Vault secret of yours. Set VAULT_ADDR, and run `vault login`.",
    ),
    "aws": Starter(uri="secretsmanager://app", step=_item("a secret of your AWS account")),
    "gcp": Starter(
        "{project: my-project}", "gcp://app", "value", step=_item("your Google project and secret")
    ),
    "azure": Starter(
        '{vaultUrl: "https://my-vault.vault.azure.net"}',
        "azure://app",
        "value",
        step=_item("your Key Vault and secret"),
    ),
    "kubernetes": Starter(
        "{context: other-cluster}",
        "kubernetes://default/app",
        step=_item("the context and the Secret to copy"),
    ),
    "tfstate": Starter(
        "{source: infra}",
        field="output.password",
        step="In tazuna.yaml, name your Terraform state, and an address in it.",
    ),
}
