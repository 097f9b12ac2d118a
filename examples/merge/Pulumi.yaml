name: merge
description: One key in a Secret that Argo CD owns
runtime:
  name: python
  options:
    virtualenv: .venv
