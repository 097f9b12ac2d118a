"""The provider types."""

from importlib import import_module
from typing import Any

from ..contract.provider import Provider

# By name, so that a run imports only the types that it declares.
TYPES = {
    "onepassword": ("onepassword", "OnePassword"),
    "envfile": ("envfile", "EnvFile"),
    "tfstate": ("tfstate.provider", "TerraformState"),
    "vault": ("vault", "Vault"),
    "aws": ("aws", "Aws"),
    "sops": ("sops", "Sops"),
    "pulumi": ("inputs", "PulumiInputs"),
    "generated": ("generated", "Generated"),
}


def provider_class(type_name: str) -> type[Provider[Any]]:
    module, name = TYPES[type_name]
    found: type[Provider[Any]] = getattr(import_module(f"{__package__}.{module}"), name)
    return found
