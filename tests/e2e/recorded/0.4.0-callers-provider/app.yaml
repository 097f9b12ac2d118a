spec:
  static:
    TOKEN: made-up
    tls.crt: "two\nlines"
  outputs:
    - kubernetesSecret:
        namespace: recorded
        name: app
        labels: {team: web}
