apiVersion: tazuna.pepabo.com/v1
kind: GenesisSecret
spec:
  provider: example-env
  secrets:
    - items:
        DATABASE_URL:
          mapTo: DATABASE_URL
        API_TOKEN:
          mapTo: API_TOKEN
  outputs:
    - kubernetesSecret:
        namespace: default
        name: app-config
        labels:
          app.kubernetes.io/name: app
