spec:
  static:
    TOKEN: made-up
  outputs:
    - kubernetesSecret: {namespace: recorded, name: app}
    - kubernetesSecret: {namespace: recorded, name: gone}
