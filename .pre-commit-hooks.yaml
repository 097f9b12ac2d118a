- id: tazuna-pulumi-check
  name: tazuna-pulumi check
  description: Validates tazuna.yaml and its GenesisSecrets, without reading a source
  entry: tazuna-pulumi check
  language: python
  types: [yaml]
  pass_filenames: false
