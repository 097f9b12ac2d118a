apiVersion: tazuna.pepabo.com/v1
kind: GenesisSecret
spec:
  provider: env
  secrets:
    - items:
        PAGER_TOKEN:
          mapTo: token
  outputs:
    - kubernetesSecret:
        namespace: default
        name: pager
