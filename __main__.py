"""Deploys the Secrets of the tazuna.yaml that the stack config names (docs/reference/api.md)."""

from tazuna_pulumi import TazunaSecrets

# The name is part of every URN.
TazunaSecrets.from_config("tazuna").export()
