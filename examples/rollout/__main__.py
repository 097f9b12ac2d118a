"""Restarts a Deployment exactly when the data of its Secret changes."""

import pulumi
import pulumi_kubernetes as k8s

from tazuna_pulumi import TazunaSecrets

SECRET = "rollout-example/app-config"

namespace = k8s.core.v1.Namespace("example", metadata={"name": "rollout-example"})
secrets = TazunaSecrets("app", opts=pulumi.ResourceOptions(depends_on=[namespace]))

labels = {"app": "app"}
k8s.apps.v1.Deployment(
    "app",
    metadata={
        "namespace": namespace.metadata.name,
        "name": "app",
        # The local control plane has no nodes, so its pods never become ready.
        "annotations": {"pulumi.com/skipAwait": "true"},
    },
    spec={
        "selector": {"match_labels": labels},
        "template": {
            "metadata": {
                "labels": labels,
                "annotations": {"example.com/secret-revision": secrets.revisions[SECRET]},
            },
            "spec": {
                "containers": [
                    {
                        "name": "app",
                        "image": "registry.k8s.io/pause:3.10",
                        "env_from": [{"secret_ref": {"name": secrets.names[SECRET]}}],
                    }
                ]
            },
        },
    },
)
