name: consumer
description: Reads the outputs of a stack that deploys Secrets
runtime:
  name: python
  options:
    virtualenv: .venv
