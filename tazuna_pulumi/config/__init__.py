"""From text to frozen models that remember their places. Knows no source and no Pulumi."""
