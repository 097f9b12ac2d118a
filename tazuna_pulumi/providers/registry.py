"""The built-in provider types.

`--help` reads this module, so it imports the providers and the contract only when asked.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from ..contract import Provider


class BuiltIn(NamedTuple):
    module: str
    class_name: str
    destination_form: str = ""
    """How `import secrets --to` names a place in the source, if it has a `storing.Storage`."""


BUILT_IN = {
    "onepassword": BuiltIn("onepassword", "OnePassword", "op://<host>/<vault>"),
    "envfile": BuiltIn("envfile", "EnvFile"),
    "tfstate": BuiltIn("tfstate.state", "TerraformState"),
    "vault": BuiltIn("vault", "Vault", "vault://<mount>/<folder>"),
    "aws": BuiltIn("aws", "Aws"),
    "gcp": BuiltIn("gcp", "Gcp"),
    "azure": BuiltIn("azure", "Azure"),
    "infisical": BuiltIn("infisical", "Infisical"),
    "kubernetes": BuiltIn("kubernetes", "Kubernetes"),
    "env": BuiltIn("env", "Environment"),
    "file": BuiltIn("file", "Folder"),
    "sops": BuiltIn("sops", "Sops", "sops://<file>"),
    "command": BuiltIn("command", "Command"),
    "pulumi": BuiltIn("inputs", "PulumiInputs"),
    "generated": BuiltIn("generated", "Generated"),
}


def built_in(type_name: str) -> "type[Provider[Any]]":
    entry = BUILT_IN[type_name]
    module = import_module(f"{__package__}.{entry.module}")
    found: type[Provider[Any]] = getattr(module, entry.class_name)
    return found


def destination_forms() -> str:
    """List the ways to write `import secrets --to`, for its help and its error."""
    *forms, last = (each.destination_form for each in BUILT_IN.values() if each.destination_form)
    return f"{', '.join(forms)} or {last}"
