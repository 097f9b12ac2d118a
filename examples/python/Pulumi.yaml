name: python
description: A Secret that is declared in Python, with no tazuna.yaml
runtime:
  name: python
  options:
    virtualenv: .venv
