"""Deploy Tazuna's GenesisSecrets as Kubernetes Secrets with Pulumi."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .infra.component import TazunaSecrets
    from .infra.reference import TazunaSecretsReference
    from .spec import GenesisSecretSpec, ManifestSpec, ProviderSpec, TazunaSpec

__version__ = "0.5.0"

__all__ = [
    "GenesisSecretSpec",
    "ManifestSpec",
    "ProviderSpec",
    "TazunaSecrets",
    "TazunaSecretsReference",
    "TazunaSpec",
]

_MODULES = {"TazunaSecrets": ".infra.component", "TazunaSecretsReference": ".infra.reference"}


def __getattr__(name: str) -> object:
    # Loaded on first use: the command line shares this package and must not pay for Pulumi.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES.get(name, ".spec"), __name__), name)
