spec:
  providers:
    - {name: env, type: envfile, envfile: {path: example.env}}
  manifests:
    - name: pull
      genesisSecret:
        spec:
          provider: env
          secrets:
            - all: {emit: false}
          dockerRegistry: {server: registry.example.com, usernameKey: USER, passwordKey: TOKEN}
          outputs:
            - kubernetesSecret:
                name: pull
                namespaceSelector:
                  matchLabels: {pull: "true"}
