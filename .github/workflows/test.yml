# The same suite as `make test-all`, with the current Pulumi CLI and the released Kubernetes plugin.
name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    strategy:
      matrix:
        python: ["3.11", "3.13"]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - uses: pulumi/actions@v6
        with:
          pulumi-version: latest
      - run: make setup
      - name: Install the Kubernetes plugin that matches the locked SDK
        run: |
          version=$(sed -n 's/^pulumi-kubernetes==//p' requirements-dev.lock)
          pulumi plugin install resource kubernetes "$version"
          .venv/bin/python -c 'from devtools.tools import real_plugin; assert real_plugin()'
      - run: make test-all
