spec:
  providers:
    - name: example-env
      type: envfile
      envfile:
        path: example.env
  manifests:
    - name: app-config
      type: genesissecret
      path: app-config.yaml
