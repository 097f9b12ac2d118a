# A repository as a Tazuna team has it. This file uses none of tazuna-pulumi's extensions.
apiVersion: tazuna.pepabo.com/v1
kind: Tazuna
spec:
  environments:
    staging:
      context_matches: ["staging-.*", local]
    production:
      context_matches: ["production-.*"]
  tfstates:
    - name: infra
      backend:
        type: local
        local:
          path: terraform/terraform.tfstate
  providers:
    - name: env
      type: envfile
      envfile:
        path: secrets/{{ .Environment }}.env
    - name: infra
      type: tfstate
      tfstate:
        source: infra
  manifests:
    - name: settings
      type: kustomize
      path: kustomize
    - includes:
        - path: includes/secrets.yaml
    - name: shop
      type: helmfile
      path: helmfile
      dependsOn: [database, api-keys]
