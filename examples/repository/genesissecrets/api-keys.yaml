apiVersion: tazuna.pepabo.com/v1
kind: GenesisSecret
spec:
  provider: env
  secrets:
    - items:
        PAYMENTS_KEY:
          mapTo: payments-key
  outputs:
    - kubernetesSecret:
        namespace: default
        name: api-keys
