"""A basic-auth Secret for an ingress, with a generated password and no file beside this one."""

import pulumi
import pulumi_kubernetes as k8s

from tazuna_pulumi import GenesisSecretSpec, TazunaSecrets

NAMESPACE = "python-example"

basic_auth: GenesisSecretSpec = {
    "provider": "random",
    "secrets": [{"items": {"admin": {"mapTo": "password"}}}],
    "templates": {"auth": "{{ htpasswd .Vars.user .password }}\n"},
    "outputs": [{"kubernetesSecret": {"namespace": NAMESPACE, "name": "basic-auth"}}],
}

namespace = k8s.core.v1.Namespace("example", metadata={"name": NAMESPACE})
secrets = TazunaSecrets(
    "app",
    spec={
        "providers": [
            {"name": "random", "type": "generated", "generated": {"values": {"admin": {}}}}
        ],
        "manifests": [{"name": "login", "genesisSecret": {"spec": basic_auth}}],
    },
    vars={"user": "admin"},
    opts=pulumi.ResourceOptions(depends_on=[namespace]),
)

pulumi.export("password", secrets.values["login"]["password"])
