apiVersion: tazuna.pepabo.com/v1
kind: GenesisSecret
spec:
  provider: infra
  secrets:
    - items:
        output.database.port:
          mapTo: port
        output.database.password:
          mapTo: password
  static:
    username: shop
  outputs:
    - kubernetesSecret:
        namespace: default
        name: database
        type: kubernetes.io/basic-auth
