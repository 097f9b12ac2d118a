"""tazuna.yaml and its GenesisSecret files."""
