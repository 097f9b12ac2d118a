"""What `pulumi package add` runs (docs/package.md)."""

from tazuna_pulumi.package import main

main()
