spec:
  providers:
    - name: files
      type: file
      file:
        path: .
  manifests:
    - {name: web, type: genesissecret, path: web.yaml}
