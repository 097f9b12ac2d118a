"""Run `pulumi up`. To see the result first, run `tazuna-pulumi build --show-secrets`."""

from tazuna_pulumi import TazunaSecrets

TazunaSecrets("alertmanager")
