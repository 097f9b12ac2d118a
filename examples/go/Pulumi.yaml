name: secrets-go
description: Deploys examples/quickstart from Go
runtime: go
packages:
  tazuna: ../../plugin
