"""Converts the resources of the External Secrets Operator to drafts of GenesisSecrets."""
