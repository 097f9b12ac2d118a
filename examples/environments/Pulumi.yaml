name: environments
description: Two applications in two environments, from one GenesisSecret
runtime:
  name: python
  options:
    virtualenv: .venv
