"""One stack for each environment: `pulumi stack init staging`, then `pulumi up`."""

import pulumi
import pulumi_kubernetes as k8s

from tazuna_pulumi import TazunaSecrets

environment = pulumi.get_stack()
namespace = k8s.core.v1.Namespace("apps", metadata={"name": f"apps-{environment}"})
secrets = TazunaSecrets(
    "apps",
    environment=environment,
    opts=pulumi.ResourceOptions(depends_on=[namespace]),
)

# A real program hands this secret Output to the resource that sets the database's password.
pulumi.export("shop_password", secrets.values["shop"]["PASSWORD"])
