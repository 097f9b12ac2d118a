name: selector
description: A pull secret in every namespace with a label
runtime:
  name: python
  options:
    virtualenv: .venv
