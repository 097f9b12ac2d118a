"""Make bundle.pem with the command in docs/guides/compose.md, then run `pulumi up`."""

from tazuna_pulumi import TazunaSecrets

TazunaSecrets("tls")
