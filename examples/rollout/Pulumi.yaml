name: rollout
description: Restarts a Deployment exactly when its Secret's data changes
runtime:
  name: python
  options:
    virtualenv: .venv
