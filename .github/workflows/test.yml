name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ubuntu:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { system: ubuntu-24.04, python: "3.11" }
          - { system: ubuntu-24.04, python: "3.14" }
    runs-on: ${{ matrix.system }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - name: Install what the tests need
        run: sudo apt-get update && sudo apt-get install -y bubblewrap nftables acl attr postgresql pgbouncer
      # The tests make namespaces of their own with `unshare`, which Sayso's AppArmor profile does not cover.
      - name: Allow user namespaces
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      # Ubuntu has its browsers only as snaps. With CI unset, their tests are skipped and do not fail.
      - run: env -u CI ops/test

  macos:
    runs-on: macos-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: ops/sayso demo </dev/null
      - run: env -u CI ops/test --quick

  windows:
    runs-on: windows-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: python -m pip install --constraint ops/constraints.txt . pytest
      - run: pytest --confcutdir tests/windows tests/windows

  pins:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: sudo apt-get update && sudo apt-get install -y bubblewrap postgresql && pipx install uv
      - run: env -u CI ops/pins
