spec:
  vars: {user: admin}
  providers:
    - name: random
      type: generated
      generated:
        values:
          db: {length: 32, rotation: "2"}
    - {name: stack, type: pulumi}
  manifests:
    - name: app
      type: genesissecret
      path: app.yaml
    - name: exported
      type: genesissecret
      genesisSecret:
        spec: {static: {KEY: public}, outputs: []}
