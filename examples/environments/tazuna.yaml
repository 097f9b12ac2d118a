spec:
  vars:
    host: db.staging.example.com
  environments:
    staging: {}
    production:
      vars:
        host: db.example.com
  providers:
    - name: env
      type: envfile
      envfile:
        path: "secrets/{{ .Environment }}.env"
    - name: random
      type: generated
      generated:
        values:
          # Each stack makes its own. Change a rotation to get a new password.
          shop: {length: 32, rotation: "1"}
          mail: {length: 32, rotation: "1"}
  manifests:
    - {name: shop, path: app.yaml, genesisSecret: {vars: {app: shop}}}
    - {name: mail, path: app.yaml, genesisSecret: {vars: {app: mail}}}
