"""Run `kubectl label namespace <name> pull=true`, and then `pulumi up`."""

from tazuna_pulumi import TazunaSecrets

TazunaSecrets.from_config("pull").export(values=False)
