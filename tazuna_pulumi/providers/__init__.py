"""The provider contract, the registry and one module for each source. Knows no Pulumi."""
