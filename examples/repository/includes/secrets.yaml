spec:
  manifests:
    - name: database
      type: genesissecret
      path: genesissecrets/{{ tfstate "infra" "output.engine" }}.yaml
      tags: [data]
      dependsOn: [settings]
    - name: api-keys
      type: genesissecret
      path: genesissecrets/api-keys.yaml
      tags: [app]
      dependsOn: [database]
    {{- if eq .Environment "production" }}
    - name: pager
      type: genesissecret
      path: genesissecrets/pager.yaml
      tags: [app]
    {{- end }}
