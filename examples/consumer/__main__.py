"""A second project that reads a value and a Secret's name from the first one's stack."""

import pulumi

from tazuna_pulumi import TazunaSecretsReference

app = TazunaSecretsReference(pulumi.Config().require("secretsStack"))

pulumi.export("databaseUrl", app.value("app-config", "DATABASE_URL"))  # stays secret
pulumi.export("secretName", app.name("default/app-config"))
pulumi.export("revision", app.revision("default/app-config"))
