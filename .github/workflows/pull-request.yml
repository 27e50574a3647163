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
      - uses: actions/checkout@v7
      - uses: ./.github/actions/setup
      - uses: actions/cache@v6
        with:
          path: ~/.cache/cubesmith
          key: tests-${{ hashFiles('runtimes/**/*.py', 'compilers/**/Cargo.lock') }}
      - run: .ci/run

  fuzz:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { system: ubuntu-24.04, extras: cuda13, arguments: --programs 200 }
          # The shipped corpus knows no bugs of Direct3D or Metal.
          - { system: windows-2025, arguments: "--programs 100 --targets builtin:cuda-host,direct:cuda-host" }
          - { system: macos-15, arguments: "--programs 100 --targets builtin:cuda-host,direct:cuda-host" }
    runs-on: ${{ matrix.system }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
      - uses: ./.github/actions/setup
      # The change is to the fuzzer, so there is no base to compare with. A fixed seed keeps old bugs out.
      - uses: ./
        with:
          name: fuzz-${{ matrix.system }}
          base: none
          extras: ${{ matrix.extras }}
          arguments: --seed 1 ${{ matrix.arguments }}
