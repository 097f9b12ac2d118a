spec:
  secrets:
    - provider: env
      items:
        SENTRY_DSN: {mapTo: SENTRY_DSN, emit: false}
    - provider: random
      items:
        "{{ .Vars.app }}": {mapTo: PASSWORD}
  templateFiles:
    config.toml: config.toml.tmpl
  outputs:
    - kubernetesSecret:
        namespace: "apps-{{ .Environment }}"
        name: "{{ .Vars.app }}"
        labels:
          app.kubernetes.io/name: "{{ .Vars.app }}"
