"""The annotations and the field managers that have a meaning here. Clusters hold these names."""

import re

OWNER_ANNOTATION = "tazuna-pulumi/owner"
"""The owner mark: the random id of the component that writes the Secret."""
SERIALS_ANNOTATION = "tazuna-pulumi/generated"
"""As JSON, the serial number of each generated value that went into the Secret."""
OWN_ANNOTATIONS = (OWNER_ANNOTATION, SERIALS_ANNOTATION)
MERGED_PREFIX = "tazuna-pulumi/merged-by-"
"""With a component's owner id, the name of its merge mark: as JSON, its keys in this Secret."""
MERGE_MANAGER = "tazuna-pulumi-merge"
LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
FIELD_MANAGER = "pulumi-kubernetes"
"""The Kubernetes plugin creates objects under this name, and later takes its fields over."""
RESTART_ANNOTATION = "tazuna-pulumi/restarted-for"
"""In a pod template: the Secrets, each with its resourceVersion, that caused the last restart."""
RESTART_MANAGER = "tazuna-pulumi-restart"
"""Flux and the Kubernetes plugin remove what kubectl's managers wrote, which rolls pods again."""
UNWRITABLE = re.compile("[\x7f-\x9f\ufffe\uffff]")
"""Matches the characters that an annotation cannot have. The plugin sends them unescaped, and the
API server reads a server-side apply as YAML, which turns U+0085 into a space and refuses the
others."""
