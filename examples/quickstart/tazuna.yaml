apiVersion: tazuna.pepabo.com/v1
kind: Tazuna
spec:
  providers:
    - name: example-env
      type: envfile
      envfile:
        path: secrets/example.env
  manifests:
    - name: app-config
      type: genesissecret
      path: genesissecrets/app-config.yaml
