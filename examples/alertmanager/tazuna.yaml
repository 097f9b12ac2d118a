spec:
  providers:
    - name: env
      type: envfile
      envfile:
        path: example.env
  manifests:
    - name: alertmanager
      genesisSecret:
        spec:
          provider: env
          secrets:
            - items:
                RECEIVERS: {mapTo: RECEIVERS, emit: false}
          templates:
            alertmanager.yaml: |
              route:
                receiver: {{ index (fromJson .RECEIVERS) 0 "name" | quote }}
              receivers:
              {{- range fromJson .RECEIVERS }}
                - name: {{ .name | quote }}
                  {{- with index . "url" }}
                  webhook_configs:
                    - url: {{ . | quote }}
                  {{- end }}
              {{- end }}
          outputs:
            - kubernetesSecret: {namespace: default, name: alertmanager}
