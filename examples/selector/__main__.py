"""Run `kubectl label namespace <name> pull=true`, and then `pulumi up`."""

from tazuna_pulumi import TazunaSecrets

TazunaSecrets("pull").export(values=False)
