"""The live cluster: finding it, reading and writing Secrets, and who may. Knows no Pulumi."""
