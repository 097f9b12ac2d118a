spec:
  providers:
    - name: random
      type: generated
      generated:
        values:
          db: {length: 32, rotation: "2"}
  manifests:
    - {name: app, type: genesissecret, path: app.yaml}
