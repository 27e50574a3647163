name: Pull request

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  tests:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/setup
      - run: .ci/run

  fuzz:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/setup
      # A fixed seed, so that only the change itself can fail its pull request.
      - run: tox -e fuzz -- --seed 1 --programs 200 --out results/fuzz
      - uses: ./.github/actions/publish
        if: ${{ !cancelled() }}
        with:
          name: report
          folder: results/fuzz
