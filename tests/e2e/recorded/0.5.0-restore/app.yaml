spec:
  provider: random
  secrets:
    - items:
        db: {mapTo: PASSWORD}
        db.previous: {mapTo: OLD, optional: true}
  static:
    TOKEN: made-up
  outputs:
    - kubernetesSecret: {namespace: recorded, name: app}
