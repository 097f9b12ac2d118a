spec:
  providers:
    - {name: settings, type: toml, toml: {path: example.toml}}
  manifests:
    - name: database
      genesisSecret:
        spec:
          provider: settings
          secrets:
            - uri: toml://database
              items:
                password: {mapTo: DB_PASSWORD}
          outputs:
            - kubernetesSecret: {namespace: default, name: database}
