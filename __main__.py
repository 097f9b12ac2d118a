"""Deploys the Secrets of the tazuna.yaml that the stack config names (docs/api.md)."""

from tazuna_pulumi.infra.program import main

main()
