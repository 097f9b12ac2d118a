spec:
  manifests:
    - {name: app, type: genesissecret, path: app.yaml}
