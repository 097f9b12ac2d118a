name: tazuna-pulumi
description: Deploys the GenesisSecrets of a tazuna.yaml as Kubernetes Secrets
runtime:
  name: python
  options:
    toolchain: pip
    virtualenv: .venv
