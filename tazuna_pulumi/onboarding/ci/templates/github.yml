# Keeps Kubernetes Secrets in step with their sources. The commands are in tazuna-ci.sh.
name: @NAME@

on:
  pull_request:
  push:
    branches: [@BRANCH@]
  schedule:
    - cron: "17 * * * *"
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    working-directory: @FOLDER@

jobs:
  check:
    if: github.event_name == 'pull_request' || github.event_name == 'push'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "3.13"}
      - run: sh tazuna-ci.sh install
      - run: sh tazuna-ci.sh check

  # It reads no source. But whoever can decrypt the state can read the deployed values, and a
  # pull request can change this job: give its environment required reviewers.
  preview:
    if: github.event.pull_request.head.repo.full_name == github.repository
    needs: check
    strategy:
      fail-fast: false
      matrix:
        stack: @STACKS@
    environment: ${{ matrix.stack }}-preview
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "3.13"}
      - uses: pulumi/actions@v6
      - run: sh tazuna-ci.sh install
      - run: sh tazuna-ci.sh preview "$STACK"
        env:
          STACK: ${{ matrix.stack }}
          PULUMI_BACKEND_URL: ${{ vars.PULUMI_BACKEND_URL }}
          PULUMI_ACCESS_TOKEN: ${{ secrets.PULUMI_ACCESS_TOKEN }}
          PULUMI_CONFIG_PASSPHRASE: ${{ secrets.PULUMI_CONFIG_PASSPHRASE }}

  # GitHub drops a waiting deploy when another job joins its queue. So a schedule that is not
  # going to deploy has to know that first.
  decide:
    if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-latest
    outputs:
      has-lock: ${{ steps.lock.outputs.has-lock }}
    steps:
      - uses: actions/checkout@v4
      - run: sh tazuna-ci.sh newest
      - id: lock
        run: echo "has-lock=$(sh tazuna-ci.sh has-lock)" >>"$GITHUB_OUTPUT"

  # It waits neither for the check nor for another stack, so that those hold up no rollback.
  deploy:
    needs: decide
    if: >-
      !cancelled() && github.ref == @REF@ &&
      (github.event_name != 'schedule' || needs.decide.outputs.has-lock == 'false')
    strategy:
      fail-fast: false
      matrix:
        stack: @STACKS@
    environment: ${{ matrix.stack }}
    concurrency: @NAME@-deploy-${{ matrix.stack }}
    permissions:
      contents: read
      id-token: write
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "3.13"}
      - uses: pulumi/actions@v6
      - run: sh tazuna-ci.sh newest
      - run: sh tazuna-ci.sh install
      - run: sh tazuna-ci.sh deploy "$STACK"
        env:
          STACK: ${{ matrix.stack }}
          KUBECONFIG_TEXT: ${{ secrets.KUBECONFIG_TEXT }}
          PULUMI_BACKEND_URL: ${{ vars.PULUMI_BACKEND_URL }}
          PULUMI_ACCESS_TOKEN: ${{ secrets.PULUMI_ACCESS_TOKEN }}
          PULUMI_CONFIG_PASSPHRASE: ${{ secrets.PULUMI_CONFIG_PASSPHRASE }}@LOGINS@

  propose:
    needs: decide
    if: github.ref == @REF@ && needs.decide.outputs.has-lock == 'true'
    strategy:
      fail-fast: false
      matrix:
        stack: @STACKS@
    environment: ${{ matrix.stack }}
    concurrency: @NAME@-propose-${{ matrix.stack }}
    permissions:
      contents: write
      pull-requests: write
      id-token: write
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "3.13"}
      - run: sh tazuna-ci.sh newest
      - run: sh tazuna-ci.sh install
      - run: sh tazuna-ci.sh propose "$STACK"
        env:
          STACK: ${{ matrix.stack }}
          GH_TOKEN: ${{ github.token }}@LOGINS@
