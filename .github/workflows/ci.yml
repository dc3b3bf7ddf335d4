name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.13"]
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      # The last version listed is the default. The first is for the client's tests.
      - uses: actions/setup-python@v5
        with:
          python-version: |
            3.9
            ${{ matrix.python }}
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/huggingface
            ~/.cache/pip
            ~/.cache/rembric-test-tools
          key: tools-${{ matrix.python }}-${{ hashFiles('.ci/install-tools', 'constraints.txt') }}
      - name: Allow the private network namespaces that agent hosts run in
        run: sudo sysctl --write kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run
