name: alertmanager
description: Alertmanager's configuration, built from a list that one secret holds
runtime:
  name: python
  options:
    virtualenv: .venv
