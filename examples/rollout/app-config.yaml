spec:
  provider: example-env
  secrets:
    - items:
        API_TOKEN:
          mapTo: API_TOKEN
  outputs:
    - kubernetesSecret:
        namespace: rollout-example
        name: app-config
