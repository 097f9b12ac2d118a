name: secrets-yaml
description: Deploys examples/quickstart from YAML
runtime: yaml
packages:
  tazuna: ../../plugin
resources:
  app:
    type: tazuna:index:Secrets
    properties:
      path: ../quickstart/tazuna.yaml
outputs:
  # In a pod template's annotations, this restarts the pods when the Secret changes.
  revision: ${app.revisions["default/app-config"]}
  # Other stacks read these two.
  secrets: ${app.secrets}
  values: ${app.values}
