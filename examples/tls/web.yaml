spec:
  provider: files
  secrets:
    - items:
        bundle.pem: {mapTo: BUNDLE, emit: false}
  tls:
    from: BUNDLE
  outputs:
    - kubernetesSecret: {namespace: default, name: web-tls}
