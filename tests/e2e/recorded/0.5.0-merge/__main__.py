"""A program with a value that comes late, which has a resource for its digests."""

import pulumi

from tazuna_pulumi import TazunaSecrets

inputs = {"stack": {"LATE": pulumi.Output.secret("made-up too")}}
TazunaSecrets.from_config("tazuna", inputs=inputs).export()
