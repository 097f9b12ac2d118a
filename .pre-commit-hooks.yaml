- id: tazuna-pulumi-check
  name: tazuna-pulumi check
  description: Validates tazuna.yaml and its GenesisSecrets, without reading a source
  entry: tazuna-pulumi check
  language: python
  files: \.(ya?ml|lock)$
  pass_filenames: false
