"""What `pulumi package add` runs (docs/guides/other-languages.md)."""

from tazuna_pulumi.package import main

main()
