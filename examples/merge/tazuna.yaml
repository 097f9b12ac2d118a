spec:
  providers:
    - {name: env, type: envfile, envfile: {path: example.env}}
  manifests:
    - name: login
      genesisSecret:
        spec:
          provider: env
          secrets:
            - items:
                CLIENT_SECRET: {mapTo: oidc.clientSecret}
          outputs:
            - kubernetesSecret: {namespace: argocd, name: argocd-secret, merge: true}
