"""Annotations with a meaning here. Apart, so that the anchor's process loads no models."""

OWNER_ANNOTATION = "tazuna-pulumi/owner"
LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
