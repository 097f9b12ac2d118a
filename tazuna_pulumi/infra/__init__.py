"""The only code that imports Pulumi."""
