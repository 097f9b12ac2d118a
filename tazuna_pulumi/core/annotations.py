"""The annotations and the field manager that have a meaning here. Clusters hold these names."""

import re

OWNER_ANNOTATION = "tazuna-pulumi/owner"
"""The owner mark: the random id of the component that writes the Secret."""
SERIALS_ANNOTATION = "tazuna-pulumi/generated"
"""As JSON, the serial number of each generated value that went into the Secret."""
OWN_ANNOTATIONS = (OWNER_ANNOTATION, SERIALS_ANNOTATION)
LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
FIELD_MANAGER = "pulumi-kubernetes"
"""The Kubernetes plugin creates objects under this name, and later takes its fields over."""
UNWRITABLE = re.compile("[\x7f-\x9f\ufffe\uffff]")
"""Matches the characters that an annotation cannot have. The plugin sends them unescaped, and the
API server reads a server-side apply as YAML, which turns U+0085 into a space and refuses the
others."""
