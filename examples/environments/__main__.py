"""One stack for each environment: `pulumi stack init staging`, then `pulumi up`."""

import pulumi
import pulumi_kubernetes as k8s

from tazuna_pulumi import TazunaSecrets

namespace = k8s.core.v1.Namespace("apps", metadata={"name": f"apps-{pulumi.get_stack()}"})
# It uses the environment that has the stack's name.
secrets = TazunaSecrets("apps", opts=pulumi.ResourceOptions(depends_on=[namespace]))

# A real program hands this secret Output to the resource that sets the database's password.
pulumi.export("shop_password", secrets.values["shop"]["PASSWORD"])
