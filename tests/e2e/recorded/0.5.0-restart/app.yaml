spec:
  static:
    TOKEN: made-up
    KEPT: made-up too
  outputs:
    - kubernetesSecret: {namespace: recorded, name: app, restart: true}
