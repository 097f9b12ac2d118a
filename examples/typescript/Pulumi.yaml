name: secrets-typescript
description: Deploys examples/quickstart from TypeScript
runtime: nodejs
packages:
  tazuna: ../../plugin
